#include "compiler/vectorise/operations.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstVisitor.h>

#include "compiler/builtins/host_functions.h"
#include "compiler/ir/uses.h"
#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/memory.h"
#include "compiler/vectorise/per_lane.h"

namespace heddle::compiler {
namespace {

// The components that an extractvalue or insertvalue skips.
std::size_t components_before(llvm::Type* type, llvm::ArrayRef<unsigned> indices) {
  std::size_t count = 0;
  for (const unsigned index : indices) {
    for (unsigned earlier = 0; earlier < index; ++earlier)
      count += component_types(llvm::ExtractValueInst::getIndexedType(type, earlier)).size();
    type = llvm::ExtractValueInst::getIndexedType(type, index);
  }
  return count;
}

class Widener : public llvm::InstVisitor<Widener, Components> {
 public:
  explicit Widener(Pack& pack) : pack_(pack), builder_(pack.builder) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): that is how InstVisitor dispatches.
  Components visitInstruction(llvm::Instruction& instruction) { return run_per_lane(pack_, instruction); }
  Components visitLoadInst(llvm::LoadInst& load) { return widen_load(pack_, load); }
  Components visitAtomicRMWInst(llvm::AtomicRMWInst& atomic) { return widen_atomic(pack_, atomic); }
  Components visitStoreInst(llvm::StoreInst& store) {
    widen_store(pack_, store);
    return {};
  }

  Components visitUnaryOperator(llvm::UnaryOperator& operation) {
    return for_each_component(
        operation, [&](Operands in, llvm::Type*) { return builder_.CreateUnOp(operation.getOpcode(), in[0]); });
  }
  Components visitBinaryOperator(llvm::BinaryOperator& operation) {
    return for_each_component(
        operation, [&](Operands in, llvm::Type*) { return builder_.CreateBinOp(operation.getOpcode(), in[0], in[1]); });
  }
  Components visitCmpInst(llvm::CmpInst& compare) {
    return for_each_component(
        compare, [&](Operands in, llvm::Type*) { return builder_.CreateCmp(compare.getPredicate(), in[0], in[1]); });
  }
  Components visitFreezeInst(llvm::FreezeInst& freeze) {
    return for_each_component(freeze, [&](Operands in, llvm::Type*) { return builder_.CreateFreeze(in[0]); });
  }
  Components visitSelectInst(llvm::SelectInst& select) {
    return for_each_component(select,
                              [&](Operands in, llvm::Type*) { return builder_.CreateSelect(in[0], in[1], in[2]); });
  }
  Components visitCastInst(llvm::CastInst& cast) {
    if (component_types(cast.getSrcTy()).size() != component_types(cast.getDestTy()).size()) return cast_bits(cast);
    return for_each_component(
        cast, [&](Operands in, llvm::Type* type) { return builder_.CreateCast(cast.getOpcode(), in[0], type); });
  }

  Components visitGetElementPtrInst(llvm::GetElementPtrInst& address) {
    if (address.getType()->isVectorTy()) return run_per_lane(pack_, address);
    Components operands;  // A scalar base lets a gather use narrow indices.
    for (llvm::Value* operand : address.operand_values())
      operands.push_back(pack_.is_uniform(operand) ? pack_.first(operand) : pack_.components(operand).front());
    return {builder_.CreateGEP(address.getSourceElementType(), operands.front(), Operands(operands).drop_front())};
  }

