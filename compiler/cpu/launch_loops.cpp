#include "compiler/cpu/launch_loops.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/cpu/work_item.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/scratch.h"
#include "compiler/kernel/launch_header.h"
#include "compiler/vectorise/lane.h"

namespace heddle::compiler {
namespace {

using llvm::Value;
using Triple = std::array<Value*, 3>;

constexpr std::uint64_t band_rows = 32;

void forbid_hoisting(llvm::Instruction& latch) {
  llvm::LLVMContext& context = latch.getContext();
  llvm::MDNode* loop = llvm::MDNode::getDistinct(
      context, {nullptr, llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.licm.disable"))});
  loop->replaceOperandWith(0, loop);
  latch.setMetadata(llvm::LLVMContext::MD_loop, loop);
}

// With its margin.
Value* room_for_local_memory(llvm::IRBuilder<>& builder, Value* block) {
  Value* bytes = load_header_field(builder, block, offsetof(LaunchHeader, local_bytes), builder.getInt32(0));
  return builder.CreateAnd(builder.CreateAdd(bytes, builder.getInt64(scratch_margin_bytes + max_alignment - 1)),
                           ~(max_alignment - 1));
}

class PartLoops {
 public:
  PartLoops(llvm::Module& module, const PackedKernel& kernel)
      : kernel_(kernel), builder_(module.getContext()), order_(dimension_order(kernel.specialisation)) {
    llvm::Type* index = builder_.getInt64Ty();
    auto* type = llvm::FunctionType::get(
        builder_.getVoidTy(),
        {builder_.getPtrTy(), builder_.getPtrTy(local_space), builder_.getPtrTy(), index, index, index}, false);
    // A function of its own, so that its parameters can say that the three memories do not overlap any other.
    function_ = llvm::Function::Create(type, llvm::GlobalValue::InternalLinkage, parts_name, module);
    function_->addFnAttr(llvm::Attribute::NoInline);
    describe_launch_block(*function_->getArg(0), kernel.info.block_bytes);
    function_->addParamAttr(1, llvm::Attribute::NoAlias);
    function_->addParamAttr(2, llvm::Attribute::NoAlias);
  }

  llvm::Function& build() {
    builder_.SetInsertPoint(new_block("start"));
    arguments_.assign(parameter_count, number(0));
    arguments_[block_parameter] = function_->getArg(0);
    arguments_[local_memory_parameter] = function_->getArg(1);
    for (const unsigned parameter : {carried_in_parameter, carried_out_parameter}) {
      llvm::AllocaInst* carried = builder_.CreateAlloca(llvm::ArrayType::get(
          builder_.getInt8Ty(), (groups_at_once() - 1) * carried_stride() + kernel_.carried_bytes));
      carried->setAlignment(llvm::Align(max_alignment));
      arguments_[parameter] = carried;
    }
    due_ = builder_.CreateAlloca(llvm::ArrayType::get(builder_.getInt32Ty(), groups_at_once()));
    if (kernel_.specialisation.by_group)
      run_groups();
    else
      run_packs();
    builder_.CreateRetVoid();
    return *function_;
  }

 private:
  Value* number(std::uint64_t value) { return builder_.getInt64(value); }
  Value* add(Value* a, Value* b) { return builder_.CreateNUWAdd(a, b); }
  Value* multiply(Value* a, Value* b) { return builder_.CreateNUWMul(a, b); }
  Value* least(Value* a, Value* b) { return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, a, b); }
  Value* packs_for(Value* items) {
    return builder_.CreateUDiv(add(items, number(kernel_.shape.lanes - 1)), number(kernel_.shape.lanes));
  }
  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(builder_.getContext(), name, function_);
  }

  std::uint64_t groups_at_once() const { return kernel_.specialisation.groups_at_once; }
  std::uint64_t carried_stride() const { return llvm::alignTo(kernel_.carried_bytes, max_alignment); }

  void when(Value* condition, llvm::function_ref<void()> body) {
    llvm::BasicBlock* inside = new_block("when");
    llvm::BasicBlock* after = new_block("after");
    builder_.CreateCondBr(condition, inside, after);
    builder_.SetInsertPoint(inside);
    body();
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }

  Triple header(std::size_t offset) {
    Triple values;
    for (unsigned d = 0; d < 3; ++d)
      values[d] = load_header_field(builder_, function_->getArg(0), offset, builder_.getInt32(d));
    return values;
  }

  // for (i = begin; i < end; i = body(i))
  void loop(Value* begin, Value* end, llvm::function_ref<Value*(Value*)> body) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* inside = new_block("loop");
    llvm::BasicBlock* after = new_block("after");
    builder_.CreateCondBr(builder_.CreateICmpULT(begin, end), inside, after);
    builder_.SetInsertPoint(inside);
    llvm::PHINode* index = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    Value* next = body(index);
    index->addIncoming(begin, before);
    index->addIncoming(next, builder_.GetInsertBlock());
    llvm::Instruction* latch = builder_.CreateCondBr(builder_.CreateICmpULT(next, end), inside, after);
    if (!hoists_) forbid_hoisting(*latch);
    builder_.SetInsertPoint(after);
  }

