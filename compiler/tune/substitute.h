// Runs brief launches with a kernel's general code, until they have earned code of their own.
//
// Code is quickest when it knows the local size, but a launch of a few work-items cannot repay that. General code never
// stands in for a kernel that packs sub-groups, runs in lock step, or may round differently in other code.
#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "compiler/tune/tuned_variant.h"

namespace heddle::compiler {

// For the launches of one specialisation. Together they may be expected to take a small share of a build's time on the
// general code, and after that they wait for their own. One that turns out long changes to that partway through.
class Substitute final : public CpuRunner {
 public:
  using MakeOwnCode = std::function<void(std::span<const std::byte> block)>;

  // Whether a first such launch would lose less on the general code than by waiting for its own. That code need not be
  // made yet.
  static bool suits(const TunedVariant& general, const Specialisation& own, std::span<const std::byte> block);

  // `general` has its general code, and `make_own_code` is called in the background.
  Substitute(const TunedVariant& general, LazyVariant& own, MakeOwnCode make_own_code)
      : general_(general), own_(own), make_own_code_(std::move(make_own_code)) {}

  bool is_used_up() const;
  CpuCode code(std::span<const std::byte> block);
  void run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
           std::uint64_t part_items) override;

 private:
  CpuCode plan(const LaunchHeader& launch);
  CpuRunner* own_runner(const LaunchHeader& launch, std::span<const std::byte> block);
  void start_own_code(const LaunchHeader& launch, std::span<const std::byte> block);

  const TunedVariant& general_;
  LazyVariant& own_;
  const MakeOwnCode make_own_code_;
  std::atomic<std::int64_t> expected_nanoseconds_ = 0;  // Of the launches that it has been given.
  Meter meter_;
  Claim claim_;  // To make the launches' own code. It is kept if that fails.
};

}  // namespace heddle::compiler
