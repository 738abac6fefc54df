// A compiled program, with what the workers have loaded and learned of its kernels.
#pragma once

#include <memory>
#include <vector>

#include "compiler/compiler.h"
#include "mpi/hosts.h"
#include "support/ref.h"

namespace heddle::machine {

struct KernelRecord;

// Make one for each Executable, and use it for all launches. They keep it alive.
class Program final : public RefCounted {
 public:
  explicit Program(std::shared_ptr<compiler::Executable> executable);

  // Its kernels can run on other hosts too.
  Program(std::shared_ptr<compiler::Executable> executable, const compiler::Unit& unit,
          compiler::SubGroupSize sub_groups);

  // Throws runtime::Declined if the device cannot run it.
  std::unique_ptr<runtime::DeviceKernel> load_on(runtime::Accelerator& device, compiler::KernelId kernel,
                                                 compiler::PtxVariant variant) const;

  compiler::Executable& executable() const { return *executable_; }
  KernelRecord& record(compiler::KernelId kernel) const { return *records_[kernel.index()]; }

 private:
  ~Program() override;

  std::shared_ptr<compiler::Executable> executable_;
  std::shared_ptr<const mpi::PortableProgram> portable_;  // Null if there are no other hosts.
  std::vector<std::unique_ptr<KernelRecord>> records_;
};

}  // namespace heddle::machine
