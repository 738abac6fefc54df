#include "compiler/kernel/addresses.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/access.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/member_pointers.h"
#include "compiler/launch_block.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using llvm::Value;
using Values = llvm::SetVector<const Value*>;

bool is_in_buffer_space(const llvm::Type* pointer) {
  return llvm::is_contained({global_space, constant_space}, pointer->getPointerAddressSpace());
}

bool may_hold_buffer_address(const llvm::Type* type) {
  if (!type->isPointerTy()) return llvm::any_of(type->subtypes(), may_hold_buffer_address);
  return !llvm::is_contained({private_space, local_space}, type->getPointerAddressSpace());
}

bool is_variable_with_addresses(const Value* pointer) {
  const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer));
  return variable && may_hold_buffer_address(variable->getAllocatedType());
}

// Memory of the kernel's own whose type does not show that it holds addresses, such as a union.
bool hides_addresses(const Value* pointer) {
  const Value* object = llvm::getUnderlyingObject(pointer);
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(object); argument && argument->hasByValAttr())
    return !may_hold_buffer_address(argument->getParamByValType());
  if (object->getType()->getPointerAddressSpace() == local_space) return true;
  return llvm::isa<llvm::AllocaInst>(object) && !is_variable_with_addresses(object);
}

// Adds what the values lead to through instructions that `carries` accepts, and through calls and returns.
void spread(Values& values, llvm::function_ref<bool(const llvm::Use&)> carries) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (const llvm::Use& use : values[i]->uses()) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
      const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
      if (callee && !callee->isDeclaration() && use.getOperandNo() < callee->arg_size())
        values.insert(callee->getArg(use.getOperandNo()));
      else if (const auto* end = llvm::dyn_cast<llvm::ReturnInst>(use.getUser()))
        values.insert_range(end->getFunction()->users());
      else if (carries(use))
        values.insert(use.getUser());
    }
  }
}

// Clang makes a kernel a stub that calls its body.
bool is_body_of_kernel(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL ||
         function.getName().starts_with("__clang_ocl_kern_imp_");
}

// The distance from one argument's buffer to another's is as good as an address.
bool joins_two_arguments(const llvm::User& difference) {
  const auto argument_behind = [&](unsigned operand) {
    const auto* cast = llvm::dyn_cast<llvm::PtrToIntOperator>(difference.getOperand(operand));
    const auto* argument =
        cast ? llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(cast->getOperand(0))) : nullptr;
    return argument && is_body_of_kernel(*argument->getParent()) ? argument : nullptr;
  };
  return argument_behind(0) && argument_behind(1) && argument_behind(0) != argument_behind(1);
}

// Not so a distance within a buffer, or an address's low bits.
bool keeps_address(const llvm::Use& use) {
  namespace is = llvm::PatternMatch;
  constexpr std::uint64_t page_bytes = 4096;
  const llvm::User* user = use.getUser();
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(user))
    return use.getOperandNo() == 0 && is_call_of(*call, primitive::shuffle_long);
  if (const llvm::APInt* mask = nullptr; is::match(user, is::m_And(is::m_Value(), is::m_APInt(mask))))
    return mask->uge(page_bytes);
  if (is::match(user, is::m_Sub(is::m_Value(), is::m_Value())))
    return use.getOperandNo() == 0 &&
           (!llvm::isa<llvm::PtrToIntOperator>(user->getOperand(1)) || joins_two_arguments(*user));
  if (const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(user))
    return operation->getOpcode() != Instruction::URem && operation->getOpcode() != Instruction::SRem;
  return llvm::isa<llvm::CastInst, llvm::PHINode, llvm::SelectInst, llvm::InsertElementInst, llvm::ExtractElementInst,
                   llvm::ShuffleVectorInst, llvm::InsertValueInst, llvm::ExtractValueInst>(user) &&
         !user->getType()->isPointerTy();
}

