#include "compiler/tune/program.h"

namespace heddle::compiler {
namespace {

// A program with more is a library, of which little may be used.
constexpr std::size_t most_kernels_to_guess = 8;

}  // namespace

CpuProgram::CpuProgram(CodeStore& store, Jobs& jobs)
    : recalls_(store.configuration.starts_early && store.program.was_built_before()),
      guesses_(store.configuration.starts_early && !store.program.was_built_before()),
      jobs_(jobs),
      usage_(store) {
  for (std::uint32_t index = 0; index < store.program.description().kernels.size(); ++index)
    kernels_.emplace_back(KernelId(index), store, jobs, usage_,
                          [this](const LaunchHeader& launch) { expect_launches_like(launch); });
}

void CpuProgram::expect_launches() {
  if (recalls_ && !usage_.of_earlier_runs().empty()) {
    jobs_.start(Priority::first_code, [this] {
      for (const Usage& usage : usage_.of_earlier_runs()) (*this)[usage.kernel].recall();
    });
  } else if (guesses_ && kernels_.size() <= most_kernels_to_guess) {
    for (KernelCode& kernel : kernels_) kernel.start_guess();
  }
}

void CpuProgram::expect_launches(KernelId kernel) {
  if (guesses_) (*this)[kernel].start_guess();
}

// The kernels of one program are mostly launched over like ranges.
void CpuProgram::expect_launches_like(const LaunchHeader& launch) {
  for (KernelCode& kernel : kernels_) kernel.start_guess_like(launch);
}

}  // namespace heddle::compiler
