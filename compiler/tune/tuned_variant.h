// The code for one specialisation of a kernel, which improves as the kernel is used.
#pragma once

#include <functional>
#include <mutex>
#include <span>

#include "compiler/jit/generator.h"
#include "compiler/service/fork.h"
#include "compiler/service/service.h"
#include "compiler/tune/published.h"
#include "compiler/tune/race.h"

namespace heddle::compiler {

// Once its code has run for about as long as compiling it again would take, a variant tries one improvement:
// a refinement, in which the influential arguments that have not been changing are constants; or else a race against
// another vector shape. So tuning costs at most about the time already spent, and a bounded number of builds. Those are
// made in the background, one at a time, while launches go on with the code that there is.
class TunedVariant {
 public:
  struct Workshop {    // What all of a kernel's variants share.
    std::mutex mutex;  // Guards the generator, and additions to published lists.
    Generator generator;
    Jobs& jobs;
    Workshop(CodeStore& store, const KernelInfo& kernel, Jobs& jobs) : generator(store, kernel), jobs(jobs) {}
  };

  // With the workshop's mutex held.
  TunedVariant(Workshop& workshop, Specialisation specialisation);

  const Specialisation& specialisation() const { return specialisation_; }
  bool serves(std::span<const std::byte> block) const { return hints_.index_checks.holds(block); }
  std::int64_t most_instructions(std::span<const std::byte> block) const { return hints_.work.highest(block); }
  // It waits for a build only if has_code says no.
  CpuCode code(const LaunchHeader& launch, std::span<const std::byte> block);
  bool has_code(const LaunchHeader& launch, std::span<const std::byte> block) const;

 private:
  using Build = std::function<void()>;  // It runs with the workshop's mutex held.

  // As a runner, it serves the launches that are enqueued during a build, of which there may be thousands: it hands
  // their parts to the new code as soon as that is there.
  struct Code final : CpuRunner {
    Code(TunedVariant& variant, Packing packing, const LoadedCode& loaded)
        : variant(variant), packing(packing), runner(loaded, variant.meter_) {}
    void run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
             std::uint64_t part_items) override;

    TunedVariant& variant;
    const Packing packing;
    MeteredRunner runner;
  };
  struct Choice {  // A runner, and what it needs of a launch's plan.
    CpuRunner* runner;
    unsigned part_items;
    std::uint64_t frame_bytes;
  };
  struct History {  // Of an influential field. Threads may race on it, which can only make a worse guess.
    std::atomic<std::uint64_t> value = 0;
    std::atomic<std::uint32_t> repeats = 0;
    std::atomic<std::int64_t> since = 0;  // On the meter.
  };

  TunedVariant* refinement_for(const std::byte* block) const;
  Packing packing_for(const LaunchHeader& launch, VectorShape shape) const;
  Code* find_code(const Packing& packing) const;
  Code* best_code(const LaunchHeader& launch) const { return find_code(packing_for(launch, shape_)); }
  Code* any_code(const LaunchHeader& launch) const;
  Code& find_or_make_code(const Packing& packing);  // With the workshop's mutex held.
  void start_best_code(const LaunchHeader& launch);

  Choice alone(const LaunchHeader& launch, Code& code) const;
  Choice with_challenger(const LaunchHeader& launch, Code& code) const;
  Choice until_built(const LaunchHeader& launch, Code& code, const TunedVariant& builder) const;
  CpuCode plan(const LaunchHeader& launch, const Choice& choice) const;

  void observe(std::span<const std::byte> block);
  void improve(const LaunchHeader& launch, std::span<const std::byte> block);
  // These need the claim, and start_build passes it on.
  Build next_refinement(const LaunchHeader& launch, std::span<const std::byte> block);
  Build next_race(const LaunchHeader& launch, Code& champion);
  void end_race();
  void start_build(Build build);

  std::int64_t time_worth_a_build() const;
  void wait_before_next_try();

  Workshop& workshop_;

  const Specialisation specialisation_;
  const TuningHints hints_;
  std::atomic<VectorShape> shape_;
  Published<Code> codes_;
  Published<std::unique_ptr<TunedVariant>> refinements_;

  Meter meter_;
  std::atomic<std::int64_t> next_try_at_ = 0;  // On the meter.
  std::atomic<std::uint32_t> launches_ = 0;
  std::array<History, std::tuple_size_v<decltype(TuningHints::influential)>> histories_;

  Claim claim_;              // To take the next step. Its holder alone changes what follows.
  bool has_failed_ = false;  // Then no build is made that a launch can do without.
  std::size_t shapes_tried_ = 1;
  std::forward_list<Race> races_;
  std::atomic<Race*> race_ = nullptr;
  std::atomic<VectorShape> challenger_shape_;  // Between races, the same as shape_.
};

}  // namespace heddle::compiler
