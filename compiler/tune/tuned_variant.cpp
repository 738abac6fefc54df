#include "compiler/tune/tuned_variant.h"

#include <cstring>

#include "compiler/tune/choose_variant.h"
#include "support/arithmetic.h"

namespace heddle::compiler {
namespace {

constexpr std::size_t most_refinements = 4;
constexpr double share_of_a_build_that_earns_constants = 0.5;
constexpr std::uint32_t repeats_of_a_steady_value = 8;

// The least that compiling is taken to cost, which is all that is known while code comes from the cache. These are from
// a 2 GHz core.
constexpr double least_build_nanoseconds = 15e6;
constexpr double build_nanoseconds_per_instruction = 0.1e6;

// An earlier run has had the likeliest gains, so a later one tunes only if it is far longer than a build.
constexpr double patience_after_recall = 8;

Specialisation refined(Specialisation specialisation, const std::vector<KnownField>& constants) {
  specialisation.constants.insert(specialisation.constants.end(), constants.begin(), constants.end());
  return specialisation;
}

Packing with_tail(Packing packing) {
  packing.has_tail = packing.lanes > 1;
  return packing;
}

}  // namespace

std::uint64_t with_room_for_other_code(std::uint64_t frame_bytes) {
  constexpr std::uint64_t least_room = std::uint64_t{8} << 10;
  constexpr std::uint64_t most_room = std::uint64_t{1} << 20;
  return frame_bytes + std::clamp(7 * frame_bytes, least_room, most_room);
}

TunedVariant::Workshop::Workshop(CodeStore& store, KernelId kernel, Specialisation specialisation, Jobs& jobs,
                                 UsageRecord& usage)
    : kernel(kernel),
      specialisation(std::move(specialisation)),
      generator(store, store.program.description().kernels[kernel.index()]),
      jobs(jobs),
      usage(usage) {}

void TunedVariant::Workshop::record(Usage use) const {
  use.kernel = kernel;
  use.specialisation = specialisation;
  usage.add(use);
}

TunedVariant::TunedVariant(Workshop& workshop, std::vector<KnownField> refinement)
    : workshop_(workshop),
      refinement_(std::move(refinement)),
      specialisation_(refined(workshop.specialisation, refinement_)),
      hints_(workshop.generator.hints(specialisation_)),
      general_packing_(choose_general_packing()),
      shape_(hints_.shapes.front()),
      challenger_shape_(hints_.shapes.front()) {
  meter_.is_on = hints_.shapes[1].lanes != 0 || (refinement_.empty() && hints_.influential.front().bytes != 0);
  wait_before_next_try();
}

CpuCode TunedVariant::code(const LaunchHeader& launch, std::span<const std::byte> block) {
  TunedVariant* refinement = refinement_for(block.data());
  if (!refinement && launches_ == 0 && !is_recalled_) refinement = refine_at_once(launch, block);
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
    const Packing packing = packing_for(launch, shape_);
    Code* cached = find_or_load_code(packing);
    code = best = cached ? cached : &find_or_make_code(packing);
  }
  if (!code->is_recorded.load(std::memory_order_relaxed)) record(*code, launch);
  TunedVariant& builder = refinement ? *refinement : *this;
  if (refinement || !best) builder.start_best_code(launch);
  return plan(launch, builder.claim_.is_taken() ? until_built(launch, *code, builder) : with_challenger(launch, *code));
}

bool TunedVariant::has_code(const LaunchHeader& launch, std::span<const std::byte> block) const {
  const TunedVariant* refinement = refinement_for(block.data());
  return (refinement && refinement->any_code(launch)) || any_code(launch);
}

std::optional<CpuCode> TunedVariant::present_code(const LaunchHeader& launch, std::span<const std::byte> block) const {
  Code* code = serves(block) ? any_code(launch) : nullptr;
  return code ? std::optional(plan(launch, alone(launch, *code))) : std::nullopt;
}

void TunedVariant::make_code(const LaunchHeader& launch) {
  const BuildLock lock(workshop_.mutex);
  find_or_make_code(packing_for(launch, shape_));
}

Packing TunedVariant::choose_general_packing() const {
  Packing packing = packing_for(typical_launch(workshop_.generator.kernel()), hints_.shapes.front());
  return specialisation_.by_group ? packing : with_tail(packing);
}

std::optional<CpuCode> TunedVariant::general_code(const LaunchHeader& launch) const {
  Code* code = find_code(general_packing_);
  return code ? std::optional(plan(launch, alone(launch, *code))) : std::nullopt;
}

void TunedVariant::make_general_code() {
  const BuildLock lock(workshop_.mutex);
  find_or_make_code(general_packing_);
}

bool TunedVariant::load_general_code() {
  if (find_code(general_packing_)) return true;
  if (!workshop_.generator.is_cached(specialisation_, general_packing_)) return false;
  make_general_code();
  return true;
}

bool TunedVariant::recall(const Usage& usage) {
  const BuildLock lock(workshop_.mutex);
  if (usage.refinement.empty()) return take_up(usage);
  if (!workshop_.generator.is_cached(refined(specialisation_, usage.refinement))) return false;
  auto refinement = std::make_unique<TunedVariant>(workshop_, usage.refinement);
  if (!refinement->take_up(usage)) return false;
  refinements_.add(std::move(refinement));
  return true;
}