  void count(Value* begin, Value* end, llvm::function_ref<void(Value*)> body) {
    loop(begin, end, [&](Value* index) {
      body(index);
      return add(index, number(1));
    });
  }

  struct Band {  // Parts [begin, end) of `height` rows from `row`.
    Value* begin;
    Value* end;
    Value* row;
    Value* height;
    Value* layer;
  };

  // Cuts the parts to be run into bands of a grid with these two inner sizes. Only whole rows make a taller band.
  void for_each_band(Value* columns, Value* rows, std::uint64_t most_rows, llvm::function_ref<void(const Band&)> body) {
    Value* end = function_->getArg(4);
    loop(function_->getArg(3), end, [&](Value* part) {
      Value* left = builder_.CreateSub(end, part);
      Value* line = builder_.CreateUDiv(part, columns);
      Band band{builder_.CreateURem(part, columns), nullptr, builder_.CreateURem(line, rows), number(1),
                builder_.CreateUDiv(line, rows)};
      Value* length = least(left, builder_.CreateSub(columns, band.begin));
      band.end = add(band.begin, length);
      if (most_rows > 1) {
        Value* whole_rows =
            least(builder_.CreateUDiv(left, columns), least(number(most_rows), builder_.CreateSub(rows, band.row)));
        band.height = builder_.CreateSelect(builder_.CreateICmpEQ(length, columns), whole_rows, number(1));
      }
      body(band);
      return add(part, multiply(length, band.height));
    });
  }

  void set_ids(const Triple& origin, Triple item, Value* place_in_row) {
    item[order_[0]] = place_in_row;
    for (unsigned d = 0; d < 3; ++d) {
      arguments_[local_id_parameters + d] = item[d];
      arguments_[global_id_parameters + d] = add(origin[d], item[d]);
    }
  }

  // Leaves out the packs at each end of a row that would do nothing.
  void narrow_row(const Triple& origin, const Triple& item, Value*& begin, Value*& end) {
    set_ids(origin, item, begin);
    arguments_[frame_parameter] = function_->getArg(2);
    arguments_[active_lanes_parameter] = builder_.getInt32(0);
    std::vector<Value*> arguments = arguments_;
    arguments.push_back(builder_.CreateSub(end, begin));
    Value* range = builder_.CreateCall(kernel_.active_range, arguments);
    Value* last = builder_.CreateExtractValue(range, 1);
    Value* first = least(builder_.CreateExtractValue(range, 0), last);
    end = least(end, add(begin, multiply(packs_for(last), number(kernel_.shape.lanes))));
    begin = add(begin, builder_.CreateAnd(first, ~std::uint64_t{kernel_.shape.lanes - 1}));
  }

  // The steps of a scan or a tree sum are little longer than the loop's own test. A row of known length starts at 0.
  unsigned packs_in_a_turn(const PackFunctions& packs, const Value* end) const {
    constexpr unsigned unrolled = 4;
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(end);
    const bool divides = length && length->getZExtValue() % (std::uint64_t{unrolled} * kernel_.shape.lanes) == 0;
    return packs.is_tiny && divides && !turn_ ? unrolled : 1;
  }

