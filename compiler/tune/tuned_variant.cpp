#include "compiler/tune/tuned_variant.h"

#include <cstring>

#include "compiler/tune/choose_variant.h"
#include "support/arithmetic.h"

namespace heddle::compiler {
namespace {

constexpr std::size_t most_refinements = 4;
constexpr std::uint32_t repeats_of_a_steady_value = 8;

// The least that compiling is taken to cost, which is all that is known while code comes from the cache. These are from
// a 2 GHz core.
constexpr double build_nanoseconds = 15e6;
constexpr double build_nanoseconds_per_instruction = 0.1e6;

// Frames grow with the lanes and the rows. Code that needs more than this serves only later launches.
std::uint64_t with_room_for_other_code(std::uint64_t frame_bytes) {
  constexpr std::uint64_t least_room = std::uint64_t{8} << 10;
  constexpr std::uint64_t most_room = std::uint64_t{1} << 20;
  return frame_bytes + std::clamp(7 * frame_bytes, least_room, most_room);
}

}  // namespace

TunedVariant::TunedVariant(Workshop& workshop, Specialisation specialisation)
    : workshop_(workshop),
      specialisation_(std::move(specialisation)),
      hints_(workshop.generator.hints(specialisation_)),
      shape_(hints_.shapes.front()),
      challenger_shape_(hints_.shapes.front()) {
  meter_.is_on =
      hints_.shapes[1].lanes != 0 || (specialisation_.constants.empty() && hints_.influential.front().bytes != 0);
  wait_before_next_try();
}

CpuCode TunedVariant::code(const LaunchHeader& launch, std::span<const std::byte> block) {
  TunedVariant* refinement = refinement_for(block.data());
  if (!refinement && meter_.is_on.load(std::memory_order_relaxed)) {
    observe(block);
    improve(launch, block);
    refinement = refinement_for(block.data());
  }
  if (refinement && refinement->any_code(launch)) return refinement->code(launch, block);

  Code* best = best_code(launch);
  Code* code = best ? best : any_code(launch);
  if (!code) {
    const BuildLock lock(workshop_.mutex);
    code = best = &find_or_make_code(packing_for(launch, shape_));
  }
  TunedVariant& builder = refinement ? *refinement : *this;
  if (refinement || !best) builder.start_best_code(launch);
  return plan(launch, builder.claim_.is_taken() ? until_built(launch, *code, builder) : with_challenger(launch, *code));
}

bool TunedVariant::has_code(const LaunchHeader& launch, std::span<const std::byte> block) const {
  const TunedVariant* refinement = refinement_for(block.data());
  return (refinement && refinement->any_code(launch)) || any_code(launch);
}

void TunedVariant::Code::run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
                             std::uint64_t part_items) {
  const LaunchHeader launch = header_of(block);
  const TunedVariant* refinement = variant.refinement_for(block);
  Code* best = refinement ? refinement->best_code(launch) : nullptr;
  if (!best) best = variant.best_code(launch);
  const Choice own = variant.alone(launch, *this);
  const Choice latest = best ? best->variant.with_challenger(launch, *best) : own;
  const bool fits_the_plan = (variant.specialisation_.by_group || latest.part_items <= part_items) &&
                             latest.frame_bytes <= with_room_for_other_code(own.frame_bytes);
  (fits_the_plan ? latest : own).runner->run(block, scratch, first, end, part_items);
}

TunedVariant* TunedVariant::refinement_for(const std::byte* block) const {
  const auto* found = refinements_.find([&](const std::unique_ptr<TunedVariant>& refinement) {
    return std::ranges::all_of(refinement->specialisation_.constants,
                               [&](const KnownField& known) { return known.field.value_in(block) == known.value; });
  });
  return found ? found->get() : nullptr;
}

Packing TunedVariant::packing_for(const LaunchHeader& launch, VectorShape shape) const {
  return hints_.packs_sub_groups ? pack_sub_groups(launch, specialisation_, shape.lanes)
                                 : pack(launch, specialisation_, hints_, shape);
}

