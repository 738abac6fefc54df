#include "compiler/tune/substitute.h"

#include <algorithm>
#include <vector>

#include "compiler/tune/choose_variant.h"

namespace heddle::compiler {
namespace {

// As shares of the time that a build takes: how long launches may be expected to run on general code, and how long
// they run there before their own is made unasked.
constexpr double longest_substitution = 1.0 / 16;
constexpr double earns_own_code = 1.0 / 4;
constexpr double slowness_of_brief_code = 6;

// A launch whose length is unknown must be able to leave the general code soon, and so must have many parts.
constexpr double guessed_turns = 64;
constexpr std::uint64_t least_parts_of_unknown_length = 16;

bool have_the_same_parts(const Specialisation& a, const Specialisation& b) {
  return a.by_group == b.by_group && (a.by_group || a.lane_dimension == b.lane_dimension);
}

double expected_nanoseconds(const TunedVariant& general, std::span<const std::byte> block) {
  const LaunchHeader launch = header_of(block.data());
  const Specialisation& specialisation = general.specialisation();
  const unsigned lanes = general.general_packing().lanes;
  const std::uint64_t groups = specialisation.by_group ? volume(launch.group_count) : 1;
  const double items =
      static_cast<double>(groups) * static_cast<double>(count_packs(launch, specialisation, lanes)) * lanes;
  const std::int64_t bound = general.most_instructions(block);
  const double instructions =
      bound > longest_credible_work ? guessed_turns * general.hints().instructions : static_cast<double>(bound);
  return items * instructions * nanoseconds_per_instruction * (specialisation.is_brief ? slowness_of_brief_code : 1);
}

}  // namespace

bool Substitute::suits(const TunedVariant& general, const Specialisation& own, std::span<const std::byte> block) {
  const Specialisation& specialisation = general.specialisation();
  if (!general.hints().rounds_alike || !general.serves(block)) return false;
  if (specialisation.is_brief && general.hints().packs_sub_groups) return false;  // Its code is no sooner made.
  if (general.most_instructions(block) > longest_credible_work) {
    const LaunchHeader launch = header_of(block.data());
    const std::uint64_t parts = specialisation.by_group
                                    ? volume(launch.group_count)
                                    : count_packs(launch, specialisation, general.general_packing().lanes);
    if (!have_the_same_parts(specialisation, own) || parts < least_parts_of_unknown_length) return false;
  }
  return expected_nanoseconds(general, block) < longest_substitution * general.build_nanoseconds();
}

bool Substitute::is_used_up() const {
  return static_cast<double>(std::max<std::int64_t>(expected_nanoseconds_, meter_.nanoseconds)) >=
         longest_substitution * general_.build_nanoseconds();
}

CpuCode Substitute::code(std::span<const std::byte> block) {
  expected_nanoseconds_ += 1 + static_cast<std::int64_t>(expected_nanoseconds(general_, block));
  CpuCode code = plan(header_of(block.data()));
  code.most_instructions = static_cast<double>(general_.most_instructions(block));
  return code;
}

CpuCode Substitute::plan(const LaunchHeader& launch) {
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

// If it is made, and fits the plan that the launch was given.
CpuRunner* Substitute::own_runner(const LaunchHeader& launch, std::span<const std::byte> block) {
  const TunedVariant* variant = own_.find();
  if (!variant || !have_the_same_parts(general_.specialisation(), variant->specialisation())) return nullptr;
  const std::optional<CpuCode> own = variant->present_code(launch, block);
  if (!own) return nullptr;
  const CpuCode planned = plan(launch);
  const bool fits = own->scratch_bytes <= planned.scratch_bytes &&
                    (variant->specialisation().by_group || own->entry.part_items <= planned.entry.part_items);
  return fits ? own->entry.runner : nullptr;
}

void Substitute::start_own_code(const LaunchHeader& launch, std::span<const std::byte> block) try {
  if (const TunedVariant* variant = own_.find(); (variant && variant->has_code(launch, block)) || !claim_.take())
    return;
  own_.workshop.jobs.start(Priority::first_code, [this, launch, copy = std::vector(block.begin(), block.end())] {
    own_.workshop.record({.launches = {launch}});  // First, since the process may end during the build.
    make_own_code_(copy);
    claim_.release();
  });
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the general code still serves.
}

}  // namespace heddle::compiler