bool TunedVariant::take_up(const Usage& usage) {
  is_recalled_ = true;
  wait_before_next_try();
  shapes_tried_ = usage.shapes_tried;
  const auto load_all = [&](VectorShape shape) {
    const auto is_loaded = [&](const LaunchHeader& launch) {
      Code* code = find_or_load_code(packing_for(launch, shape));
      if (code) code->is_recorded = true;
      return code != nullptr;
    };
    return std::ranges::count_if(usage.launches, is_loaded) == std::ssize(usage.launches);
  };
  if (usage.winner) challenger_shape_ = shape_ = *usage.winner;
  // Some launches may have come only before the race.
  return load_all(shape_) || load_all(hints_.shapes.front());
}

void TunedVariant::record(Code& code, const LaunchHeader& launch) const {
  if (!code.is_recorded.exchange(true)) workshop_.record({.refinement = refinement_, .launches = {launch}});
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
    return std::ranges::all_of(refinement->refinement_,
                               [&](const KnownField& known) { return known.field.value_in(block) == known.value; });
  });
  return found ? found->get() : nullptr;
}

Packing TunedVariant::packing_for(const LaunchHeader& launch, VectorShape shape) const {
  return hints_.packs_sub_groups ? pack_sub_groups(launch, specialisation_, shape.lanes)
                                 : pack(launch, specialisation_, hints_, shape);
}

TunedVariant::Code* TunedVariant::find_code(const Packing& packing) const {
  if (Code* exact = codes_.find([&](const Code& code) { return code.packing == packing; })) return exact;
  return packing == with_tail(packing) ? nullptr : find_code(with_tail(packing));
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

TunedVariant::Code* TunedVariant::find_or_load_code(const Packing& packing) {
  if (Code* found = find_code(packing)) return found;
  for (const Packing& serving : {packing, with_tail(packing)})
    if (workshop_.generator.is_cached(specialisation_, serving)) return &find_or_make_code(serving);
  return nullptr;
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
          .scratch_bytes = specialisation_.groups_at_once * (launch.local_bytes + choice.frame_bytes),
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
  meter_.is_on = !champion || (refinements_.size() > 0 && refinements_made_ < most_refinements);
  wait_before_next_try();
  claim_.release();
}

// A long first launch may be the only one, so it does not wait to see which arguments stay the same.
TunedVariant* TunedVariant::refine_at_once(const LaunchHeader& launch, std::span<const std::byte> block) try {
  if (!refinement_.empty() || hints_.influential.front().bytes == 0) return nullptr;
  const std::int64_t instructions = most_instructions(block);
  const double nanoseconds =
      static_cast<double>(instructions) * static_cast<double>(volume(launch.global_size)) * nanoseconds_per_instruction;
  if (instructions > longest_credible_work ||
      nanoseconds < share_of_a_build_that_earns_constants * static_cast<double>(time_worth_a_build()))
    return nullptr;
  const BuildLock lock(workshop_.mutex);
  if (refinements_.size() == 0) {
    std::vector<KnownField> constants;
    for (const BlockField& field : hints_.influential)
      if (field.bytes != 0) constants.push_back({field, field.value_in(block.data())});
    try {
      add_refinement(launch, constants);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): code for any arguments may yet serve.
    }
  }
  return refinement_for(block.data());
} catch (const Error&) {
  return nullptr;  // As with any tuning, the launch can do without.
}

void TunedVariant::add_refinement(const LaunchHeader& launch, const std::vector<KnownField>& constants) {
  auto refinement = std::make_unique<TunedVariant>(workshop_, constants);
  refinement->record(refinement->find_or_make_code(refinement->packing_for(launch, refinement->shape_)), launch);
  refinements_.add(std::move(refinement));
}

TunedVariant::Build TunedVariant::next_refinement(const LaunchHeader& launch, std::span<const std::byte> block) {
  if (!refinement_.empty() || refinements_made_ >= most_refinements || refinement_for(block.data())) return {};
  std::vector<KnownField> constants;
  for (auto [field, history] : llvm::zip_equal(hints_.influential, histories_)) {
    const bool has_lasted = history.repeats > 1 && meter_.nanoseconds - history.since > time_worth_a_build();
    if (field.bytes != 0 && (history.repeats >= launches_ || has_lasted))
      constants.push_back({field, field.value_in(block.data())});
  }
  if (constants.empty()) return {};
  ++refinements_made_;
  return [this, launch, constants = std::move(constants)] { add_refinement(launch, constants); };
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
  workshop_.record({.refinement = refinement_, .winner = shape_.load(), .shapes_tried = shapes_tried_});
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

double TunedVariant::build_nanoseconds() const {
  return std::max(least_build_nanoseconds + build_nanoseconds_per_instruction * hints_.instructions,
                  static_cast<double>(workshop_.generator.latest_build_time().count()));
}

std::int64_t TunedVariant::time_worth_a_build() const {
  const double patience = workshop_.generator.configuration().tuning_patience;
  return static_cast<std::int64_t>(patience * (is_recalled_ ? patience_after_recall : 1) * build_nanoseconds());
}

void TunedVariant::wait_before_next_try() { next_try_at_ = meter_.nanoseconds + time_worth_a_build(); }

TunedVariant* LazyVariant::find_or_load() {
  return find() || workshop.generator.is_cached(workshop.specialisation) ? &find_or_make() : nullptr;
}

TunedVariant& LazyVariant::find_or_make() {
  if (TunedVariant* found = find()) return *found;
  const BuildLock lock(workshop.mutex);
  TunedVariant* found = find();
  return found ? *found : variant_.add(workshop, std::vector<KnownField>());
}

}  // namespace heddle::compiler
