#include "compiler/vectorise/per_lane.h"

namespace heddle::compiler {
namespace {

// A vector in memory, where a lane can be picked by a variable index.
class Spilled {
 public:
  Spilled(Pack& pack, llvm::Type* element, std::size_t slot)
      : pack_(pack), builder_(pack.builder), element_(element), stored_(element), place_(pack.spill_slot(slot)) {
    if (element->isIntegerTy())  // Vectors of odd integers, such as i1, are packed by the bit.
      stored_ = builder_.getIntNTy(std::max(8U, llvm::bit_ceil(element->getIntegerBitWidth())));
  }

  void write_all(llvm::Value* vector) { write(vector, pack_.vector_of(stored_), place_); }
  void write_lane(llvm::Value* lane, llvm::Value* scalar) { write(scalar, stored_, address(lane)); }
  llvm::Value* read_all() { return read(pack_.vector_of(stored_), pack_.vector_of(element_), place_); }
  llvm::Value* read_lane(llvm::Value* lane) { return read(stored_, element_, address(lane)); }

 private:
  llvm::Value* address(llvm::Value* lane) { return builder_.CreateInBoundsGEP(stored_, place_, lane); }
  void write(llvm::Value* value, llvm::Type* stored, llvm::Value* place) {
    builder_.CreateAlignedStore(builder_.CreateZExt(value, stored), place, llvm::Align(1));
  }
  llvm::Value* read(llvm::Type* stored, llvm::Type* type, llvm::Value* place) {
    return builder_.CreateTrunc(builder_.CreateAlignedLoad(stored, place, llvm::Align(1)), type);
  }

  Pack& pack_;
  llvm::IRBuilder<>& builder_;
  llvm::Type* element_;
  llvm::Type* stored_;
  llvm::Value* place_;
};

void for_each_active_lane(Pack& pack, llvm::function_ref<void(llvm::Value* lane)> body) {
  llvm::IRBuilder<>& builder = pack.builder;
  // The counter is the lane if all are active, and otherwise the bits of the lanes still to come.
  llvm::Value* start =
      pack.is_full() ? builder.getInt64(0) : builder.CreateZExt(pack.mask_bits(pack.mask), builder.getInt64Ty());
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* loop = pack.new_block("lane");
  llvm::BasicBlock* after = pack.new_block("lanes_done");
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  llvm::PHINode* counter = builder.CreatePHI(builder.getInt64Ty(), 2);
  body(pack.is_full() ? counter : builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, counter, builder.getTrue()));
  llvm::Value* next = pack.is_full() ? builder.CreateAdd(counter, builder.getInt64(1))
                                     : builder.CreateAnd(counter, builder.CreateSub(counter, builder.getInt64(1)));
  counter->addIncoming(start, before);
  counter->addIncoming(next, builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateICmpEQ(next, builder.getInt64(pack.is_full() ? pack.lanes : 0)), after, loop);
  builder.SetInsertPoint(after);
}

}  // namespace

Components run_per_lane(Pack& pack, llvm::Instruction& instruction) {
  std::size_t slots = 0;
  llvm::DenseMap<const llvm::Value*, std::vector<Spilled>> operands;
  for (llvm::Value* operand : instruction.operand_values()) {
    if (pack.is_uniform(operand) || operands.contains(operand)) continue;
    std::vector<Spilled>& spilled = operands[operand];
    for (llvm::Value* component : pack.components(operand))
      spilled.emplace_back(pack, component->getType()->getScalarType(), slots++).write_all(component);
  }
  std::vector<Spilled> results;
  if (!instruction.use_empty())
    for (llvm::Type* type : component_types(instruction.getType())) results.emplace_back(pack, type, slots++);

  for_each_active_lane(pack, [&](llvm::Value* lane) {
    llvm::Instruction* copy = pack.copy(instruction, [&](llvm::Value* operand) {
      if (pack.is_uniform(operand)) return pack.first(operand);
      Components scalars;
      for (Spilled& component : operands[operand]) scalars.push_back(component.read_lane(lane));
      llvm::ArrayRef<llvm::Value*> rest = scalars;
      return put_together(pack.builder, operand->getType(), rest);
    });
    Components scalars;
    take_apart(pack.builder, copy, scalars);
    for (auto [result, scalar] : llvm::zip(results, scalars)) result.write_lane(lane, scalar);
  });

  Components components;
  for (auto [index, type] : llvm::enumerate(component_types(instruction.getType())))
    components.push_back(results.empty() ? llvm::PoisonValue::get(pack.vector_of(type)) : results[index].read_all());
  return components;
}

}  // namespace heddle::compiler
