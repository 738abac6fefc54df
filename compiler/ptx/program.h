// A program's PTX: the variants of each kernel, made or taken from the cache when they are first asked for.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "compiler/kernel/interval_program.h"
#include "compiler/kernel/known_field.h"
#include "compiler/kernel/linked_program.h"
#include "compiler/service/fork.h"
#include "compiler/service/service.h"

namespace heddle::compiler {

// For any number of threads.
class PtxProgram {
 public:
  struct Ptx {
    PtxCode code;
    IntervalProgram index_checks;
    std::vector<KnownField> formats;  // That it takes for granted.
  };

  // `program` and `jobs` outlive this object.
  PtxProgram(const LinkedProgram& program, Jobs& jobs, const Configuration& configuration);

  // Nothing if the kernel uses something that a GPU cannot do. Throws Error. The plain variant is made for the
  // formats in the first `block` that it is asked for with.
  const std::optional<Ptx>& of(KernelId kernel, PtxVariant variant, std::span<const std::byte> block = {});
  // As Executable::start_ptx.
  void start(KernelId kernel, PtxVariant variant, std::span<const std::byte> block);

 private:
  struct Lazy {
    std::mutex mutex;  // Guards `made` until it is known.
    std::atomic<bool> is_known = false;
    std::optional<Ptx> made;
    Claim queued;  // Its job never releases it, so PTX that fails is not queued again.
  };

  Lazy& lazy(KernelId kernel, PtxVariant variant);
  std::optional<Ptx> make(const KernelInfo& kernel, PtxVariant variant, std::span<const std::byte> block) const;

  const LinkedProgram& program_;
  Jobs& jobs_;
  const std::string dump_folder_;
  const DiskCache cache_;
  std::vector<std::array<Lazy, 2>> kernels_;  // For each kernel and variant.
};

}  // namespace heddle::compiler
