#include "machine/program.h"

#include <algorithm>

#include "machine/hardware.h"
#include "machine/kernel_record.h"

namespace heddle::machine {

std::optional<runtime::Duration> CostModel::expected(double items) const {
  constexpr double longest = 1e15;  // Days: far from overflow, even summed over a backlog.
  const double rate = nanoseconds_per_item_.load(std::memory_order_relaxed);
  if (rate == 0) return std::nullopt;
  return runtime::Duration(static_cast<runtime::Duration::rep>(std::min(rate * items, longest)));
}

void CostModel::observe(double items, runtime::Duration time) {
  constexpr double slowest_fall = 0.7;
  const double rate = static_cast<double>(std::max<runtime::Duration::rep>(time.count(), 1)) / std::max(items, 1.0);
  nanoseconds_per_item_.store(std::max(rate, slowest_fall * nanoseconds_per_item_.load(std::memory_order_relaxed)),
                              std::memory_order_relaxed);
}

Program::Program(std::shared_ptr<compiler::Executable> executable) : executable_(std::move(executable)) {
  records_.resize(executable_->kernels().size());
  for (auto& record : records_) record = std::make_unique<KernelRecord>(hardware().gpus.size() + 1);
}

Program::~Program() = default;

}  // namespace heddle::machine
