#include "compiler/tune/tuned_variant.h"

#include <cstring>

#include "compiler/tune/choose_variant.h"

namespace heddle::compiler {
namespace {

constexpr std::size_t most_refinements = 4;
constexpr std::uint32_t repeats_of_a_steady_value = 8;

// The least that compiling is taken to cost, which is all that is known while code comes from the cache. These are from
// a 2 GHz core.
constexpr double build_nanoseconds = 15e6;
constexpr double build_nanoseconds_per_instruction = 0.1e6;

std::uint64_t read(std::span<const std::byte> block, BlockField field) {
  std::uint64_t value = 0;
  std::memcpy(&value, block.data() + field.offset, field.bytes);
  return value;
}

}  // namespace

TunedVariant::TunedVariant(Workshop& workshop, Specialisation specialisation)
    : workshop_(workshop),
      specialisation_(std::move(specialisation)),
      hints_(workshop.generator.hints(specialisation_)),
      shape_(hints_.shapes.front()) {
  meter_.is_on =
      hints_.shapes[1].lanes != 0 || (specialisation_.constants.empty() && hints_.influential.front().bytes != 0);
  wait_before_next_try();
}

CpuCode TunedVariant::code(const LaunchHeader& launch, std::span<const std::byte> block) {
  if (TunedVariant* refinement = refinement_for(block)) return refinement->code(launch, block);
  if (meter_.is_on.load(std::memory_order_relaxed)) {
    observe(block);
    improve(launch, block);
    if (TunedVariant* refinement = refinement_for(block)) return refinement->code(launch, block);
  }

  const Packing packing = packing_for(launch, shape_);
  MeteredRunner& runner = runner_for(packing);
  std::array codes = {std::pair(packing.lanes, runner.code.frames), std::pair(packing.lanes, runner.code.frames)};
  if (Race* race = race_; race && &race->champion == &runner) {
    const Packing other = packing_for(launch, challenger_shape_);
    const Code* challenger = find_code(other);
    if (challenger && &challenger->runner == &race->challenger) {
      codes[1] = {other.lanes, race->challenger.code.frames};
      return plan(launch, *race, codes);
    }
  }
  return plan(launch, runner, std::span(codes).first(1));
}

bool TunedVariant::has_code(const LaunchHeader& launch, std::span<const std::byte> block) const {
  const TunedVariant* refinement = refinement_for(block);
  return refinement ? refinement->has_code(launch, block) : find_code(packing_for(launch, shape_)) != nullptr;
}

TunedVariant* TunedVariant::refinement_for(std::span<const std::byte> block) const {
  const auto* found = refinements_.find([&](const std::unique_ptr<TunedVariant>& refinement) {
    return std::ranges::all_of(refinement->specialisation_.constants,
                               [&](const KnownField& known) { return read(block, known.field) == known.value; });
  });
  return found ? found->get() : nullptr;
}

Packing TunedVariant::packing_for(const LaunchHeader& launch, VectorShape shape) const {
  return pack(launch, specialisation_, shape);
}

TunedVariant::Code* TunedVariant::find_code(const Packing& packing) const {
  return codes_.find([&](const Code& code) { return code.packing == packing; });
}

MeteredRunner& TunedVariant::runner_for(const Packing& packing) {
  if (Code* found = find_code(packing)) return found->runner;
  const std::lock_guard lock(workshop_.mutex);
  if (Code* found = find_code(packing)) return found->runner;
  Code& made = codes_.add(packing, workshop_.generator.load(specialisation_, packing), meter_);
  wait_before_next_try();
  return made.runner;
}

// `codes` has the lanes and the frames of each code that the runner may call.
CpuCode TunedVariant::plan(const LaunchHeader& launch, CpuRunner& runner,
                           std::span<const std::pair<unsigned, FrameNeeds>> codes) const {
  unsigned widest = 1;
  std::uint64_t frame_bytes = 0;
  for (const auto& [lanes, frames] : codes) {
    widest = std::max(widest, lanes);
    const std::uint64_t packs = frames.bytes_per_pack ? count_packs(launch, specialisation_, lanes) : 0;
    frame_bytes = std::max(frame_bytes, frames.fixed_bytes + packs * frames.bytes_per_pack);
  }
  return {.entry = {&runner, widest},
          .parts = specialisation_.by_group ? volume(launch.group_count) : count_packs(launch, specialisation_, widest),
          .scratch_bytes = launch.local_bytes + frame_bytes,
          .row_dimension = specialisation_.by_group ? std::nullopt : std::optional(specialisation_.lane_dimension)};
}

void TunedVariant::observe(std::span<const std::byte> block) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const auto count_up = [](std::uint32_t count) { return std::min(count + 1, repeats_of_a_steady_value); };
  launches_.store(count_up(launches_.load(relaxed)), relaxed);
  for (auto [field, history] : llvm::zip_equal(hints_.influential, histories_)) {
    if (field.bytes == 0) break;
    const std::uint64_t value = read(block, field);
    const bool is_same = history.value.load(relaxed) == value;
    history.repeats.store(count_up(is_same ? history.repeats.load(relaxed) : 0), relaxed);
    if (!is_same) history.since.store(meter_.nanoseconds.load(relaxed), relaxed);
    history.value.store(value, relaxed);
  }
}

