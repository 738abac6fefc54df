// The code for one specialisation of a kernel, which improves as the kernel is used.
#pragma once

#include <mutex>
#include <span>

#include "compiler/jit/generator.h"
#include "compiler/tune/published.h"
#include "compiler/tune/race.h"

namespace heddle::compiler {

// Once its code has run for about as long as compiling it again would take, a variant tries one improvement:
// a refinement, in which the influential arguments that have not been changing are constants; or else a race against
// another shape. So tuning costs at most about the time already spent, and a bounded number of builds.
class TunedVariant {
 public:
  struct Workshop {    // What all of a kernel's variants share.
    std::mutex mutex;  // Guards the generator, additions to published lists, and each variant's next steps.
    Generator generator;
    Workshop(CodeStore& store, const KernelInfo& kernel) : generator(store, kernel) {}
  };

  // With the workshop's mutex held.
  TunedVariant(Workshop& workshop, Specialisation specialisation);

  const Specialisation& specialisation() const { return specialisation_; }
  bool serves(std::span<const std::byte> block) const { return hints_.index_checks.holds(block); }
  std::int64_t most_instructions(std::span<const std::byte> block) const { return hints_.work.highest(block); }
  CpuCode code(const LaunchHeader& launch, std::span<const std::byte> block);
  bool has_code(const LaunchHeader& launch, std::span<const std::byte> block) const;

 private:
  struct Code {
    Packing packing;
    MeteredRunner runner;
    Code(Packing packing, const LoadedCode& loaded, Meter& meter) : packing(packing), runner(loaded, meter) {}
  };
  struct History {  // Of an influential field. Threads may race on it, which can only make a worse guess.
    std::atomic<std::uint64_t> value = 0;
    std::atomic<std::uint32_t> repeats = 0;
    std::atomic<std::int64_t> since = 0;  // On the meter.
  };

  TunedVariant* refinement_for(std::span<const std::byte> block) const;
  Packing packing_for(const LaunchHeader& launch, VectorShape shape) const;
  Code* find_code(const Packing& packing) const;
  MeteredRunner& runner_for(const Packing& packing);
  CpuCode plan(const LaunchHeader& launch, CpuRunner& runner,
               std::span<const std::pair<unsigned, FrameNeeds>> codes) const;
  void observe(std::span<const std::byte> block);
  void improve(const LaunchHeader& launch, std::span<const std::byte> block);
  bool refine(std::span<const std::byte> block);
  bool start_race(const LaunchHeader& launch);
  void end_race();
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
  std::size_t shapes_tried_ = 1;
  std::forward_list<Race> races_;
  std::atomic<Race*> race_ = nullptr;
  std::atomic<VectorShape> challenger_shape_;
};

}  // namespace heddle::compiler
