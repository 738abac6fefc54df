#include "machine/program.h"

#include "machine/hardware.h"
#include "machine/kernel_record.h"
#include "machine/machine.h"

namespace heddle::machine {

namespace {

std::atomic<std::uint64_t> kernels_made = 0;

}  // namespace

KernelRecord::KernelRecord(std::string_view timings_key)
    : serial(kernels_made++), timings(machine::timings(timings_key)), nodes(hardware().gpus.size() + 1) {}

Program::Program(std::shared_ptr<compiler::Executable> executable) : executable_(std::move(executable)) {
  const std::string digest = executable_->digest();
  for (const compiler::KernelInfo& kernel : executable_->kernels())
    records_.push_back(std::make_unique<KernelRecord>(digest + " " + kernel.name));
}

Program::~Program() = default;

}  // namespace heddle::machine
