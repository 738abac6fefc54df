#include "compiler/cpu/work_item.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/launch_header.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/lane.h"

namespace heddle::compiler {
namespace {

// Far above any work-group size that a device reports.
constexpr std::uint64_t local_size_limit = std::uint64_t{1} << 20;

llvm::Function& move_body(llvm::Function& entry) {
  llvm::IRBuilder<> builder(entry.getContext());
  std::vector<llvm::Type*> types(parameter_count, builder.getInt64Ty());
  std::fill_n(types.begin(), local_id_parameters, builder.getPtrTy());
  types[local_memory_parameter] = builder.getPtrTy(local_space);
  types[active_lanes_parameter] = builder.getInt32Ty();
  auto* item = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), types, false),
                                      llvm::GlobalValue::ExternalLinkage, work_item_name, entry.getParent());
  item->copyAttributesFrom(&entry);
  item->addParamAttr(local_memory_parameter,
                     llvm::Attribute::getWithAlignment(entry.getContext(), llvm::Align(max_alignment)));
  item->splice(item->begin(), &entry);
  entry.getArg(0)->replaceAllUsesWith(item->getArg(block_parameter));
  entry.eraseFromParent();
  return *item;
}

}  // namespace

llvm::Function& make_work_item(llvm::Function& entry, const Specialisation& specialisation) {
  llvm::Function& item = move_body(entry);
  llvm::IRBuilder<> builder(item.getContext());
  const auto lower = [&](std::string_view name, llvm::function_ref<llvm::Value*(llvm::CallInst&)> value) {
    for (llvm::CallInst* call : calls_in(item, name)) {
      builder.SetInsertPoint(call);
      replace_and_erase(*call, value(*call));
    }
  };
  const auto dimension = [](const llvm::CallInst& call) {
    return static_cast<unsigned>(llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getLimitedValue(2));
  };
  const auto below = [&](unsigned parameter, std::uint64_t limit) -> llvm::Value* {
    if (limit == 1) return builder.getInt64(0);
    item.addParamAttr(parameter, llvm::Attribute::get(item.getContext(), llvm::Attribute::Range,
                                                      llvm::ConstantRange(llvm::APInt(64, 0), llvm::APInt(64, limit))));
    return item.getArg(parameter);
  };
  const auto id = [&](unsigned parameters, unsigned dimension, std::uint64_t limit) {
    llvm::Value* first = below(parameters + dimension, limit);
    return dimension == specialisation.lane_dimension && limit > 1 ? plus_lane(builder, first, limit) : first;
  };
  const std::optional<Extent>& local_size = specialisation.local_size;
  const std::uint64_t id_limit = specialisation.small_ids ? small_id_limit : ~std::uint64_t{0};

  lower(primitive::global_id, [&](auto& call) { return id(global_id_parameters, dimension(call), id_limit); });
  if (specialisation.by_group) {
    lower(primitive::group_id, [&](auto& call) { return below(group_id_parameters + dimension(call), id_limit); });
    lower(primitive::local_id, [&](auto& call) {
      return id(local_id_parameters, dimension(call), local_size ? (*local_size)[dimension(call)] : local_size_limit);
    });
  } else {
    const auto divide = [&](llvm::Instruction::BinaryOps operation, unsigned dimension) {
      return builder.CreateBinOp(operation, id(local_id_parameters, dimension, id_limit),
                                 builder.getInt64(local_size->at(dimension)));
    };
    lower(primitive::group_id, [&](auto& call) { return divide(llvm::Instruction::UDiv, dimension(call)); });
    lower(primitive::local_id, [&](auto& call) { return divide(llvm::Instruction::URem, dimension(call)); });
  }
  lower(primitive::local_size, [&](auto& call) {
    return local_size ? builder.getInt64((*local_size)[dimension(call)])
                      : below(local_size_parameters + dimension(call), local_size_limit);
  });
  lower(primitive::local_memory, [&](auto&) { return item.getArg(local_memory_parameter); });
  lower(primitive::is_local, [&](llvm::CallInst& call) {
    llvm::Value* offset =
        builder.CreateSub(builder.CreatePtrToInt(call.getArgOperand(0), builder.getInt64Ty()),
                          builder.CreatePtrToInt(item.getArg(local_memory_parameter), builder.getInt64Ty()));
    llvm::Value* bytes = load_header_field(builder, item.getArg(block_parameter), offsetof(LaunchHeader, local_bytes),
                                           builder.getInt32(0));
    return builder.CreateZExt(builder.CreateICmpULT(offset, bytes), call.getType());
  });
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(item))) {
    const auto known = std::ranges::find(specialisation.constants, field_loaded_by(instruction).value_or(BlockField{}),
                                         &KnownField::field);
    if (known != specialisation.constants.end())
      replace_and_erase(instruction, llvm::ConstantInt::get(instruction.getType(), known->value));
  }
  return item;
}

std::optional<BlockField> field_loaded_by(const llvm::Instruction& instruction) {
  const llvm::Type* type = instruction.getType();
  if (!llvm::isa<llvm::LoadInst>(instruction) || !type->isIntegerTy() ||
      !llvm::is_contained({8U, 16U, 32U, 64U}, type->getIntegerBitWidth()))
    return std::nullopt;
  const llvm::Argument* block = instruction.getFunction()->getArg(block_parameter);
  const std::optional<std::int64_t> offset =
      instruction.getOperand(0)->getPointerOffsetFrom(block, instruction.getDataLayout());
  const std::uint32_t bytes = type->getIntegerBitWidth() / 8;
  if (!offset || *offset < 0 || static_cast<std::uint64_t>(*offset) + bytes > block->getDereferenceableBytes())
    return std::nullopt;
  return BlockField{static_cast<std::uint32_t>(*offset), bytes};
}

void drop_single_item_facts(llvm::Function& work_item) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(work_item))) {
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (intrinsic && intrinsic->getType()->isVoidTy() &&
        (intrinsic->isAssumeLikeIntrinsic() || intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch))
      instruction.eraseFromParent();
    else
      instruction.dropUnknownNonDebugMetadata({llvm::LLVMContext::MD_fpmath, llvm::LLVMContext::MD_invariant_load});
  }
}

}  // namespace heddle::compiler