  Components visitExtractElementInst(llvm::ExtractElementInst& extract) {
    const Components elements = pack_.components(extract.getVectorOperand());
    llvm::Value* chosen = elements.front();
    for (std::size_t i = 1; i < elements.size(); ++i)
      chosen = if_index_is(extract.getIndexOperand(), i, elements[i], chosen);
    return {chosen};
  }
  Components visitInsertElementInst(llvm::InsertElementInst& insert) {
    Components elements = pack_.components(insert.getOperand(0));
    llvm::Value* inserted = pack_.components(insert.getOperand(1)).front();
    for (auto [i, element] : llvm::enumerate(elements))
      element = if_index_is(insert.getOperand(2), i, inserted, element);
    return elements;
  }
  Components visitShuffleVectorInst(llvm::ShuffleVectorInst& shuffle) {
    Components both = pack_.components(shuffle.getOperand(0));
    both.append(pack_.components(shuffle.getOperand(1)));
    Components chosen;
    for (const int index : shuffle.getShuffleMask())
      chosen.push_back(index < 0 ? llvm::PoisonValue::get(both[0]->getType()) : both[static_cast<unsigned>(index)]);
    return chosen;
  }
  Components visitExtractValueInst(llvm::ExtractValueInst& extract) {
    const Components whole = pack_.components(extract.getAggregateOperand());
    return Components(
        Operands(whole).slice(components_before(extract.getAggregateOperand()->getType(), extract.getIndices()),
                              component_types(extract.getType()).size()));
  }
  Components visitInsertValueInst(llvm::InsertValueInst& insert) {
    Components whole = pack_.components(insert.getAggregateOperand());
    llvm::copy(pack_.components(insert.getInsertedValueOperand()),
               whole.begin() + components_before(insert.getType(), insert.getIndices()));
    return whole;
  }

  Components visitCallInst(llvm::CallInst& call) {
    if (is_call_of(call, lane_marker)) return {lane_ids(call)};
    if (!has_vector_form(call, pack_.hardware)) return run_per_lane(pack_, call);
    if (llvm::isa<llvm::WithOverflowInst>(call)) return with_overflow(call);
    return call.getIntrinsicID() ? intrinsic(call) : host_function(call);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  using Operands = llvm::ArrayRef<llvm::Value*>;

  // An operand with one component, such as a select's condition, goes to every component of the result.
  Components for_each_component(llvm::Instruction& instruction,
                                llvm::function_ref<llvm::Value*(Operands, llvm::Type*)> build) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    llvm::SmallVector<Components, 3> operands;
    for (unsigned i = 0; i < (call ? call->arg_size() : instruction.getNumOperands()); ++i)
      operands.push_back(pack_.components(instruction.getOperand(i)));
    Components components;
    for (auto [index, type] : llvm::enumerate(component_types(instruction.getType()))) {
      Components in;
      for (const Components& operand : operands) in.push_back(operand[operand.size() == 1 ? 0 : index]);
      components.push_back(build(in, pack_.vector_of(type)));
      auto* built = llvm::dyn_cast<llvm::Instruction>(components.back());
      if (!built || llvm::is_contained(in, built)) continue;
      built->copyIRFlags(&instruction);
      built->copyMetadata(instruction, llvm::LLVMContext::MD_fpmath);
    }
    return components;
  }

  llvm::Value* if_index_is(llvm::Value* index, std::size_t number, llvm::Value* then, llvm::Value* otherwise) {
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(index))
      return known->equalsInt(number) ? then : otherwise;
    llvm::Value* indices = pack_.components(index).front();
    return builder_.CreateSelect(builder_.CreateICmpEQ(indices, llvm::ConstantInt::get(indices->getType(), number)),
                                 then, otherwise);
  }

  // A bit cast between types with elements of different sizes, such as as_uchar4(uint).
  Components cast_bits(llvm::CastInst& cast) {
    const unsigned from_bits = cast.getSrcTy()->getScalarSizeInBits();
    const unsigned to_bits = cast.getDestTy()->getScalarSizeInBits();
    if (std::max(from_bits, to_bits) % std::min(from_bits, to_bits) != 0) return run_per_lane(pack_, cast);
    return regroup(pack_, pack_.components(cast.getOperand(0)), cast.getDestTy()->getScalarType());
  }

  // Ids that fit in 32 bits are made at that width, so that LLVM can keep what follows narrow.
  llvm::Value* lane_ids(llvm::CallInst& call) {
    const std::optional<llvm::ConstantRange> range = call.getRange();
    llvm::Type* type = range && range->getActiveBits() < 32 ? builder_.getInt32Ty() : builder_.getInt64Ty();
    llvm::Value* first = builder_.CreateTrunc(pack_.first(call.getArgOperand(0)), type);
    llvm::Value* ids = builder_.CreateAdd(pack_.splat(first), pack_.lane_multiples(type, 1), "", true, true);
    return builder_.CreateZExt(ids, pack_.vector_of(call.getType()), "", true);
  }

