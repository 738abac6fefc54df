#include "compiler/tune/substitute.h"

#include <algorithm>
#include <vector>

#include "compiler/tune/choose_variant.h"

namespace heddle::compiler {
namespace {

// As shares of the time that a build takes: the most that one launch is expected to run on general code, and the time
// there that earns a build. That is little, as later runs of the program gain from the build too.
constexpr double longest_substitution = 1.0 / 8;
constexpr double earns_own_code = 1.0 / 64;

// A launch whose length is unknown must be able to leave the general code soon, and so must have many parts.
constexpr double guessed_turns = 64;
constexpr std::uint64_t least_parts_of_unknown_length = 16;

bool have_the_same_parts(const Specialisation& a, const Specialisation& b) {
  return a.by_group == b.by_group && (a.by_group || a.lane_dimension == b.lane_dimension);
}

}  // namespace

bool Substitute::suits(const TunedVariant& general, const Specialisation& own, std::span<const std::byte> block) {
  if (!general.hints().rounds_alike || !general.serves(block)) return false;
  const LaunchHeader launch = header_of(block.data());
  const Specialisation& specialisation = general.specialisation();
  const unsigned lanes = general.general_packing().lanes;
  const std::uint64_t packs = count_packs(launch, specialisation, lanes);
  const std::uint64_t groups = specialisation.by_group ? volume(launch.group_count) : 1;
  auto instructions = static_cast<double>(general.most_instructions(block));
  if (instructions > longest_credible_work) {
    const std::uint64_t parts = specialisation.by_group ? groups : packs;
    if (!have_the_same_parts(specialisation, own) || parts < least_parts_of_unknown_length) return false;
    instructions = guessed_turns * general.hints().instructions;
  }
  const double items = static_cast<double>(groups) * static_cast<double>(packs) * lanes;
  return items * instructions * nanoseconds_per_instruction < longest_substitution * general.build_nanoseconds();
}

CpuCode Substitute::code(const LaunchHeader& launch) {
  CpuCode code = *general_.general_code(launch);
  code.entry.runner = this;
  code.scratch_bytes = launch.local_bytes + with_room_for_other_code(code.scratch_bytes - launch.local_bytes);
  return code;
}

void Substitute::run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
                     std::uint64_t part_items) {
  const LaunchHeader launch = header_of(block);
  const std::span bytes(block, own_.workshop.generator.kernel().block_bytes);
  CpuRunner& general = *general_.general_code(launch)->entry.runner;
  for (std::uint64_t step = 1; first < end; first += step, step *= 2) {
    if (CpuRunner* own = own_runner(launch, bytes)) return own->run(block, scratch, first, end, part_items);
    const Meter::Clock::time_point start = Meter::Clock::now();
    general.run(block, scratch, first, std::min(first + step, end), part_items);
    meter_.add(start, Meter::Clock::now());
    if (static_cast<double>(meter_.nanoseconds) > earns_own_code * general_.build_nanoseconds())
      start_own_code(launch, bytes);
  }
}

// If it is made, and fits the plan that `code` gave.
CpuRunner* Substitute::own_runner(const LaunchHeader& launch, std::span<const std::byte> block) {
  const TunedVariant* variant = own_.find();
  if (!variant || !have_the_same_parts(general_.specialisation(), variant->specialisation())) return nullptr;
  const std::optional<CpuCode> own = variant->present_code(launch, block);
  if (!own) return nullptr;
  const CpuCode planned = code(launch);
  const bool fits = own->scratch_bytes <= planned.scratch_bytes &&
                    (variant->specialisation().by_group || own->entry.part_items <= planned.entry.part_items);
  return fits ? own->entry.runner : nullptr;
}

void Substitute::start_own_code(const LaunchHeader& launch, std::span<const std::byte> block) try {
  if (const TunedVariant* variant = own_.find(); (variant && variant->has_code(launch, block)) || !claim_.take())
    return;
  own_.workshop.jobs.start(Priority::tuning, [this, launch, copy = std::vector(block.begin(), block.end())] {
    own_.workshop.record({.launches = {launch}});  // First, since the process may end during the build.
    make_own_code_(copy);
    claim_.release();
  });
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the general code still serves.
}

}  // namespace heddle::compiler
