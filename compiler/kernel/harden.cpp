#include "compiler/kernel/harden.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using llvm::Value;

// Puts `wrapper`, which uses the instruction, in its place.
void interpose(Instruction& instruction, Value* wrapper) {
  instruction.replaceUsesWithIf(wrapper, [&](const llvm::Use& use) { return use.getUser() != wrapper; });
}

void freeze_result(Instruction& instruction) {
  interpose(instruction, llvm::IRBuilder<>(instruction.getNextNode()).CreateFreeze(&instruction));
}

void define_division(Instruction& division) {
  llvm::IRBuilder<> builder(&division);
  Value* divisor = division.getOperand(1);
  Value* one = llvm::ConstantInt::get(divisor->getType(), 1);
  Value* minus_one = llvm::Constant::getAllOnesValue(divisor->getType());
  const bool is_signed = division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
  Value* negates = builder.CreateICmpEQ(divisor, minus_one);
  Value* is_zero = builder.CreateIsNull(divisor);
  division.setOperand(1, builder.CreateSelect(is_signed ? builder.CreateOr(is_zero, negates) : is_zero, one, divisor));
  if (division.getOpcode() != Instruction::SDiv) return;
  Value* sign = builder.CreateSelect(negates, minus_one, one);
  if (sign != one) interpose(division, llvm::IRBuilder<>(division.getNextNode()).CreateMul(&division, sign));
}

// Whether it turns a float into a signed integer, if it turns one into an integer at all.
std::optional<bool> converts_to_signed(const Instruction& instruction) {
  const llvm::Intrinsic::ID id = intrinsic_of(instruction);
  if (llvm::isa<llvm::FPToSIInst>(instruction) || id == llvm::Intrinsic::fptosi_sat) return true;
  if (llvm::isa<llvm::FPToUIInst>(instruction) || id == llvm::Intrinsic::fptoui_sat) return false;
  return std::nullopt;
}

void define_conversion(Instruction& conversion, bool is_signed) {
  llvm::IRBuilder<> builder(&conversion);
  llvm::Type* type = conversion.getType();
  const bool is_narrow = type->getScalarSizeInBits() < 32;
  Value* whole = builder.CreateIntrinsic(
      is_narrow ? type->getWithNewBitWidth(32) : type,
      is_signed || is_narrow ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat, {conversion.getOperand(0)});
  replace_and_erase(conversion, builder.CreateTrunc(whole, type));
}

// LLVM knows nothing of the extent or the contents of a buffer or of local memory, and so cannot take advantage of a
// read outside them. Saying that those reads are defined lets it drop most of the freezes again.
void define_load(llvm::LoadInst& load) {
  const unsigned space = load.getPointerAddressSpace();
  if (space == global_space || space == local_space)
    mark_defined(&load);
  else if (space == constant_space)
    freeze_result(load);
}

void define_component(Instruction& access) {
  const unsigned length = llvm::cast<llvm::FixedVectorType>(access.getOperand(0)->getType())->getNumElements();
  const Value* index = access.getOperand(access.getNumOperands() - 1);
  if (llvm::computeKnownBits(index, access.getDataLayout()).getMaxValue().uge(length)) freeze_result(access);
}

template <class FunctionOrCall>
void drop_promises_of_values(FunctionOrCall& subject) {
  for (const auto promise : {llvm::Attribute::NoUndef, llvm::Attribute::NoFPClass, llvm::Attribute::Range}) {
    subject.removeRetAttr(promise);
    for (unsigned index = 0; index < subject.arg_size(); ++index) subject.removeParamAttr(index, promise);
  }
}

void drop_promises(Instruction& instruction) {
  instruction.dropPoisonGeneratingAnnotations();
  auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (!call) return;
  drop_promises_of_values(*call);
  // Their last argument says that the result is undefined for one value.
  if (llvm::is_contained({llvm::Intrinsic::abs, llvm::Intrinsic::ctlz, llvm::Intrinsic::cttz}, call->getIntrinsicID()))
    call->setArgOperand(1, llvm::ConstantInt::getFalse(call->getContext()));
}

void define_constant(llvm::Use& operand) {
  auto* constant = llvm::dyn_cast<llvm::Constant>(operand.get());
  if (!constant || constant->getType()->isPointerTy()) return;  // LLVM takes a use of null as undefined too.
  llvm::Type* type = constant->getType();
  if (llvm::PatternMatch::match(constant, llvm::PatternMatch::m_Undef()))
    operand.set(llvm::Constant::getNullValue(type));
  else if (constant->containsUndefOrPoisonElement())
    operand.set(llvm::Constant::replaceUndefsWith(constant, llvm::Constant::getNullValue(type->getScalarType())));
}

void remove_trap(llvm::CallInst& trap) {
  if (auto* end = llvm::dyn_cast<llvm::UnreachableInst>(trap.getNextNode())) {
    llvm::Type* type = trap.getFunction()->getReturnType();
    llvm::IRBuilder<>(end).CreateRet(type->isVoidTy() ? nullptr : llvm::Constant::getNullValue(type));
    end->eraseFromParent();
  }
  trap.eraseFromParent();
}

void move_variables_to_registers(llvm::Module& module) {
  run_passes(module, "function(sroa)");
  for (llvm::Function& function : module)
    for (Instruction& instruction : llvm::instructions(function))
      llvm::for_each(instruction.operands(), define_constant);
}

}  // namespace

void harden_function(llvm::Function& function) {
  drop_promises_of_values(function);
  for (const char* promise : {"no-infs-fp-math", "no-nans-fp-math"}) function.removeFnAttr(promise);
  const auto instructions = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)));
  for (Instruction* instruction : instructions) drop_promises(*instruction);
  for (Instruction* instruction : instructions) {
    if (instruction->isIntDivRem())
      define_division(*instruction);
    else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction))
      define_load(*load);
    else if (llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(instruction))
      define_component(*instruction);
    else if (const std::optional<bool> is_signed = converts_to_signed(*instruction))
      define_conversion(*instruction, *is_signed);
  }
  for (const llvm::StringRef name : {"llvm.trap", "llvm.debugtrap"})
    for (llvm::CallInst* trap : calls_in(function, name)) remove_trap(*trap);
}

void harden(llvm::Module& module) {
  move_variables_to_registers(module);
  for (llvm::Function& function : module)
    if (!function.isIntrinsic()) harden_function(function);
}

void harden_variables(llvm::Function& entry) {
  move_variables_to_registers(*entry.getParent());
  for (llvm::Function& function : *entry.getParent()) {
    for (Instruction& instruction : llvm::instructions(function)) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (load && load->isSimple() &&
          llvm::is_contained({private_space, generic_space}, load->getPointerAddressSpace()) &&
          llvm::getUnderlyingObject(load->getPointerOperand()) != entry.getArg(0))
        freeze_result(*load);
    }
  }
}

}  // namespace heddle::compiler
