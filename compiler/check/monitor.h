// The host's half of a checked kernel: it runs the code under a Watcher, and prints each bug once.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "compiler/launch_check.h"

namespace heddle::compiler::checking {

// The address of one of the functions in calls.h.
std::optional<std::uintptr_t> monitor_address(std::string_view name);

// Checked code can run only through this. For any number of threads.
class Monitor {
 public:
  // The same code, whose runner is a CheckedRunner. Valid while this object lives.
  CpuCode watch(const KernelInfo& kernel, CpuCode code);

 private:
  class Launch;

  class Runner final : public CheckedRunner {
   public:
    Runner(Monitor& monitor, const KernelInfo& kernel, const CpuCode& code)
        : monitor_(monitor), kernel_(kernel), code_(code) {}
    void run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
             std::uint64_t part_items) override;
    std::unique_ptr<LaunchCheck> start(std::span<const std::size_t> read_only) override;

   private:
    Monitor& monitor_;
    const KernelInfo& kernel_;
    CpuCode code_;
  };

  std::mutex mutex_;                                              // Guards the other two.
  std::map<std::pair<CpuRunner*, std::size_t>, Runner> runners_;  // By the code and its scratch bytes.
  std::set<std::string> printed_;                                 // By Report::key.
};

}  // namespace heddle::compiler::checking
