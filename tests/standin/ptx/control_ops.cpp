// Branches and calls.
#include <cstring>

#include "tests/standin/failure.h"
#include "tests/standin/ptx/instruction.h"

namespace heddle::standin::ptx {
namespace {

void jump(const Step& step, Warp& warp, LaneMask lanes) { warp.jump(lanes, static_cast<CodeIndex>(step.immediate)); }

// Each thread jumps to the place that it holds in rows[0], plus the immediate.
void jump_indirectly(const Step& step, Warp& warp, LaneMask lanes) {
  const Lanes& targets = warp[step.rows[0]];
  while (lanes != 0) {
    const std::uint64_t target = targets[static_cast<unsigned>(std::countr_zero(lanes))];
    LaneMask together = 0;
    for_each_lane(lanes, [&](unsigned lane) { together |= LaneMask{targets[lane] == target} << lane; });
    warp.jump(together, static_cast<CodeIndex>(target + step.immediate));
    lanes &= ~together;
  }
}

void call(const Step& step, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) { warp[step.rows[0]][lane] = warp.next_step(); });
  jump(step, warp, lanes);
}

// Copies the immediate's count of bytes to rows[0] from rows[1], within each thread's local memory.
void pass_value(const Step& step, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    std::byte* frame = warp.frame(lane);
    std::memmove(frame + warp[step.rows[0]][lane], frame + warp[step.rows[1]][lane], step.immediate);
  });
}

void end(const Step&, Warp& warp, LaneMask lanes) { warp.end(lanes); }

void emit_jump(Instruction& in, const Operand& label) {
  in.builder().jumps.emplace_back(in.builder().program.code.size(), label.name);
  in.emit(jump);
}

void decode_bra(Instruction& in) {
  in.take("uni");
  emit_jump(in, in.take_operand());
}

// Jumps into a table of jumps, whose last entry catches an index that is out of range.
void decode_brx(Instruction& in) {
  in.take("uni");
  const Row index = in.take_source();
  Builder& builder = in.builder();
  const auto list = builder.branch_targets.find(in.take_operand().name);
  if (!in.take("idx") || list == builder.branch_targets.end()) in.reject("it needs .idx and a list of targets");
  const Row bounded = in.temporary([](std::uint32_t a, std::uint32_t count) { return std::min(a, count); }, index,
                                   builder.literal(list->second.size()));
  const std::size_t table = builder.program.code.size() + 1;
  in.emit(jump_indirectly, {bounded}).immediate = table;
  for (const Operand& label : list->second) emit_jump(in, label);
  in.emit([](const Step&, Warp&, LaneMask) { fail(CUDA_ERROR_INVALID_PC, "the index of brx.idx is out of range"); });
}

std::span<const Operand> take_list(Instruction& in) {
  if (!in.has_operand() || in.peek_operand().kind != Operand::list) return {};
  return in.take_operand().items;
}

void emit_passing(Instruction& in, std::span<const Operand> ours, std::span<const Symbol> theirs, bool to_callee) {
  if (ours.size() != theirs.size()) in.reject("it does not match the function's declaration");
  Builder& builder = in.builder();
  for (std::size_t index = 0; index < ours.size(); ++index) {
    Symbol from = builder.find(ours[index].name);
    Symbol to = theirs[index];
    if (from.space != Space::local || to.space != Space::local || from.bytes != to.bytes)
      in.reject("a value must be passed in a .param variable of the declared size");
    if (!to_callee) std::swap(from, to);
    in.emit(pass_value, {builder.literal(to.address), builder.literal(from.address)}).immediate = to.bytes;
  }
}

void decode_call(Instruction& in) {
  in.take("uni");
  const std::span<const Operand> results = take_list(in);
  const std::string_view name = in.take_operand().name;
  const auto found = in.builder().callees.find(name);
  if (found == in.builder().callees.end() || found->second.return_address == Row::none)
    in.reject(fmt::format("the function '{}' is not defined", name));
  const Callee& callee = found->second;
  emit_passing(in, take_list(in), callee.parameters, true);
  in.emit(call, {callee.return_address}).immediate = callee.start;
  emit_passing(in, results, callee.results, false);
}

void decode_ret(Instruction& in) {
  in.take("uni");
  const Row return_address = in.builder().current.return_address;
  in.emit(return_address == Row::none ? end : jump_indirectly, {return_address});
}

void decode_trap(Instruction& in) {
  in.emit([](const Step&, Warp&, LaneMask) { fail(CUDA_ERROR_LAUNCH_FAILED, "trap"); });
}

}  // namespace

void add_control_opcodes(Opcodes& opcodes) {
  opcodes.general.insert({{"bra", decode_bra},
                          {"brx", decode_brx},
                          {"call", decode_call},
                          {"ret", decode_ret},
                          {"exit", [](Instruction& in) { in.emit(end); }},
                          {"trap", decode_trap}});
}

}  // namespace heddle::standin::ptx
