#include "compiler/cpu/work_item.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/launch_header.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/lane_bits.h"
#include "compiler/vectorise/schedule.h"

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

// The ids and sizes of a work-item, from its parameters.
class Identity {
 public:
  Identity(llvm::Function& item, llvm::IRBuilder<>& builder, const Specialisation& specialisation)
      : item_(item),
        builder_(builder),
        specialisation_(specialisation),
        id_limit_(specialisation.small_ids ? small_id_limit : ~std::uint64_t{0}) {}

  llvm::Value* local_size(unsigned dimension) {
    if (specialisation_.local_size || size_limit(dimension) == 1) return builder_.getInt64(size_limit(dimension));
    return below(local_size_parameters + dimension, local_size_limit);
  }

  llvm::Value* global_id(unsigned dimension) {
    if (!packs_span_rows(specialisation_)) return id(global_id_parameters, dimension, id_limit_);
    llvm::Value* origin = builder_.CreateNUWSub(below(global_id_parameters + dimension, id_limit_),
                                                item_.getArg(local_id_parameters + dimension));
    return builder_.CreateNUWAdd(origin, local_id(dimension));
  }

  llvm::Value* group_id(unsigned dimension) {
    if (specialisation_.by_group) return below(group_id_parameters + dimension, id_limit_);
    return builder_.CreateUDiv(id(local_id_parameters, dimension, id_limit_), local_size(dimension));
  }

  llvm::Value* local_id(unsigned dimension) {
    if (!specialisation_.by_group)
      return builder_.CreateURem(id(local_id_parameters, dimension, id_limit_), local_size(dimension));
    if (!packs_span_rows(specialisation_)) return id(local_id_parameters, dimension, size_limit(dimension));
    const std::optional<Extent>& size = specialisation_.local_size;
    llvm::Value* rest = word(id(local_id_parameters, 0, size ? volume(*size) : local_size_limit));
    for (unsigned before = 0; before < dimension; ++before) rest = builder_.CreateUDiv(rest, word(local_size(before)));
    return builder_.CreateZExt(builder_.CreateURem(rest, word(local_size(dimension))), builder_.getInt64Ty());
  }

  // These are for a pack that is a sub-group.
  llvm::Value* sub_group_lane() {
    return word(plus_lane(builder_, builder_.getInt64(0), specialisation_.sub_group_size));
  }

  llvm::Value* sub_group_id() {
    llvm::Value* first = builder_.getInt64(0);
    for (const unsigned dimension : {2U, 1U, 0U}) {
      llvm::Value* own = packs_span_rows(specialisation_)
                             ? item_.getArg(local_id_parameters + dimension)
                             : below(local_id_parameters + dimension, size_limit(dimension));
      first = builder_.CreateNUWAdd(builder_.CreateNUWMul(first, local_size(dimension)), own);
    }
    return word(builder_.CreateExactUDiv(first, builder_.getInt64(specialisation_.sub_group_size)));
  }

 private:
  llvm::Value* word(llvm::Value* value) { return builder_.CreateTrunc(value, builder_.getInt32Ty()); }

  std::uint64_t size_limit(unsigned dimension) const {
    if (specialisation_.local_size) return (*specialisation_.local_size)[dimension];
    return specialisation_.has_flat_groups && dimension > 0 ? 1 : local_size_limit;
  }

  llvm::Value* below(unsigned parameter, std::uint64_t limit) {
    if (limit == 1) return builder_.getInt64(0);
    item_.addParamAttr(parameter,
                       llvm::Attribute::get(item_.getContext(), llvm::Attribute::Range,
                                            llvm::ConstantRange(llvm::APInt(64, 0), llvm::APInt(64, limit))));
    return item_.getArg(parameter);
  }

  llvm::Value* id(unsigned parameters, unsigned dimension, std::uint64_t limit) {
    llvm::Value* first = below(parameters + dimension, limit);
    return dimension == specialisation_.lane_dimension && limit > 1 ? plus_lane(builder_, first, limit) : first;
  }

  llvm::Function& item_;
  llvm::IRBuilder<>& builder_;
  const Specialisation& specialisation_;
  const std::uint64_t id_limit_;
};

}  // namespace

llvm::Function& make_work_item(llvm::Function& entry, const Specialisation& specialisation) {
  llvm::Function& item = move_body(entry);
  if (specialisation.has_small_buffers) item.addFnAttr(small_buffers_attribute);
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
  Identity identity(item, builder, specialisation);
  lower(primitive::global_id, [&](auto& call) { return identity.global_id(dimension(call)); });
  lower(primitive::group_id, [&](auto& call) { return identity.group_id(dimension(call)); });
  lower(primitive::local_id, [&](auto& call) { return identity.local_id(dimension(call)); });
  lower(primitive::local_size, [&](auto& call) { return identity.local_size(dimension(call)); });
  lower(primitive::sub_group_id, [&](auto&) { return identity.sub_group_id(); });
  lower(primitive::sub_group_lane, [&](auto&) { return identity.sub_group_lane(); });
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

unsigned simplify_ids(llvm::Function& work_item, const Specialisation& specialisation, unsigned lanes) {
  const unsigned along = specialisation.lane_dimension;
  const std::optional<Extent>& size = specialisation.local_size;
  llvm::SmallVector<const llvm::Value*, 2> aligned{work_item.getArg(local_id_parameters + along)};
  if (specialisation.has_round_offset && (!specialisation.by_group || (size && (*size)[along] % lanes == 0)))
    aligned.push_back(work_item.getArg(global_id_parameters + along));
  canonicalise(work_item);
  return separate_lane_bits(work_item, aligned, lanes);
}

std::optional<std::uint32_t> offset_in_block(const llvm::Value& value) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value);
  if (!load) return std::nullopt;
  const llvm::Argument* block = load->getFunction()->getArg(block_parameter);
  const llvm::DataLayout& layout = load->getDataLayout();
  const std::optional<std::int64_t> offset = load->getPointerOperand()->getPointerOffsetFrom(block, layout);
  if (!offset || *offset < 0 ||
      static_cast<std::uint64_t>(*offset) + layout.getTypeStoreSize(load->getType()) > block->getDereferenceableBytes())
    return std::nullopt;
  return static_cast<std::uint32_t>(*offset);
}

std::optional<BlockField> field_loaded_by(const llvm::Instruction& instruction) {
  const llvm::Type* type = instruction.getType();
  if (!type->isIntegerTy() || !llvm::is_contained({8U, 16U, 32U, 64U}, type->getIntegerBitWidth())) return std::nullopt;
  const std::optional<std::uint32_t> offset = offset_in_block(instruction);
  return offset ? std::optional(BlockField{*offset, type->getIntegerBitWidth() / 8}) : std::nullopt;
}

void drop_single_item_facts(llvm::Function& work_item) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(work_item))) {
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (intrinsic && intrinsic->getType()->isVoidTy() &&
        (intrinsic->isAssumeLikeIntrinsic() || intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch))
      instruction.eraseFromParent();
    else
      instruction.dropUnknownNonDebugMetadata(
          {llvm::LLVMContext::MD_fpmath, llvm::LLVMContext::MD_invariant_load, llvm::LLVMContext::MD_prof});
  }
}

}  // namespace heddle::compiler
