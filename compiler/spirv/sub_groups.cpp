// What only a sub-group does: ballots, shuffles, and Intel's reads and writes of blocks.
//
// Unlike OpenCL C's, a block of a buffer is reached by each lane's own pointer. Blocks of images are absent.
#include "compiler/spirv/groups.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

llvm::Type* ballot_type(const Operation& op) { return vector_of(op.builder.getInt32Ty(), 4); }

Argument ballot_argument(const Operation& op, std::size_t index) {
  return unsigned_argument(op.value(index, ballot_type(op)));
}

Value* ask(const Operation& op, const char* name, llvm::ArrayRef<Argument> arguments = {}) {
  return call_builtin(op.builder, name, op.builder.getInt32Ty(), arguments);
}

Value* ask_whether(const Operation& op, const char* name, llvm::ArrayRef<Argument> arguments = {}) {
  return op.builder.CreateIsNotNull(ask(op, name, arguments));
}

Value* ask_of_ballot(const Operation& op, const char* name, std::size_t index) {
  require(!op.integer_result()->isVectorTy(), "the result is not a scalar");
  return op.builder.CreateZExtOrTrunc(ask(op, name, ballot_argument(op, index)), op.result_type());
}

Value* take_ballot(const Operation& op) {
  Value* predicate = op.builder.CreateZExt(op.value(1, Op::OpTypeBool), op.builder.getInt32Ty());
  return call_builtin(op.builder, "sub_group_ballot", ballot_type(op), signed_argument(predicate));
}

Value* count_ballot(const Operation& op) {
  const std::array names{"sub_group_ballot_bit_count", "sub_group_ballot_inclusive_scan",
                         "sub_group_ballot_exclusive_scan"};
  require(op.word(1) < names.size(), "the group operation {} is not supported", op.word(1));
  return ask_of_ballot(op, names.at(op.word(1)), 2);
}

Value* all_equal(const Operation& op) {
  Value* value = op.value(1);
  if (value->getType()->isIntOrIntVectorTy(1))
    value = op.builder.CreateZExt(value, value->getType()->getWithNewBitWidth(32));
  Value* all = op.builder.getTrue();
  for (unsigned i = 0; i < components_in(value->getType()); ++i)
    all = op.builder.CreateAnd(
        ask_whether(op, "sub_group_non_uniform_all_equal", signed_argument(op.component(value, i))), all);
  return all;
}

// The value is operand `index`, and a lane or a distance follows it.
Translator exchange(const char* name, std::size_t index) {
  return [=](const Operation& op) {
    return call_on_components(op, name, op.value(index), true, unsigned_argument(op.integer(index + 1, 32)));
  };
}

Translator exchange_between_two(const char* name) {
  return [=](const Operation& op) {
    Value* first = op.value(0);
    return call_on_components(op, name, {first, op.value(1, first->getType())}, true,
                              unsigned_argument(op.integer(2, 32)));
  };
}

Value* rotate_lanes(const Operation& op) {
  const Argument distance = signed_argument(op.integer(2, 32));
  if (op.operands.size() == 3) return call_on_components(op, "sub_group_rotate", op.value(1), true, distance);
  return call_on_components(op, "sub_group_clustered_rotate", op.value(1), true,
                            {distance, unsigned_argument(op.integer(3, 32))});
}

// A block has the first components of all the lanes, then their second ones, and so on.
Value* place_in_block(const Operation& op, llvm::Type* scalar, unsigned component) {
  const auto wide = [&](const char* name) { return op.builder.CreateZExt(ask(op, name), op.builder.getInt64Ty()); };
  Value* index = wide("get_sub_group_local_id");
  if (component != 0)
    index = op.builder.CreateAdd(index,
                                 op.builder.CreateMul(wide("get_max_sub_group_size"), op.builder.getInt64(component)));
  return op.builder.CreateGEP(scalar, op.pointer(0), index);
}

Value* read_block(const Operation& op) {
  llvm::Type* scalar = op.number_result()->getScalarType();
  return op.make_vector(components_in(op.result_type()),
                        [&](unsigned i) { return op.builder.CreateLoad(scalar, place_in_block(op, scalar, i)); });
}

Value* write_block(const Operation& op) {
  Value* data = op.numbers(1);
  for (unsigned i = 0; i < components_in(data->getType()); ++i) {
    Value* place = place_in_block(op, data->getType()->getScalarType(), i);
    op.builder.CreateStore(op.component(data, i), place);
  }
  return nullptr;
}

Translators non_uniform_translators() {
  using Given = const Operation&;
  return {
      {Op::OpGroupNonUniformElect, [](Given op) { return ask_whether(op, "sub_group_elect"); }},
      {Op::OpGroupNonUniformAll, [](Given op) { return call_vote(op, "sub_group_non_uniform_all"); }},
      {Op::OpGroupNonUniformAny, [](Given op) { return call_vote(op, "sub_group_non_uniform_any"); }},
      {Op::OpGroupNonUniformAllEqual, all_equal},
      {Op::OpGroupNonUniformBroadcast, exchange("sub_group_non_uniform_broadcast", 1)},
      {Op::OpGroupNonUniformBroadcastFirst,
       [](Given op) { return call_on_components(op, "sub_group_broadcast_first", op.value(1), true); }},
      {Op::OpGroupNonUniformBallot, take_ballot},
      {Op::OpGroupNonUniformInverseBallot,
       [](Given op) { return ask_whether(op, "sub_group_inverse_ballot", ballot_argument(op, 1)); }},
      {Op::OpGroupNonUniformBallotBitExtract,
       [](Given op) {
         return ask_whether(op, "sub_group_ballot_bit_extract",
                            {ballot_argument(op, 1), unsigned_argument(op.integer(2, 32))});
       }},
      {Op::OpGroupNonUniformBallotBitCount, count_ballot},
      {Op::OpGroupNonUniformBallotFindLSB, [](Given op) { return ask_of_ballot(op, "sub_group_ballot_find_lsb", 1); }},
      {Op::OpGroupNonUniformBallotFindMSB, [](Given op) { return ask_of_ballot(op, "sub_group_ballot_find_msb", 1); }},
      {Op::OpGroupNonUniformShuffle, exchange("sub_group_shuffle", 1)},
      {Op::OpGroupNonUniformShuffleXor, exchange("sub_group_shuffle_xor", 1)},
      {Op::OpGroupNonUniformShuffleUp, exchange("sub_group_shuffle_up", 1)},
      {Op::OpGroupNonUniformShuffleDown, exchange("sub_group_shuffle_down", 1)},
      {Op::OpGroupNonUniformRotateKHR, rotate_lanes},
  };
}

}  // namespace

void add_sub_groups(Translators& table) {
  for (const auto& entry : non_uniform_translators()) {
    table[entry.first] = [translator = entry.second](const Operation& op) {
      require(op.constant<spv::Scope>(0) == spv::Scope::Subgroup, "it is only for a sub-group");
      return translator(op);
    };
  }
  table[Op::OpSubgroupShuffleINTEL] = exchange("sub_group_shuffle", 0);
  table[Op::OpSubgroupShuffleXorINTEL] = exchange("sub_group_shuffle_xor", 0);
  table[Op::OpSubgroupShuffleDownINTEL] = exchange_between_two("intel_sub_group_shuffle_down");
  table[Op::OpSubgroupShuffleUpINTEL] = exchange_between_two("intel_sub_group_shuffle_up");
  table[Op::OpSubgroupBlockReadINTEL] = read_block;
  table[Op::OpSubgroupBlockWriteINTEL] = write_block;
}

}  // namespace heddle::compiler::spirv