  // Runs items [begin, end) of a row; `begin` is a whole number of packs. `first_frame` is null if all share one.
  void run_row(const PackFunctions& packs, const Triple& origin, const Triple& item, Value* begin, Value* end,
               Value* first_frame) {
    const auto call = [&](llvm::Function* pack, Value* first, Value* active) {
      set_ids(origin, item, first);
      Value* frame =
          first_frame ? add(first_frame, builder_.CreateUDiv(first, number(kernel_.shape.lanes))) : number(0);
      arguments_[frame_parameter] =
          builder_.CreatePtrAdd(function_->getArg(2), multiply(frame, number(kernel_.frame.bytes())));
      arguments_[active_lanes_parameter] = builder_.CreateTrunc(active, builder_.getInt32Ty());
      for_each_due_group([&](Value* index) {
        if (index) offset_argument(global_id_parameters, multiply(index, arguments_[local_size_parameters]));
        if (index && first_frame)
          offset_argument(frame_parameter, multiply(multiply(index, turn_->frames), number(kernel_.frame.bytes())));
        builder_.CreateCall(pack, arguments_);
      });
    };
    if (!packs.full_pack && !kernel_.specialisation.local_size)
      return loop(begin, end, [&](Value* first) {
        call(packs.tail, first, least(builder_.CreateSub(end, first), number(kernel_.shape.lanes)));
        return add(first, number(kernel_.shape.lanes));
      });
    Value* full_end = builder_.CreateAnd(end, ~std::uint64_t{kernel_.shape.lanes - 1});
    if (packs.full_pack)
      loop(begin, full_end, [&](Value* first) {
        for (unsigned pack = 0; pack < packs_in_a_turn(packs, end); ++pack) {
          call(packs.full_pack, first, number(kernel_.shape.lanes));
          first = add(first, number(kernel_.shape.lanes));
        }
        return first;
      });
    if (packs.tail)
      loop(full_end, end, [&](Value* first) {
        call(packs.tail, first, builder_.CreateSub(end, first));
        return end;
      });
  }

  // Covers rows [begin, end), with as many at once as the region's code takes.
  void for_each_row(const PackedRegion& region, Value* begin, Value* end,
                    llvm::function_ref<void(const PackFunctions&, Value*)> body) {
    if (region.jammed) {
      Value* rows = number(kernel_.shape.rows);
      Value* rest = builder_.CreateSub(end, builder_.CreateURem(builder_.CreateSub(end, begin), rows));
      loop(begin, rest, [&](Value* row) {
        body(region.jammed, row);
        return add(row, rows);
      });
      begin = rest;
    }
    if (region.one_row) count(begin, end, [&](Value* row) { body(region.one_row, row); });
  }

  void run_packs() {
    const Triple size = header(offsetof(LaunchHeader, global_size));
    const Triple offset = header(offsetof(LaunchHeader, global_offset));
    Value* part_items = function_->getArg(5);
    Value* columns = builder_.CreateUDiv(add(size[order_[0]], builder_.CreateSub(part_items, number(1))), part_items);
    const PackedRegion& region = kernel_.regions.front();
    const bool has_bands = kernel_.rows_share_data || region.jammed;
    for_each_band(columns, size[order_[1]], has_bands ? band_rows : 1, [&](const Band& band) {
      const auto run_parts = [&](const PackFunctions& packs, Value* begin, Value* end, Value* row) {
        Triple item;
        item[order_[1]] = row;
        item[order_[2]] = band.layer;
        begin = multiply(begin, part_items);
        end = least(multiply(end, part_items), size[order_[0]]);
        if (kernel_.active_range && !has_bands) narrow_row(offset, item, begin, end);
        run_row(packs, offset, item, begin, end, nullptr);
      };
      if (!has_bands) return run_parts(region.one_row, band.begin, band.end, band.row);
      count(band.begin, band.end, [&](Value* column) {
        for_each_row(region, band.row, add(band.row, band.height), [&](const PackFunctions& packs, Value* row) {
          run_parts(packs, column, add(column, number(1)), row);
        });
      });
    });
  }