void TunedVariant::improve(const LaunchHeader& launch, std::span<const std::byte> block) {
  const Race* race = race_;
  if (race ? !race->challenger_has_won() : meter_.nanoseconds.load(std::memory_order_relaxed) < next_try_at_) return;
  const std::unique_lock lock(workshop_.mutex, std::try_to_lock);
  if (!lock || race != race_) return;
  if (race) return end_race();
  try {
    // A program that has kept to some values once may move on, and keep to others.
    meter_.is_on =
        refine(block) || start_race(launch) || (refinements_.size() > 0 && refinements_.size() < most_refinements);
  } catch (const Error&) {
    meter_.is_on = false;  // The code in use still serves.
  }
  wait_before_next_try();
}

bool TunedVariant::refine(std::span<const std::byte> block) {
  if (!specialisation_.constants.empty() || refinements_.size() >= most_refinements) return false;
  Specialisation refined = specialisation_;
  for (auto [field, history] : llvm::zip_equal(hints_.influential, histories_)) {
    const bool has_lasted = history.repeats > 1 && meter_.nanoseconds - history.since > time_worth_a_build();
    if (field.bytes != 0 && (history.repeats >= launches_ || has_lasted))
      refined.constants.push_back({field, read(block, field)});
  }
  if (refined.constants.empty()) return false;
  refinements_.add(std::make_unique<TunedVariant>(workshop_, std::move(refined)));
  return true;
}

bool TunedVariant::start_race(const LaunchHeader& launch) {
  Code* champion = find_code(packing_for(launch, shape_));
  if (!champion) return true;  // A later launch will have run it.
  while (shapes_tried_ < hints_.shapes.size() && hints_.shapes[shapes_tried_].lanes != 0) {
    challenger_shape_ = hints_.shapes[shapes_tried_++];
    const Packing other = packing_for(launch, challenger_shape_);
    if (find_code(other)) continue;
    Code& challenger = codes_.add(other, workshop_.generator.load(specialisation_, other), meter_);
    race_ = &races_.emplace_front(champion->runner, challenger.runner);
    return true;
  }
  return false;
}

void TunedVariant::end_race() {
  if (race_.exchange(nullptr)->challenger_has_won().value_or(false)) shape_ = challenger_shape_.load();
}

std::int64_t TunedVariant::time_worth_a_build() const {
  const Generator& generator = workshop_.generator;
  const double build = std::max(build_nanoseconds + build_nanoseconds_per_instruction * hints_.instructions,
                                static_cast<double>(generator.latest_build_time().count()));
  return static_cast<std::int64_t>(generator.configuration().tuning_patience * build);
}

void TunedVariant::wait_before_next_try() { next_try_at_ = meter_.nanoseconds + time_worth_a_build(); }

}  // namespace heddle::compiler
