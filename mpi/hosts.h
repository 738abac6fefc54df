// The other hosts of a run, as the program's process sees them. That process has no MPI in it: see docs/cluster.md.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "compiler/compiler.h"
#include "runtime/accelerator.h"

namespace heddle::mpi {

// All that a host needs to compile a program for its own processors.
struct PortableProgram {
  compiler::Unit unit;
  compiler::SubGroupSize sub_groups;
};

// Another host's CPU, or one of its GPUs.
struct NodeDescription {
  std::string name;  // "b/cpu", "b/cuda0".
  std::string model;
  runtime::Remote remote;
  std::uint32_t compute_units = 0;
  std::uint32_t clock_mhz = 0;
  std::uint64_t memory_bytes = 0;  // That buffers may take.
};

class RemoteNode : public runtime::Accelerator {
 public:
  // In place of `load`. The kernel's parameters are a launch block. Throws Declined if the node cannot run it.
  virtual std::unique_ptr<runtime::DeviceKernel> compile(const std::shared_ptr<const PortableProgram>& program,
                                                         compiler::KernelId kernel, compiler::PtxVariant variant) = 0;
};

// Never destroyed.
class Hosts {
 public:
  virtual const std::vector<NodeDescription>& nodes() const = 0;
  virtual std::unique_ptr<RemoteNode> open(std::size_t node) = 0;

 protected:
  ~Hosts() = default;
};

}  // namespace heddle::mpi

// The way in to libheddle-cluster.so. `run` is the name that `heddle run` gave. Throws std::exception.
extern "C" [[gnu::visibility("default")]] heddle::mpi::Hosts* heddle_join_hosts(const char* run);