TunedVariant::Code* TunedVariant::find_code(const Packing& packing) const {
  return codes_.find([&](const Code& code) { return code.packing == packing; });
}

// The best, or else the likeliest to be quick.
TunedVariant::Code* TunedVariant::any_code(const LaunchHeader& launch) const {
  Code* code = best_code(launch);
  for (const VectorShape shape : hints_.shapes)
    if (!code && shape.lanes != 0) code = find_code(packing_for(launch, shape));
  return code;
}

TunedVariant::Code& TunedVariant::find_or_make_code(const Packing& packing) {
  if (Code* found = find_code(packing)) return *found;
  Code& made = codes_.add(*this, packing, workshop_.generator.load(specialisation_, packing));
  wait_before_next_try();
  return made;
}

void TunedVariant::start_best_code(const LaunchHeader& launch) {
  if (!claim_.take()) return;
  if (has_failed_) return claim_.release();
  start_build([this, packing = packing_for(launch, shape_)] { find_or_make_code(packing); });
}

TunedVariant::Choice TunedVariant::alone(const LaunchHeader& launch, Code& code) const {
  const FrameNeeds& frames = code.runner.code.frames;
  const std::uint64_t packs = frames.bytes_per_pack == 0 ? 0
                              : hints_.packs_sub_groups  ? divide_up(volume(launch.local_size), code.packing.lanes)
                                                         : count_packs(launch, specialisation_, code.packing.lanes);
  return {&code.runner, code.packing.lanes, frames.fixed_bytes + packs * frames.bytes_per_pack};
}

// The race, if the code is in one that this launch can take part in.
TunedVariant::Choice TunedVariant::with_challenger(const LaunchHeader& launch, Code& code) const {
  const Choice champion = alone(launch, code);
  Race* race = race_;
  Code* other = race && &race->champion == &code.runner ? find_code(packing_for(launch, challenger_shape_)) : nullptr;
  if (!other || &other->runner != &race->challenger) return champion;
  const Choice challenger = alone(launch, *other);
  return {race, std::max(champion.part_items, challenger.part_items),
          std::max(champion.frame_bytes, challenger.frame_bytes)};
}

// Leaves room in the plan for what `builder` is making.
TunedVariant::Choice TunedVariant::until_built(const LaunchHeader& launch, Code& code,
                                               const TunedVariant& builder) const {
  const unsigned part_items = std::max({code.packing.lanes, packing_for(launch, builder.shape_).lanes,
                                        packing_for(launch, builder.challenger_shape_).lanes});
  return {&code, part_items, with_room_for_other_code(alone(launch, code).frame_bytes)};
}

CpuCode TunedVariant::plan(const LaunchHeader& launch, const Choice& choice) const {
  return {.entry = {choice.runner, choice.part_items},
          .parts = specialisation_.by_group ? volume(launch.group_count)
                                            : count_packs(launch, specialisation_, choice.part_items),
          .scratch_bytes = launch.local_bytes + choice.frame_bytes,
          .row_dimension = specialisation_.by_group ? std::nullopt : std::optional(specialisation_.lane_dimension)};
}

void TunedVariant::observe(std::span<const std::byte> block) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const auto count_up = [](std::uint32_t count) { return std::min(count + 1, repeats_of_a_steady_value); };
  launches_.store(count_up(launches_.load(relaxed)), relaxed);
  for (auto [field, history] : llvm::zip_equal(hints_.influential, histories_)) {
    if (field.bytes == 0) break;
    const std::uint64_t value = field.value_in(block.data());
    const bool is_same = history.value.load(relaxed) == value;
    history.repeats.store(count_up(is_same ? history.repeats.load(relaxed) : 0), relaxed);
    if (!is_same) history.since.store(meter_.nanoseconds.load(relaxed), relaxed);
    history.value.store(value, relaxed);
  }
}

