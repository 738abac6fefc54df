// One run of a launch on the CPU.
#pragma once

#include "commands/footprint_check.h"
#include "commands/launch.h"
#include "commands/slab_parts.h"
#include "compiler/launch_check.h"

namespace heddle::commands {

class LaunchOnCpu final : public runtime::CpuRun {
 public:
  explicit LaunchOnCpu(const Launch& launch);  // Generates its code if need be. Throws compiler::Error.

  runtime::CpuPlan plan() override;
  void run(Range parts, runtime::Core core) override;
  void finish() override;
  void learn(Duration one_core_time, bool was_weighed) override;

  void run_groups(const compiler::Groups& groups, runtime::Core core);  // In place of `run`.

 private:
  void start_bug_check();
  void allow_for_fresh_pages();
  void run_code(Range parts, runtime::Core core);

  const Launch& launch_;
  compiler::CpuCode code_;
  std::unique_ptr<compiler::LaunchCheck> bug_check_;  // If the kernel is checked, its code runs through this.
  std::optional<SlabParts> piece_;                    // Unless it runs all the groups.
  std::unique_ptr<FootprintCheck> check_;
  bool is_disturbed_ = false;  // Its time will say little about the next launch.
};

}  // namespace heddle::commands
