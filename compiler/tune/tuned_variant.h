// The code for one specialisation of a kernel, which improves as the kernel is used.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "compiler/jit/generator.h"
#include "compiler/service/fork.h"
#include "compiler/service/service.h"
#include "compiler/tune/published.h"
#include "compiler/tune/race.h"
#include "compiler/tune/usage.h"

namespace heddle::compiler {

inline constexpr double nanoseconds_per_instruction = 0.05;  // Of one work-item, in a pack.
// A higher bound on a work-item's instructions mostly means that a loop's length depends on data.
inline constexpr std::int64_t longest_credible_work = std::int64_t{1} << 28;

// Frames grow with the lanes and the rows. Code that needs more than this serves only later launches.
std::uint64_t with_room_for_other_code(std::uint64_t frame_bytes);

// Once its code has run for about as long as compiling it again would take, a variant tries one improvement:
// a refinement, in which the influential arguments that have not been changing are constants; or else a race against
// another vector shape. So tuning costs at most about the time already spent, and a bounded number of builds. Those are
// made in the background, one at a time, while launches go on with the code that there is.
class TunedVariant {
 public:
  struct Workshop {  // What a variant and its refinements share.
    Workshop(CodeStore& store, KernelId kernel, Specialisation specialisation, Jobs& jobs, UsageRecord& usage);
    void record(Usage use) const;  // It fills in the kernel and the specialisation.

    const KernelId kernel;
    const Specialisation specialisation;
    std::mutex mutex;  // Guards the generator, and additions to published lists.
    Generator generator;
    Jobs& jobs;
    UsageRecord& usage;
  };

  // With the workshop's mutex held.
  TunedVariant(Workshop& workshop, std::vector<KnownField> refinement);

  const Specialisation& specialisation() const { return specialisation_; }
  const TuningHints& hints() const { return hints_; }
  double build_nanoseconds() const;  // That making some code is expected to take.
  bool serves(std::span<const std::byte> block) const { return hints_.index_checks.holds(block); }
  std::int64_t most_instructions(std::span<const std::byte> block) const { return hints_.work.highest(block); }
  // It waits for a build only if has_code says no.
  CpuCode code(const LaunchHeader& launch, std::span<const std::byte> block);
  bool has_code(const LaunchHeader& launch, std::span<const std::byte> block) const;
  // The best that there is now. It makes and tunes nothing.
  std::optional<CpuCode> present_code(const LaunchHeader& launch, std::span<const std::byte> block) const;
  void make_code(const LaunchHeader& launch);

  // General code serves every launch of the specialisation, whatever its sizes.
  const Packing& general_packing() const { return general_packing_; }
  std::optional<CpuCode> general_code(const LaunchHeader& launch) const;
  void make_general_code();
  bool load_general_code();  // Returns false if the cache lacks it.

  // Before the first launch, takes up what an earlier run learned. Returns false if the cache lacks some of the code.
  bool recall(const Usage& usage);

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
    std::atomic<bool> is_recorded = false;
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
  Code* find_or_load_code(const Packing& packing);  // Likewise.
  void start_best_code(const LaunchHeader& launch);
  Packing choose_general_packing() const;
  bool take_up(const Usage& usage);
  void record(Code& code, const LaunchHeader& launch) const;

  Choice alone(const LaunchHeader& launch, Code& code) const;
  Choice with_challenger(const LaunchHeader& launch, Code& code) const;
  Choice until_built(const LaunchHeader& launch, Code& code, const TunedVariant& builder) const;
  CpuCode plan(const LaunchHeader& launch, const Choice& choice) const;

  void observe(std::span<const std::byte> block);
  void improve(const LaunchHeader& launch, std::span<const std::byte> block);
  TunedVariant* refine_at_once(const LaunchHeader& launch, std::span<const std::byte> block);
  void add_refinement(const LaunchHeader& launch, const std::vector<KnownField>& constants);  // With the mutex held.
  // These need the claim, and start_build passes it on.
  Build next_refinement(const LaunchHeader& launch, std::span<const std::byte> block);
  Build next_race(const LaunchHeader& launch, Code& champion);
  void end_race();
  void start_build(Build build);

  std::int64_t time_worth_a_build() const;
  void wait_before_next_try();

  Workshop& workshop_;

  const std::vector<KnownField> refinement_;
  const Specialisation specialisation_;  // The workshop's, with those constants.
  const TuningHints hints_;
  const Packing general_packing_;
  std::atomic<VectorShape> shape_;
  Published<Code> codes_;
  Published<std::unique_ptr<TunedVariant>> refinements_;

  Meter meter_;
  std::atomic<bool> is_recalled_ = false;
  std::atomic<std::int64_t> next_try_at_ = 0;  // On the meter.
  std::atomic<std::uint32_t> launches_ = 0;
  std::array<History, std::tuple_size_v<decltype(TuningHints::influential)>> histories_;

  Claim claim_;              // To take the next step. Its holder alone changes what follows.
  bool has_failed_ = false;  // Then no build is made that a launch can do without.
  std::size_t shapes_tried_ = 1;
  std::size_t refinements_made_ = 0;  // Those that were recalled may be of no use to this run.
  std::forward_list<Race> races_;
  std::atomic<Race*> race_ = nullptr;
  std::atomic<VectorShape> challenger_shape_;  // Between races, the same as shape_.
};

// A variant that is prepared when it is first needed. For any number of threads.
class LazyVariant {
 public:
  LazyVariant(CodeStore& store, KernelId kernel, Specialisation specialisation, Jobs& jobs, UsageRecord& usage)
      : workshop(store, kernel, std::move(specialisation), jobs, usage) {}

  TunedVariant* find() const {
    return variant_.find([](const TunedVariant&) { return true; });
  }
  TunedVariant* find_or_load();  // Null if the cache lacks it.
  TunedVariant& find_or_make();

  TunedVariant::Workshop workshop;

 private:
  Published<TunedVariant> variant_;
};

}  // namespace heddle::compiler
