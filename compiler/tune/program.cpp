#include "compiler/tune/program.h"

namespace heddle::compiler {
namespace {

// A program with more is a library, of which little may be used.
constexpr std::size_t most_kernels_to_guess = 8;

}  // namespace

CpuProgram::CpuProgram(CodeStore& store, Jobs& jobs) : configuration_(store.configuration), jobs_(jobs), usage_(store) {
  for (std::uint32_t index = 0; index < store.program.description().kernels.size(); ++index)
    kernels_.emplace_back(KernelId(index), store, jobs, usage_);
}

void CpuProgram::expect_launches() {
  if (!configuration_.starts_early) return;
  if (!usage_.of_earlier_runs().empty()) {
    jobs_.start(Priority::first_code, [this] {
      for (const Usage& usage : usage_.of_earlier_runs()) (*this)[usage.kernel].recall();
    });
  } else if (kernels_.size() <= most_kernels_to_guess) {
    for (KernelCode& kernel : kernels_) kernel.start_guess();
  }
}

void CpuProgram::expect_launches(KernelId kernel) {
  if (configuration_.starts_early) (*this)[kernel].start_guess();
}

}  // namespace heddle::compiler