  void run_groups() {
    const Triple groups = header(offsetof(LaunchHeader, group_count));
    for_each_band(groups[0], groups[1], 1, [&](const Band& band) {
      loop(band.begin, band.end, [&](Value* column) {
        Value* together = least(builder_.CreateSub(band.end, column), number(groups_at_once()));
        run_group({column, band.row, band.layer}, together);
        return add(column, number(groups_at_once()));
      });
    });
  }

  // And those after it in its row, up to `together` in all.
  void run_group(const Triple& group, Value* together) {
    const std::optional<Extent>& fixed = kernel_.specialisation.local_size;
    const Triple global_size = header(offsetof(LaunchHeader, global_size));
    Triple size = header(offsetof(LaunchHeader, local_size));
    Triple origin = header(offsetof(LaunchHeader, global_offset));
    for (unsigned d = 0; d < 3; ++d) {
      if (fixed) size[d] = number((*fixed)[d]);
      Value* before = multiply(group[d], size[d]);
      if (!fixed) size[d] = least(size[d], builder_.CreateSub(global_size[d], before));
      origin[d] = add(origin[d], before);
      arguments_[group_id_parameters + d] = group[d];
      arguments_[local_size_parameters + d] = size[d];
    }
    if (packs_span_rows(kernel_.specialisation))
      size = {multiply(multiply(size[0], size[1]), size[2]), number(1), number(1)};
    if (groups_at_once() > 1)
      run_in_turns(origin, size, together);
    else
      run_alone(origin, size);
  }

  // Notes that no work-item has come to the next barrier, and hands on what the group brought from the last.
  void begin_region() {
    Value* carried = arguments_[carried_out_parameter];
    builder_.CreateStore(builder_.getInt32(0), carried);
    builder_.CreateMemCpy(arguments_[carried_in_parameter], llvm::MaybeAlign(), carried, llvm::MaybeAlign(),
                          kernel_.carried_bytes);
  }

  Value* next_region() { return builder_.CreateLoad(builder_.getInt32Ty(), arguments_[carried_out_parameter]); }

  void run_alone(const Triple& origin, const Triple& size) {
    std::vector<llvm::BasicBlock*> starts(kernel_.regions.size());
    for (llvm::BasicBlock*& start : starts) start = new_block("region");
    llvm::BasicBlock* done = new_block("group_done");
    builder_.CreateBr(starts.front());
    for (auto [region, start] : llvm::zip_equal(kernel_.regions, starts)) {
      builder_.SetInsertPoint(start);
      begin_region();
      run_region(region, origin, size);
      llvm::SwitchInst* next = builder_.CreateSwitch(next_region(), done);
      for (const unsigned successor : region.successors) next->addCase(builder_.getInt32(successor), starts[successor]);
    }
    builder_.SetInsertPoint(done);
  }

  // The groups may take different paths, so each region in turn is run for those that are due there.
  void run_in_turns(const Triple& origin, const Triple& size, Value* together) {
    Value* ended = builder_.getInt32(~0U);
    const auto any_group = [&](llvm::CmpInst::Predicate is, Value* region) {
      Value* all = builder_.CreateAlignedLoad(
          llvm::FixedVectorType::get(builder_.getInt32Ty(), unsigned(groups_at_once())), due_, llvm::Align(4));
      return builder_.CreateOrReduce(
          builder_.CreateICmp(is, all, builder_.CreateVectorSplat(unsigned(groups_at_once()), region)));
    };
    count(number(0), number(groups_at_once()), [&](Value* index) {
      builder_.CreateStore(builder_.CreateSelect(builder_.CreateICmpULT(index, together), builder_.getInt32(0), ended),
                           due_at(index));
    });
    Value* frames = multiply(packs_for(size[order_[0]]), multiply(size[order_[1]], size[order_[2]]));
    loop(number(0), number(1), [&](Value*) {
      for (auto [index, region] : llvm::enumerate(kernel_.regions)) {
        turn_ = {builder_.getInt32(static_cast<std::uint32_t>(index)), frames};
        when(any_group(llvm::CmpInst::ICMP_EQ, turn_->region), [&] {
          for_each_due_group([&](Value*) { begin_region(); });
          run_region(region, origin, size);
          for_each_due_group([&](Value* group) {
            Value* next = next_region();
            builder_.CreateStore(builder_.CreateSelect(builder_.CreateIsNull(next), ended, next), due_at(group));
          });
        });
      }
      return builder_.CreateZExt(builder_.CreateNot(any_group(llvm::CmpInst::ICMP_NE, ended)), builder_.getInt64Ty());
    });
  }

