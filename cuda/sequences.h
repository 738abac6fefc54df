// Notices sequences of launches that repeat, and replays them as CUDA graphs. While the launches that it is given
// match the start of a sequence that it has seen, it holds them back.
#pragma once

#include <list>
#include <utility>

#include "cuda/kernels.h"

namespace heddle::cuda {

// One thread at a time calls it, and that thread's context stays as it is.
class Sequences {
 public:
  Sequences(Context& context, CUstream stream) : context_(context), stream_(stream) {}

  // Throws DriverError if this very launch is refused.
  void add(const std::shared_ptr<Code>& code, const GridLaunch& launch, std::span<std::byte> block);
  void note_replay() { is_replay_ = true; }  // The sequence, however slowly it comes, owes nothing to the program.
  // Issues all that is held back, and ends the sequence.
  void end();
  // The first failure, since the last call, of a launch that had been held back.
  std::exception_ptr take_error() { return std::exchange(error_, nullptr); }

 private:
  struct Step {
    GridLaunch launch;
    Range block;  // Among its sequence's.
  };

  struct Sequence {
    std::vector<Step> steps;
    std::vector<std::byte> blocks;
    std::vector<std::shared_ptr<Code>> codes;  // So that no other takes the address of one.
    CUgraphExec graph = nullptr;
    bool is_prefix = false;      // More launches have followed it at once, so it does not pay to stop there.
    std::uint8_t slow_runs = 0;  // In a row, in which the program took its time between launches.
  };

  using Known = std::list<Sequence>;

  void issue_held();
  void replay(Known::iterator sequence);
  CUgraphExec instantiate(Sequence& sequence);
  void remember();
  void begin_anew();

  Context& context_;
  CUstream stream_;
  Known known_;  // The latest used first.
  Sequence current_;
  std::size_t issued_ = 0;  // Of its steps.
  Clock::time_point began_;
  bool is_replay_ = false;
  std::vector<Known::iterator> matches_;  // Those that begin with it.
  Sequence* just_replayed_ = nullptr;
  std::exception_ptr error_;
};

}  // namespace heddle::cuda
