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

KernelRecord::KernelRecord() : nodes(hardware().gpus.size() + 1) {
  const std::vector<cuda::GpuDescription>& gpus = hardware().gpus;
  nodes[0].cost = std::make_shared<CostModel>();
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const auto first_alike = std::ranges::find(gpus, gpus[gpu].name, &cuda::GpuDescription::name);
    const auto& shared = nodes[static_cast<std::size_t>(first_alike - gpus.begin()) + 1].cost;
    nodes[gpu + 1].cost = shared ? shared : std::make_shared<CostModel>();
  }
}

Program::Program(std::shared_ptr<compiler::Executable> executable) : executable_(std::move(executable)) {
  records_.resize(executable_->kernels().size());
  for (auto& record : records_) record = std::make_unique<KernelRecord>();
}

Program::~Program() = default;

}  // namespace heddle::machine
