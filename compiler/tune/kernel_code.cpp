#include "compiler/tune/kernel_code.h"

#include <algorithm>

#include "compiler/ir/large_stack.h"
#include "compiler/kernel/formats.h"
#include "compiler/tune/choose_variant.h"

namespace heddle::compiler {
namespace {

// After so many variants, a kernel's further launches share code that serves any local size, and then any format.
constexpr std::size_t most_variants_for_sizes = 6;
constexpr std::size_t most_variants_for_formats = 16;
constexpr std::size_t most_slots = 64;  // With those that have only a substitute.

// A larger launch would soon earn code of its own, so general code is not made for its sake: at a kernel's first local
// size, and once a second has shown that more may come.
constexpr std::uint64_t most_items_at_first_size = 1 << 12;
constexpr std::uint64_t most_items_at_later_sizes = 1 << 16;

constexpr std::uint32_t most_instructions_to_guess = 20'000;
// The processor time that the process may yet spend on guesses. A kernel that is then launched earns back double.
std::atomic<std::int64_t> guessing_nanoseconds = 1'000'000'000;

bool has_images(const KernelInfo& kernel) {
  return std::ranges::count(kernel.arguments, ArgumentKind::image, &ArgumentInfo::kind) != 0;
}

bool has_many_sizes(const KernelInfo& kernel) { return kernel.sees_groups && !kernel.required_local_size; }

// That of the code which can substitute for it.
Specialisation generalised(const KernelInfo& kernel, Specialisation specialisation) {
  if (!has_many_sizes(kernel)) return specialisation;
  specialisation.local_size.reset();
  specialisation.groups_at_once = 1;
  specialisation.by_group = true;
  specialisation.has_flat_groups = false;
  specialisation.is_brief = true;
  specialisation.lane_dimension = kernel.lane_dimension;
  return specialisation;
}

}  // namespace

KernelCode::KernelCode(KernelId id, CodeStore& store, Jobs& jobs, UsageRecord& usage, BeforeBuild before_build)
    : id_(id),
      info_(store.program.description().kernels[id.index()]),
      store_(store),
      jobs_(jobs),
      usage_(usage),
      before_build_(std::move(before_build)) {}

CpuCode KernelCode::code(std::span<const std::byte> block) {
  const LaunchHeader launch = header_of(block.data());
  const Specialisation specialisation = specialisation_for(block);
  const Slot* slot = slot_with_code(specialisation, block);
  TunedVariant* variant = slot && slot->is_admitted ? slot->variant.find() : nullptr;
  if (!variant) {
    note_launch();
    recall();
    if (const std::optional<CpuCode> code = substitute(specialisation, block)) return *code;
    before_build_(launch);
    variant = &own_variant(specialisation, block);
  }
  CpuCode code = variant->code(launch, block);
  code.most_instructions = static_cast<double>(variant->most_instructions(block));
  return code;
}

bool KernelCode::has_code(std::span<const std::byte> block) const {
  const Specialisation specialisation = specialisation_for(block);
  return slot_with_code(specialisation, block) || general_for(specialisation, block);
}

Specialisation KernelCode::specialisation_for(std::span<const std::byte> block) const {
  Specialisation specialisation = specialise(info_, header_of(block.data()));
  specialisation.formats = formats_in(info_, block);
  const auto is_past = [&](std::size_t limit) {
    if (admitted_ < limit && slots_.size() < most_slots) return false;
    const Slot* slot = find(specialisation);
    return !slot || !slot->is_admitted;
  };
  if (specialisation.local_size && is_past(most_variants_for_sizes)) {
    specialisation.local_size.reset();
    specialisation.groups_at_once = 1;
    specialisation.by_group = true;
  }
  if (!specialisation.formats.empty() && is_past(most_variants_for_formats)) specialisation.formats.clear();
  return specialisation;
}

KernelCode::Slot* KernelCode::find(const Specialisation& specialisation) const {
  return slots_.find([&](const Slot& slot) { return slot.variant.workshop.specialisation == specialisation; });
}

KernelCode::Slot& KernelCode::find_or_add(const Specialisation& specialisation) {
  if (Slot* found = find(specialisation)) return *found;
  const BuildLock lock(slots_mutex_);
  Slot* found = find(specialisation);
  return found ? *found : slots_.add(*this, specialisation);
}

KernelCode::Slot* KernelCode::slot_with_code(Specialisation specialisation, std::span<const std::byte> block) const {
  Slot* slot = find(specialisation);
  const TunedVariant* variant = slot ? slot->variant.find() : nullptr;
  if (variant && !variant->serves(block)) {
    specialisation.indices_wrap = true;
    return slot_with_code(specialisation, block);
  }
  return variant && variant->has_code(header_of(block.data()), block) ? slot : nullptr;
}

TunedVariant& KernelCode::admit(Slot& slot) {
  if (!slot.is_admitted.exchange(true)) ++admitted_;
  return slot.variant.find_or_make();
}

TunedVariant& KernelCode::own_variant(Specialisation specialisation, std::span<const std::byte> block) {
  if (TunedVariant& variant = admit(find_or_add(specialisation)); variant.serves(block)) return variant;
  specialisation.indices_wrap = true;
  return admit(find_or_add(specialisation));
}

bool KernelCode::needs_own_code(const Specialisation& own) const {
  const Slot* slot = find(own);
  return slot && (slot->is_admitted || slot->was_used_before ||
                  slot->substitute.find([](const Substitute& substitute) { return substitute.is_used_up(); }));
}

// If its general code is there, and should serve the launch.
const TunedVariant* KernelCode::general_for(const Specialisation& own, std::span<const std::byte> block) const {
  const Slot* slot = find(generalised(info_, own));
  const TunedVariant* general = slot ? slot->variant.find() : nullptr;
  if (!general || !general->general_code(header_of(block.data())) || needs_own_code(own) ||
      !Substitute::suits(*general, own, block))
    return nullptr;
  if (!general->hints().may_need_lock_step) return general;
  const Slot* own_slot = find(own);
  const TunedVariant* variant = own_slot ? own_slot->variant.find() : nullptr;
  return variant && !variant->hints().packs_sub_groups ? general : nullptr;
}

void KernelCode::get_general_code(const Specialisation& own, std::span<const std::byte> block) {
  if (!has_many_sizes(info_) || needs_own_code(own)) return;
  const Slot* other = slots_.find([&](const Slot& slot) {
    return (slot.is_admitted || slot.substitute.size() != 0) &&
           slot.variant.workshop.specialisation.local_size != own.local_size;
  });
  const TunedVariant* known = other ? other->variant.find() : nullptr;
  if (known && (!known->hints().rounds_alike || known->hints().packs_sub_groups)) return;
  const bool is_worth_making =
      volume(header_of(block.data()).global_size) <= (other ? most_items_at_later_sizes : most_items_at_first_size);
  LazyVariant& general = find_or_add(generalised(info_, own)).variant;
  TunedVariant* variant = is_worth_making ? &general.find_or_make() : general.find_or_load();
  if (!variant || !Substitute::suits(*variant, own, block)) return;
  if (variant->hints().may_need_lock_step && find_or_add(own).variant.find_or_make().hints().packs_sub_groups) return;
  if (!variant->load_general_code() && is_worth_making) variant->make_general_code();
}

std::optional<CpuCode> KernelCode::substitute(const Specialisation& own, std::span<const std::byte> block) {
  if (!store_.configuration.starts_early || slot_with_code(own, block)) return std::nullopt;
  const TunedVariant* general = general_for(own, block);
  if (!general) {
    get_general_code(own, block);
    general = general_for(own, block);
  }
  if (!general) return std::nullopt;
  Slot& slot = find_or_add(own);
  if (slot.substitute.size() == 0) {
    const BuildLock lock(slots_mutex_);
    if (slot.substitute.size() == 0)
      slot.substitute.add(*general, slot.variant, [this, own](std::span<const std::byte> earned) {
        own_variant(own, earned).make_code(header_of(earned.data()));
      });
  }
  return slot.substitute.find([](const Substitute&) { return true; })->code(block);
}

void KernelCode::recall() {
  if (has_recalled_) return;
  const BuildLock lock(recall_mutex_);
  if (has_recalled_) return;
  try {
    for (const Usage& usage : usage_.of_earlier_runs())
      if (usage.kernel == id_) recall(usage);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a launch that needs that code will meet the error.
  }
  has_recalled_ = true;
}

void KernelCode::recall(const Usage& usage) {
  Slot& slot = find_or_add(usage.specialisation);
  slot.was_used_before = true;
  TunedVariant* variant = slot.variant.find_or_load();
  if ((variant && variant->recall(usage)) || !usage.refinement.empty()) return;
  jobs_.start(Priority::next_code, [&slot, &usage] {
    for (const LaunchHeader& launch : usage.launches) slot.variant.find_or_make().make_code(launch);
  });
}

void KernelCode::start_guess() {
  if (has_images(info_) || info_.has_assembly || has_started_guess_.exchange(true)) return;
  const LaunchHeader launch = typical_launch(info_);
  const Specialisation specialisation = specialise(info_, launch);
  if (!has_many_sizes(info_)) {
    start_guess(Priority::guess, specialisation, [launch](TunedVariant& variant) {
      // A long first launch would have code made for its own arguments, and should not wait for this.
      if (variant.hints().loops == Loops::none || variant.hints().influential.front().bytes == 0)
        variant.make_code(launch);
    });
  }
  start_guess(Priority::idle, generalised(info_, specialisation), [](TunedVariant& variant) {
    if (!variant.specialisation().is_brief || (variant.hints().rounds_alike && !variant.hints().packs_sub_groups))
      variant.make_general_code();
  });
}

void KernelCode::start_guess_like(const LaunchHeader& launch) {
  if (!has_started_guess_ || has_had_launch_ || has_started_guess_like_.exchange(true)) return;
  if (info_.required_local_size.value_or(launch.local_size) != launch.local_size) return;
  start_guess(Priority::next_code, specialise(info_, launch),
              [launch](TunedVariant& variant) { variant.make_code(launch); });
}

void KernelCode::start_guess(Priority priority, Specialisation specialisation,
                             std::function<void(TunedVariant&)> make) {
  if (priority != Priority::idle && service_threads() == 1) return;  // It would only hold up the program.
  jobs_.start(priority, [this, specialisation = std::move(specialisation), make = std::move(make)] {
    if (has_had_launch_ || guessing_nanoseconds <= 0) return;
    const auto start = processor_time(pthread_self());
    TunedVariant& variant = find_or_add(specialisation).variant.find_or_make();
    if (!has_had_launch_ && variant.hints().instructions <= most_instructions_to_guess) make(variant);
    if (has_had_launch_) return;
    const std::int64_t spent = (processor_time(pthread_self()) - start).count();
    guess_nanoseconds_ += spent;
    guessing_nanoseconds -= spent;
  });
}

void KernelCode::note_launch() {
  has_had_launch_ = true;
  if (guess_nanoseconds_ != 0) guessing_nanoseconds += 2 * guess_nanoseconds_.exchange(0);
}

}  // namespace heddle::compiler
