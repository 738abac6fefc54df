#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ir/uses.h"
#include "compiler/primitives.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

using namespace llvm::Intrinsic;

using Registers = std::array<ID, 3>;

constexpr Registers thread_index = {nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y, nvvm_read_ptx_sreg_tid_z};
constexpr Registers block_size = {nvvm_read_ptx_sreg_ntid_x, nvvm_read_ptx_sreg_ntid_y, nvvm_read_ptx_sreg_ntid_z};
constexpr Registers block_index = {nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y, nvvm_read_ptx_sreg_ctaid_z};

class Lowering {
 public:
  Lowering(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant)
      : entry_(entry),
        kernel_(kernel),
        build_(entry.getContext()),
        is_plain_(variant == PtxVariant::plain),
        id_type_(build_.getIntNTy(is_plain_ ? 32 : 64)) {}

  // Null if the call is not of a primitive.
  llvm::Value* lower(llvm::CallInst& call, std::string_view name) {
    build_.SetInsertPoint(&call);
    const auto axis = [&] { return llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue(); };
    const auto widen = [&](llvm::Value* id) { return build_.CreateZExt(id, call.getType(), "", true); };
    if (name == primitive::local_id) return widen(read(thread_index, axis()));
    if (name == primitive::local_size) return widen(local_size(axis()));
    if (name == primitive::group_id) return widen(group_id(axis()));
    if (name == primitive::global_id) return widen(global_id(axis()));
    if (name == primitive::local_memory) return build_.CreateAddrSpaceCast(shared_memory(), call.getType());
    if (name == primitive::is_local) return build_.CreateIntrinsic(nvvm_isspacep_shared, {call.getArgOperand(0)});
    if (name == primitive::is_private) return build_.CreateIntrinsic(nvvm_isspacep_local, {call.getArgOperand(0)});
    if (name == primitive::barrier)
      return build_.CreateIntrinsic(nvvm_barrier_cta_sync_aligned_all, {build_.getInt32(0)});
    return nullptr;
  }

  // Null unless it reads a size or an offset from the header, and those are known to be small.
  llvm::Value* narrow(llvm::LoadInst& load) {
    const auto offset = load.getPointerOperand()->getPointerOffsetFrom(entry_.getArg(0), entry_.getDataLayout());
    if (!is_plain_ || !load.getType()->isIntegerTy(64) || !offset ||
        static_cast<std::size_t>(*offset) >= offsetof(LaunchHeader, first_group))
      return nullptr;
    build_.SetInsertPoint(&load);
    return build_.CreateZExt(header(static_cast<std::size_t>(*offset), 0), load.getType(), "", true);
  }

 private:
  llvm::Value* read(const Registers& registers, std::size_t axis) {
    return build_.CreateZExt(build_.CreateIntrinsic(registers[axis], {}), id_type_);
  }

  // The low half of a field comes first.
  llvm::Value* header(std::size_t field, std::size_t axis) {
    return build_.CreateLoad(id_type_, build_.CreateConstInBoundsGEP1_64(build_.getInt8Ty(), entry_.getArg(0),
                                                                         field + axis * sizeof(std::uint64_t)));
  }

  // A range with smaller last groups is issued as several grids, so a block has its group's real size.
  llvm::Value* local_size(std::size_t axis) {
    return kernel_.required_local_size && kernel_.needs_uniform_groups ? enqueued_local_size(axis)
                                                                       : read(block_size, axis);
  }

  llvm::Value* enqueued_local_size(std::size_t axis) {
    if (kernel_.required_local_size) return llvm::ConstantInt::get(id_type_, (*kernel_.required_local_size)[axis]);
    return header(offsetof(LaunchHeader, local_size), axis);
  }

  llvm::Value* group_id(std::size_t axis) {
    llvm::Value* first = header(offsetof(LaunchHeader, first_group), axis);
    return build_.CreateNUWAdd(first, read(block_index, axis));
  }

  llvm::Value* global_id(std::size_t axis) {
    llvm::Value* group = group_id(axis);
    llvm::Value* start = build_.CreateNUWMul(group, enqueued_local_size(axis));
    if (!is_plain_) start = build_.CreateNUWAdd(start, header(offsetof(LaunchHeader, global_offset), axis));
    return build_.CreateNUWAdd(start, read(thread_index, axis));
  }

  llvm::GlobalVariable* shared_memory() {
    if (shared_) return shared_;
    shared_ = new llvm::GlobalVariable(*entry_.getParent(), llvm::ArrayType::get(build_.getInt8Ty(), 0), false,
                                       llvm::GlobalValue::ExternalLinkage, nullptr, "local_memory", nullptr,
                                       llvm::GlobalValue::NotThreadLocal, nvptx_shared);
    shared_->setAlignment(llvm::Align(max_alignment));
    return shared_;
  }

  llvm::Function& entry_;
  const KernelInfo& kernel_;
  llvm::IRBuilder<> build_;
  bool is_plain_;
  llvm::Type* id_type_;  // Wide enough for any id.
  llvm::GlobalVariable* shared_ = nullptr;
};

}  // namespace

void lower_primitives(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant) {
  Lowering lowering(entry, kernel, variant);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(entry))) {
    llvm::Value* lowered = nullptr;
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) lowered = lowering.narrow(*load);
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction); call && call->getCalledFunction())
      lowered = lowering.lower(*call, call->getCalledFunction()->getName());
    if (lowered) replace_and_erase(instruction, lowered);
  }
}

}  // namespace heddle::compiler::ptx
