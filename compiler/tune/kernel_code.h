// A kernel's CPU code: its variants, and which of them a launch gets.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <span>

#include "compiler/tune/substitute.h"
#include "compiler/tune/tuned_variant.h"

namespace heddle::compiler {

// Different threads can generate different variants at once. Its functions throw Error.
class KernelCode {
 public:
  using BeforeBuild = std::function<void(const LaunchHeader&)>;

  // `store`, `jobs` and `usage` outlive this object. `before_build` hears of each launch that has to wait for code.
  KernelCode(KernelId id, CodeStore& store, Jobs& jobs, UsageRecord& usage, BeforeBuild before_build);

  // As those of Executable.
  CpuCode code(std::span<const std::byte> block);
  bool has_code(std::span<const std::byte> block) const;

  // Loads the code that earlier runs used, once. What the cache lacks of it is made in the background.
  void recall();
  // Queues the making of the code that a first launch is likeliest to take, once.
  void start_guess();
  // If start_guess has been called and no launch has come, queues the making of the code for one like this, once.
  void start_guess_like(const LaunchHeader& launch);

 private:
  struct Slot {
    Slot(KernelCode& kernel, const Specialisation& specialisation)
        : variant(kernel.store_, kernel.id_, specialisation, kernel.jobs_, kernel.usage_) {}

    LazyVariant variant;
    std::atomic<bool> is_admitted = false;  // A launch of this run has been given its code, so it counts to the limits.
    std::atomic<bool> was_used_before = false;  // By an earlier run.
    Published<Substitute> substitute;           // At most one.
  };

  Specialisation specialisation_for(std::span<const std::byte> block) const;
  Slot* find(const Specialisation& specialisation) const;
  Slot& find_or_add(const Specialisation& specialisation);

  Slot* slot_with_code(Specialisation specialisation, std::span<const std::byte> block) const;
  TunedVariant& admit(Slot& slot);
  TunedVariant& own_variant(Specialisation specialisation, std::span<const std::byte> block);

  bool needs_own_code(const Specialisation& own) const;
  const TunedVariant* general_for(const Specialisation& own, std::span<const std::byte> block) const;
  void get_general_code(const Specialisation& own, std::span<const std::byte> block);
  std::optional<CpuCode> substitute(const Specialisation& own, std::span<const std::byte> block);

  void recall(const Usage& usage);
  void start_guess(Priority priority, Specialisation specialisation, std::function<void(TunedVariant&)> make);
  void note_launch();

  const KernelId id_;
  const KernelInfo& info_;
  CodeStore& store_;
  Jobs& jobs_;
  UsageRecord& usage_;
  const BeforeBuild before_build_;

  std::mutex slots_mutex_;  // Guards additions to slots_, and to their substitutes.
  Published<Slot> slots_;
  std::atomic<std::size_t> admitted_ = 0;

  std::mutex recall_mutex_;  // Held until has_recalled_.
  std::atomic<bool> has_recalled_ = false;

  std::atomic<bool> has_started_guess_ = false;
  std::atomic<bool> has_started_guess_like_ = false;
  std::atomic<bool> has_had_launch_ = false;
  std::atomic<std::int64_t> guess_nanoseconds_ = 0;  // That no launch has repaid.
};

}  // namespace heddle::compiler
