#include <fmt/format.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <vector>

#include "compiler/ir/atomic_loop.h"
#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

using llvm::AtomicOrdering;

bool is_private(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  return llvm::all_of(objects, llvm::IsaPred<llvm::AllocaInst>);
}

// The built-in functions say "workgroup" of an atomic, but use the single-thread scope for such a fence.
bool is_within_block(const llvm::Instruction& atomic) {
  const llvm::SyncScope::ID scope = *llvm::getAtomicSyncScopeID(&atomic);
  if (llvm::isa<llvm::FenceInst>(atomic)) return scope == llvm::SyncScope::SingleThread;
  const llvm::Value* pointer = atomic.getOperand(llvm::isa<llvm::StoreInst>(atomic) ? 1 : 0);
  return scope == atomic.getContext().getOrInsertSyncScopeID("workgroup") ||
         pointer->getType()->getPointerAddressSpace() == nvptx_shared;
}

bool is_short(const llvm::AtomicRMWInst& update) { return update.getType()->getScalarSizeInBits() == 16; }

// As "add.u32". Empty if PTX has no such atom.
std::string operation_of(const llvm::AtomicRMWInst& update) {
  if (is_short(update))
    return update.getOperation() == llvm::AtomicRMWInst::FAdd && update.getType()->isHalfTy() ? "add.noftz.f16" : "";
  const auto typed = [&](const char* name) {
    return fmt::format("{}{}", name, update.getType()->getScalarSizeInBits());
  };
  switch (update.getOperation()) {
    case llvm::AtomicRMWInst::Add:
    case llvm::AtomicRMWInst::Sub: return typed("add.u");
    case llvm::AtomicRMWInst::FAdd: return typed("add.f");
    case llvm::AtomicRMWInst::And: return typed("and.b");
    case llvm::AtomicRMWInst::Or: return typed("or.b");
    case llvm::AtomicRMWInst::Xor: return typed("xor.b");
    case llvm::AtomicRMWInst::Max: return typed("max.s");
    case llvm::AtomicRMWInst::Min: return typed("min.s");
    case llvm::AtomicRMWInst::UMax: return typed("max.u");
    case llvm::AtomicRMWInst::UMin: return typed("min.u");
    case llvm::AtomicRMWInst::Xchg: return update.getType()->isIntegerTy() ? typed("exch.b") : "";
    default: return "";
  }
}

const char* order_of(const llvm::AtomicRMWInst& update) {
  switch (update.getOrdering()) {
    case AtomicOrdering::SequentiallyConsistent:  // It follows a fence, which releases.
    case AtomicOrdering::Acquire: return "acquire";
    case AtomicOrdering::Release: return "release";
    case AtomicOrdering::AcquireRelease: return "acq_rel";
    default: return "relaxed";
  }
}

// One with the update's address and order, and one or two operands.
llvm::Value* create_atom(llvm::IRBuilder<>& build, llvm::AtomicRMWInst& update, const std::string& operation,
                         bool within_block, llvm::SmallVector<llvm::Value*> operands) {
  const unsigned space = update.getPointerAddressSpace();
  const char* space_name = space == nvptx_shared ? ".shared" : space == nvptx_global ? ".global" : "";
  llvm::Type* type = operands.front()->getType();
  const char kind = is_short(update) ? 'h' : type->getScalarSizeInBits() == 32 ? 'r' : 'l';
  const bool has_two = operands.size() == 2;
  operands.insert(operands.begin(), update.getPointerOperand());
  const auto types = llvm::map_to_vector(operands, [](const llvm::Value* operand) { return operand->getType(); });
  llvm::InlineAsm* atom = llvm::InlineAsm::get(
      llvm::FunctionType::get(type, types, false),
      fmt::format("atom.{}.{}{}.{} $0, [$1], {};", order_of(update), within_block ? "cta" : "gpu", space_name,
                  operation, has_two ? "$2, $3" : "$2"),
      has_two ? fmt::format("={0},l,{0},{0},~{{memory}}", kind) : fmt::format("={0},l,{0},~{{memory}}", kind),
      /*hasSideEffects=*/true);
  return build.CreateCall(atom, operands);
}

// NVPTX would write a relaxed atom of the device's scope, whatever was asked for.
void write_as_atom(llvm::AtomicRMWInst& update, const std::string& operation, bool within_block) {
  llvm::IRBuilder<> build(&update);
  if (update.getOrdering() == AtomicOrdering::SequentiallyConsistent)
    build.CreateFence(update.getOrdering(), update.getSyncScopeID());
  llvm::Value* operand = update.getValOperand();
  if (update.getOperation() == llvm::AtomicRMWInst::Sub) operand = build.CreateNeg(operand);
  replace_and_erase(update, create_atom(build, update, operation, within_block, {operand}));
}

// For the updates that NVPTX makes into loops.
void order_with_fences(llvm::AtomicRMWInst& update) {
  const AtomicOrdering ordering = update.getOrdering();
  llvm::IRBuilder<> build(&update);
  if (llvm::isReleaseOrStronger(ordering))
    build.CreateFence(ordering == AtomicOrdering::SequentiallyConsistent ? ordering : AtomicOrdering::AcquireRelease,
                      update.getSyncScopeID());
  build.SetInsertPoint(update.getNextNode());
  if (llvm::isAcquireOrStronger(ordering)) build.CreateFence(AtomicOrdering::AcquireRelease, update.getSyncScopeID());
  update.setOrdering(AtomicOrdering::Monotonic);
}

// NVPTX's loop would swap 32 bits, some of which may lie outside the buffer.
void write_as_short_loop(llvm::AtomicRMWInst& update, bool within_block) {
  order_with_fences(update);
  replace_by_swaps(update, [&](llvm::IRBuilder<>& build, llvm::Value* expected, llvm::Value* desired) {
    return create_atom(build, update, "cas.b16", within_block, {expected, desired});
  });
}

void lower_atomic(llvm::Instruction& atomic) {
  // An exchange of OpenCL C 1.x has this scope. Its order was only for LLVM's optimisations.
  const bool is_relaxed = llvm::getAtomicSyncScopeID(&atomic) == llvm::SyncScope::SingleThread;
  const bool within_block = is_within_block(atomic);
  llvm::setAtomicSyncScopeID(&atomic, atomic.getContext().getOrInsertSyncScopeID(within_block ? "block" : "device"));
  // PTX has no atom for a thread's own memory, where none is needed.
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic)) {
    if (is_relaxed) update->setOrdering(AtomicOrdering::Monotonic);
    if (is_private(update->getPointerOperand()))
      llvm::lowerAtomicRMWInst(update);
    else if (const std::string operation = operation_of(*update); !operation.empty())
      write_as_atom(*update, operation, within_block);
    else if (is_short(*update))
      write_as_short_loop(*update, within_block);
    else
      order_with_fences(*update);
  } else if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&atomic)) {
    if (is_relaxed) {
      exchange->setSuccessOrdering(AtomicOrdering::Monotonic);
      exchange->setFailureOrdering(AtomicOrdering::Monotonic);
    }
    if (is_private(exchange->getPointerOperand())) llvm::lowerAtomicCmpXchgInst(exchange);
  }
}

}  // namespace

void lower_atomics(llvm::Module& module) {
  std::vector<llvm::Instruction*> atomics;
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::instructions(function))
      if (instruction.isAtomic()) atomics.push_back(&instruction);
  for (llvm::Instruction* atomic : atomics) lower_atomic(*atomic);
}

}  // namespace heddle::compiler::ptx
