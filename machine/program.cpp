#include "machine/program.h"

#include "machine/hardware.h"
#include "machine/kernel_record.h"
#include "machine/machine.h"

namespace heddle::machine {

namespace {

std::atomic<std::uint64_t> kernels_made = 0;

}  // namespace

KernelRecord::KernelRecord(std::string_view timings_key)
    : serial(kernels_made++), timings(machine::timings(timings_key)), nodes(hardware().nodes()) {}

Program::Program(std::shared_ptr<compiler::Executable> executable) : executable_(std::move(executable)) {
  const std::string digest = executable_->digest();
  for (const compiler::KernelInfo& kernel : executable_->kernels())
    records_.push_back(std::make_unique<KernelRecord>(digest + " " + kernel.name));
}

Program::Program(std::shared_ptr<compiler::Executable> executable, const compiler::Unit& unit,
                 compiler::SubGroupSize sub_groups)
    : Program(std::move(executable)) {
  if (!hardware().remote_nodes.empty()) portable_ = std::make_shared<mpi::PortableProgram>(unit, sub_groups);
}

Program::~Program() = default;

std::unique_ptr<runtime::DeviceKernel> Program::load_on(runtime::Accelerator& device, compiler::KernelId kernel,
                                                        compiler::PtxVariant variant) const {
  if (device.remote()) {
    if (!portable_) throw runtime::Declined("the program was not made to travel");
    return static_cast<mpi::RemoteNode&>(device).compile(portable_, kernel, variant);
  }
  const compiler::PtxCode* ptx = executable_->ptx(kernel, variant);
  if (!ptx) throw runtime::Declined("the kernel uses something that a GPU cannot do");
  return device.load(ptx->text, ptx->entry);
}

}  // namespace heddle::machine