  Components with_overflow(llvm::CallInst& call) {
    llvm::Value* pair =
        builder_.CreateBinaryIntrinsic(call.getIntrinsicID(), pack_.components(call.getArgOperand(0)).front(),
                                       pack_.components(call.getArgOperand(1)).front());
    return {builder_.CreateExtractValue(pair, 0), builder_.CreateExtractValue(pair, 1)};
  }

  Components intrinsic(llvm::CallInst& call) {
    const llvm::Intrinsic::ID id = call.getIntrinsicID();
    const auto stays_scalar = [&](unsigned index) {
      return llvm::isVectorIntrinsicWithScalarOpAtArg(id, index, nullptr);
    };
    for (unsigned i = 0; i < call.arg_size(); ++i)
      if (stays_scalar(i) && !pack_.is_uniform(call.getArgOperand(i))) return run_per_lane(pack_, call);
    return for_each_component(call, [&](Operands in, llvm::Type* type) {
      Components arguments(in);
      for (unsigned i = 0; i < call.arg_size(); ++i)
        if (stays_scalar(i)) arguments[i] = pack_.first(call.getArgOperand(i));
      return builder_.CreateIntrinsic(type, id, arguments);
    });
  }

  Components host_function(llvm::CallInst& call) {
    unsigned element_bits = call.getType()->getScalarSizeInBits();
    for (const llvm::Value* argument : call.args())
      element_bits = std::max(element_bits, argument->getType()->getScalarSizeInBits());
    const unsigned bits = std::min(pack_.hardware.register_bits, pack_.lanes * element_bits);
    const std::optional<std::string> name = vector_variant(call.getCalledFunction()->getName(), bits);
    if (!name) return run_per_lane(pack_, call);

    Components arguments;
    for (llvm::Value* argument : call.args()) {  // What an idle lane holds could send the function down a slow path.
      llvm::Value* lanes = pack_.components(argument).front();
      llvm::Value* one = argument->getType()->isIntegerTy() ? llvm::ConstantInt::get(lanes->getType(), 1)
                                                            : llvm::ConstantFP::get(lanes->getType(), 1.0);
      arguments.push_back(builder_.CreateSelect(pack_.mask, lanes, one));
    }
    return {in_slices(builder_, arguments, bits / element_bits, [&](Operands slices) {
      const auto types = llvm::map_to_vector(slices, [](const llvm::Value* slice) { return slice->getType(); });
      auto* type =
          llvm::FunctionType::get(llvm::FixedVectorType::get(call.getType(), bits / element_bits), types, false);
      return builder_.CreateCall(
          call.getModule()->getOrInsertFunction(
              *name, type,
              llvm::AttributeList().addFnAttributes(
                  call.getContext(), {call.getContext(), call.getCalledFunction()->getAttributes().getFnAttrs()})),
          slices);
    })};
  }

  Pack& pack_;
  llvm::IRBuilder<>& builder_;
};

}  // namespace

Components widen_instruction(Pack& pack, llvm::Instruction& instruction) { return Widener(pack).visit(instruction); }

bool has_vector_form(const llvm::CallInst& call, const SimdHardware& hardware) {
  if (is_call_of(call, lane_marker)) return true;
  if (llvm::isa<llvm::WithOverflowInst>(call)) return !call.getArgOperand(0)->getType()->isVectorTy();
  if (call.getIntrinsicID())
    return llvm::isTriviallyVectorizable(call.getIntrinsicID()) && !call.getType()->isStructTy();
  return vector_variant(call.getCalledFunction()->getName(), hardware.register_bits).has_value();
}

llvm::Value* in_slices(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> operands, unsigned lanes,
                       llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> operation) {
  const unsigned all_lanes = llvm::cast<llvm::FixedVectorType>(operands.front()->getType())->getNumElements();
  if (all_lanes == lanes) return operation(operands);
  Components results;
  for (unsigned start = 0; start < all_lanes; start += lanes) {
    Components slices;
    for (llvm::Value* operand : operands)
      slices.push_back(builder.CreateShuffleVector(operand, llvm::createSequentialMask(start, lanes, 0)));
    results.push_back(operation(slices));
  }
  return llvm::concatenateVectors(builder, results);
}

}  // namespace heddle::compiler