class AddressFlow {
 public:
  explicit AddressFlow(const llvm::Module& module) {
    for (const llvm::Function& function : module)
      for (const Instruction& instruction : llvm::instructions(function))
        for (const Value* operand : instruction.operand_values()) note_source(*operand);
    spread(generic_to_buffers_, [](const llvm::Use& use) { return derives_pointer(*use.getUser()); });
    for (const llvm::Function& function : module)
      for (const Instruction& instruction : llvm::instructions(function))
        if (llvm::isa<llvm::PtrToIntInst>(instruction)) {
          made_from_pointers_.insert(&instruction);
          if (is_in_buffer(instruction.getOperand(0))) buffer_addresses_.insert(&instruction);
        }
    spread(made_from_pointers_, keeps_address);
    spread(buffer_addresses_, keeps_address);
  }

  bool stores_address(const Instruction& instruction) const {
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction))
      return is_in_buffer(copy->getRawDest()) && is_variable_with_addresses(copy->getRawSource());
    const bool is_store = llvm::isa<llvm::StoreInst>(instruction);
    if (!is_store && !llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) return false;
    const Value* stored = instruction.getOperand(is_store ? 0 : instruction.getNumOperands() - 1);
    // An integer cannot be followed through private or local memory, as a pointer can by its type.
    return buffer_addresses_.contains(stored) ||
           (is_in_buffer(instruction.getOperand(is_store ? 1 : 0)) && may_hold_buffer_address(stored->getType()));
  }

  bool takes_address(const Instruction& instruction) const {
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction))
      return is_in_buffer(copy->getRawSource()) && is_variable_with_addresses(copy->getRawDest());
    if (!may_hold_buffer_address(instruction.getType())) return false;
    if (llvm::isa<llvm::IntToPtrInst>(instruction)) return !made_from_pointers_.contains(instruction.getOperand(0));
    if (!llvm::isa<llvm::LoadInst>(instruction)) return false;
    if (hides_addresses(instruction.getOperand(0))) return true;
    const auto* table = llvm::dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(instruction.getOperand(0)));
    return is_in_buffer(instruction.getOperand(0)) && !(table && table->isConstant());
  }

  bool sees_address(const Instruction& instruction) const {
    namespace is = llvm::PatternMatch;
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction))
      return may_hold_buffer_address(store->getValueOperand()->getType()) &&
             hides_addresses(store->getPointerOperand());
    const auto is_blind = [](const llvm::User* user) {
      const llvm::APInt* mask = nullptr;
      return (is::match(user, is::m_And(is::m_Value(), is::m_APInt(mask))) && mask->ult(max_alignment)) ||
             (is::match(user, is::m_Sub(is::m_PtrToInt(is::m_Value()), is::m_PtrToInt(is::m_Value()))) &&
              !joins_two_arguments(*user));
    };
    return llvm::isa<llvm::PtrToIntInst>(instruction) && is_in_buffer(instruction.getOperand(0)) &&
           !llvm::all_of(instruction.users(), is_blind);
  }

 private:
  void note_source(const Value& value) {
    const auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastOperator>(&value);
    if (cast && is_in_buffer_space(cast->getPointerOperand()->getType())) generic_to_buffers_.insert(cast);
  }

  bool is_in_buffer(const Value* pointer) const {
    return is_in_buffer_space(pointer->getType()) || generic_to_buffers_.contains(pointer);
  }

  Values generic_to_buffers_;
  Values made_from_pointers_;  // Integers, as are the next.
  Values buffer_addresses_;
};

}  // namespace

AddressUses::AddressUses(const llvm::Module& module) {
  const AddressFlow flow(module);
  for (const llvm::Function& function : module) {
    for (const Instruction& instruction : llvm::instructions(function)) {
      if (flow.stores_address(instruction)) storing.insert(&function);
      if (flow.takes_address(instruction)) following.insert(&function);
      if (flow.sees_address(instruction)) seeing.insert(&function);
      if (reaches_other_groups(instruction)) signalling.insert(&function);
    }
    const auto holds_address = [](const llvm::Argument& argument) {
      return argument.hasByValAttr() && may_hold_buffer_address(argument.getParamByValType());
    };
    if (function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL && !has_lifted_members(function) &&
        llvm::any_of(function.args(), holds_address))
      following.insert(&function);
  }
}

}  // namespace heddle::compiler
