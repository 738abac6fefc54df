// Runs a kernel's code, timing it while there is something to learn.
//
// No cost model can choose between vector shapes: a gather takes several times longer on some processors than on
// others.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "compiler/compiler.h"
#include "compiler/jit/generator.h"

namespace heddle::compiler {

// The time during which any core has been in some code. It is not summed over cores, since a build may hold them up.
struct Meter {
  using Clock = std::chrono::steady_clock;

  void add(Clock::time_point start, Clock::time_point end);

  std::atomic<bool> is_on = true;
  std::atomic<std::int64_t> nanoseconds = 0;
  std::atomic<Clock::time_point> counted_until;
};

class MeteredRunner final : public CpuRunner {
 public:
  MeteredRunner(const LoadedCode& code, Meter& meter) : code(code), meter_(meter) {}
  void run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
           std::uint64_t part_items) override;

  const LoadedCode code;

 private:
  Meter& meter_;
};

// Gives half of each run of parts to each of two codes. Comparing them within a launch cancels out its arguments and
// data, and counting wins rather than adding times shrugs off a thread that is preempted.
class Race final : public CpuRunner {
 public:
  Race(MeteredRunner& champion, MeteredRunner& challenger) : champion(champion), challenger(challenger) {}
  void run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
           std::uint64_t part_items) override;

  // Nothing until it is decided.
  std::optional<bool> challenger_has_won() const;

  MeteredRunner& champion;
  MeteredRunner& challenger;

 private:
  std::atomic<unsigned> calls_ = 0;
  std::atomic<double> slowest_pace_ = 0;  // Of late.
  std::atomic<int> challenger_lead_ = 0;
};

}  // namespace heddle::compiler
