// Barriers, and the instructions in which a warp's threads work together. Those have their member mask in rows[1].
#include <algorithm>

#include "tests/standin/failure.h"
#include "tests/standin/ptx/instruction.h"

namespace heddle::standin::ptx {
namespace {

// Calls `act(members)` for each set of threads that has come together. The others wait.
template <void (*act)(const Step&, Warp&, LaneMask)>
void together(const Step& step, Warp& warp, LaneMask lanes) {
  const Lanes& masks = warp[step.rows[1]];
  while (lanes != 0) {
    const auto named = static_cast<LaneMask>(masks[static_cast<unsigned>(std::countr_zero(lanes))]);
    LaneMask present = 0;
    for_each_lane(lanes,
                  [&](unsigned lane) { present |= LaneMask{static_cast<LaneMask>(masks[lane]) == named} << lane; });
    require((present & ~named) == 0, CUDA_ERROR_ILLEGAL_INSTRUCTION, "a thread is not in its own mask, {:#x}", named);
    if (warp.meet(present, named)) act(step, warp, present);
    lanes &= ~present;
  }
}

enum ShuffleMode : std::uint8_t { up, down, butterfly, index };

// rows[2] is the value, rows[3] the lane or distance, and rows[4] the clamp and the segment mask.
void shuffle(const Step& step, Warp& warp, LaneMask members) {
  const Lanes values = warp[step.rows[2]];
  for_each_lane(members, [&](unsigned lane) {
    const auto field = [&](Row row, unsigned shift) { return static_cast<int>(warp[row][lane] >> shift & 31); };
    const int self = static_cast<int>(lane), given = field(step.rows[3], 0), segment = field(step.rows[4], 8);
    const int bound = (self & segment) | (field(step.rows[4], 0) & ~segment);
    const int wanted =
        std::array{self - given, self + given, self ^ given, (self & segment) | (given & ~segment)}[step.immediate];
    const auto source =
        static_cast<unsigned>((step.immediate == up ? wanted >= bound : wanted <= bound) ? wanted : self);
    warp[step.rows[0]][lane] =
        (members >> source & 1) != 0 ? values[source] : 0x01010101U * static_cast<unsigned>(garbage);
  });
}

void decode_shfl(Instruction& in) {
  constexpr std::array<std::string_view, 4> modes = {"up", "down", "bfly", "idx"};
  const auto* mode = std::ranges::find_if(modes, [&](std::string_view name) { return in.take(name); });
  if (mode == modes.end() || !in.take("sync") || !in.take("b32")) in.reject("it needs .sync, a mode and .b32");
  const Row result = in.take_destination(), value = in.take_source(), lane = in.take_source(), clamp = in.take_source();
  in.emit(together<shuffle>, {result, in.take_source(), value, lane, clamp}).immediate =
      static_cast<std::uint64_t>(mode - modes.begin());
}

enum VoteMode : std::uint8_t { ballot, any, all };

void vote(const Step& step, Warp& warp, LaneMask members) {
  LaneMask ayes = 0;
  for_each_lane(members, [&](unsigned lane) { ayes |= LaneMask{warp[step.rows[2]][lane] != 0} << lane; });
  const LaneMask result = step.immediate == ballot ? ayes : step.immediate == any ? ayes != 0 : ayes == members;
  for_each_lane(members, [&](unsigned lane) { warp[step.rows[0]][lane] = result; });
}

void decode_vote(Instruction& in) {
  const std::string_view mode = in.take_any({"ballot", "any", "all"});
  if (mode.empty() || !in.take("sync") || !in.take(mode == "ballot" ? "b32" : "pred"))
    in.reject("it needs .sync, a known mode and that mode's type");
  const Row result = in.take_destination(), predicate = in.take_source();
  in.emit(together<vote>, {result, in.take_source(), predicate}).immediate = mode == "ballot" ? ballot
                                                                             : mode == "any"  ? any
                                                                                              : all;
}

void nothing_more(const Step&, Warp&, LaneMask) {}

void decode_bar(Instruction& in) {
  if (!in.take("sync")) in.reject("it needs .sync");
  if (in.take("warp")) {
    in.emit(together<nothing_more>, {Row::none, in.take_source()});
    return;
  }
  const Operand& number = in.take_operand();
  if (!number.name.empty() || number.number != 0) in.reject("only barrier 0 is known");
  in.emit([](const Step&, Warp& warp, LaneMask lanes) { warp.wait_at_barrier(lanes); });
}

}  // namespace

void add_warp_opcodes(Opcodes& opcodes) {
  opcodes.general.insert({{"bar", decode_bar}, {"shfl", decode_shfl}, {"vote", decode_vote}});
}

}  // namespace heddle::standin::ptx