  Value* due_at(Value* group) { return builder_.CreateGEP(builder_.getInt32Ty(), due_, group); }

  void offset_argument(unsigned parameter, Value* offset) {
    Value*& argument = arguments_[parameter];
    argument = argument->getType()->isPointerTy() ? builder_.CreatePtrAdd(argument, offset) : add(argument, offset);
  }

  // Runs the body with each group's arguments and index; or just once, with null, if groups do not take turns.
  void for_each_due_group(llvm::function_ref<void(Value*)> body) {
    if (!turn_) return body(nullptr);
    const std::vector<Value*> first = arguments_;
    count(number(0), number(groups_at_once()), [&](Value* index) {
      when(builder_.CreateICmpEQ(builder_.CreateLoad(builder_.getInt32Ty(), due_at(index)), turn_->region), [&] {
        offset_argument(group_id_parameters, index);
        offset_argument(local_memory_parameter, multiply(index, room_for_local_memory(builder_, function_->getArg(0))));
        for (const unsigned carried : {carried_in_parameter, carried_out_parameter})
          offset_argument(carried, multiply(index, number(carried_stride())));
        body(index);
      });
    });
    arguments_ = first;
  }

  void run_region(const PackedRegion& region, const Triple& origin, const Triple& size) {
    const llvm::SaveAndRestore in_this_region(hoists_, region.hoists);
    Triple item;
    count(number(0), size[order_[2]], [&](Value* layer) {
      for_each_row(region, number(0), size[order_[1]], [&](const PackFunctions& packs, Value* row) {
        item[order_[1]] = row;
        item[order_[2]] = layer;
        Value* first_frame = multiply(add(multiply(layer, size[order_[1]]), row), packs_for(size[order_[0]]));
        run_row(packs, origin, item, number(0), size[order_[0]], kernel_.regions.size() > 1 ? first_frame : nullptr);
      });
    });
  }

  const PackedKernel& kernel_;
  llvm::IRBuilder<> builder_;
  const std::array<unsigned, 3> order_;
  llvm::Function* function_;
  std::vector<Value*> arguments_;
  bool hoists_ = true;

  struct Turn {
    Value* region;
    Value* frames;  // Of one group.
  };
  std::optional<Turn> turn_;
  Value* due_ = nullptr;  // For each group that takes turns, its next region.
};

}  // namespace

llvm::Function& build_launch_loops(llvm::Module& module, const PackedKernel& kernel) {
  llvm::Function& parts = PartLoops(module, kernel).build();
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* index = builder.getInt64Ty();
  auto* type = llvm::FunctionType::get(builder.getVoidTy(),
                                       {builder.getPtrTy(), builder.getPtrTy(), index, index, index}, false);
  auto* entry = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "launch", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", entry));
  Value* block = entry->getArg(0);
  static_assert(scratch_margin_bytes % max_alignment == 0);
  Value* scratch = builder.CreatePtrAdd(entry->getArg(1), builder.getInt64(scratch_margin_bytes));

  Value* frames = builder.CreatePtrAdd(
      scratch,
      builder.CreateMul(room_for_local_memory(builder, block), builder.getInt64(kernel.specialisation.groups_at_once)));
  Value* padding =
      builder.CreateAnd(builder.CreateNeg(builder.CreatePtrToInt(frames, index)), kernel.frame.alignment().value() - 1);
  builder.CreateCall(&parts,
                     {block, builder.CreateAddrSpaceCast(scratch, builder.getPtrTy(local_space)),
                      builder.CreatePtrAdd(frames, padding), entry->getArg(2), entry->getArg(3), entry->getArg(4)});
  builder.CreateRetVoid();
  return *entry;
}

}  // namespace heddle::compiler