void TunedVariant::improve(const LaunchHeader& launch, std::span<const std::byte> block) {
  const auto is_due = [&] {
    const Race* race = race_;
    return race ? race->challenger_has_won().has_value() : meter_.nanoseconds >= next_try_at_;
  };
  if (!is_due() || !claim_.take()) return;
  if (!is_due() || has_failed_) return claim_.release();
  if (race_) {
    end_race();
    return claim_.release();
  }
  Code* champion = best_code(launch);  // If there is none yet, a later launch will have run it.
  Build build = next_refinement(launch, block);
  if (!build && champion) build = next_race(launch, *champion);
  if (build) return start_build(std::move(build));
  // A program that has kept to some values once may move on, and keep to others.
  meter_.is_on = !champion || (refinements_.size() > 0 && refinements_.size() < most_refinements);
  wait_before_next_try();
  claim_.release();
}

TunedVariant::Build TunedVariant::next_refinement(const LaunchHeader& launch, std::span<const std::byte> block) {
  if (!specialisation_.constants.empty() || refinements_.size() >= most_refinements || refinement_for(block.data()))
    return {};
  Specialisation refined = specialisation_;
  for (auto [field, history] : llvm::zip_equal(hints_.influential, histories_)) {
    const bool has_lasted = history.repeats > 1 && meter_.nanoseconds - history.since > time_worth_a_build();
    if (field.bytes != 0 && (history.repeats >= launches_ || has_lasted))
      refined.constants.push_back({field, field.value_in(block.data())});
  }
  if (refined.constants.empty()) return {};
  return [this, launch, refined = std::move(refined)] {
    auto refinement = std::make_unique<TunedVariant>(workshop_, refined);
    refinement->find_or_make_code(refinement->packing_for(launch, refinement->shape_));
    refinements_.add(std::move(refinement));
  };
}

TunedVariant::Build TunedVariant::next_race(const LaunchHeader& launch, Code& champion) {
  while (shapes_tried_ < hints_.shapes.size() && hints_.shapes[shapes_tried_].lanes != 0) {
    const VectorShape shape = hints_.shapes[shapes_tried_++];
    const Packing packing = packing_for(launch, shape);
    if (find_code(packing)) continue;
    challenger_shape_ = shape;
    return [this, &champion, packing] {
      race_ = &races_.emplace_front(champion.runner, find_or_make_code(packing).runner);
    };
  }
  return {};
}

void TunedVariant::end_race() {
  if (race_.exchange(nullptr)->challenger_has_won().value_or(false))
    shape_ = challenger_shape_.load();
  else
    challenger_shape_ = shape_.load();
}

void TunedVariant::start_build(Build build) {
  const auto job = [this, build = std::move(build), start = meter_.nanoseconds.load()] {
    try {
      const BuildLock lock(workshop_.mutex);
      build();
    } catch (const std::exception&) {  // The code in use still serves.
      has_failed_ = true;
      meter_.is_on = false;
    }
    // Launches shared the cores with this build, so their time counts towards only half of the wait for the next.
    next_try_at_ = std::max(start + time_worth_a_build(), meter_.nanoseconds + time_worth_a_build() / 2);
    claim_.release();
  };
  const bool is_patient = workshop_.generator.configuration().tuning_patience > 0;
  if (!is_patient || !workshop_.jobs.start(Priority::tuning, job)) job();
}

std::int64_t TunedVariant::time_worth_a_build() const {
  const Generator& generator = workshop_.generator;
  const double build = std::max(build_nanoseconds + build_nanoseconds_per_instruction * hints_.instructions,
                                static_cast<double>(generator.latest_build_time().count()));
  return static_cast<std::int64_t>(generator.configuration().tuning_patience * build);
}

void TunedVariant::wait_before_next_try() { next_try_at_ = meter_.nanoseconds + time_worth_a_build(); }

}  // namespace heddle::compiler
