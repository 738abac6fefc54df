// A program's footprints, each found when it is first asked for, or taken from the cache.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "compiler/footprint.h"
#include "compiler/footprint/formula.h"
#include "compiler/kernel/linked_program.h"

namespace heddle::compiler::footprint {

// For any number of threads.
class Footprints {
 public:
  Footprints(LinkedProgram& program, const Configuration& configuration);

  const Footprint& of(KernelId kernel);

 private:
  struct Lazy {
    std::once_flag once;
    std::unique_ptr<Footprint> footprint;
  };

  Formula find_formula(const KernelInfo& kernel);

  LinkedProgram& program_;
  const std::string dump_folder_;
  const DiskCache cache_;
  std::vector<Lazy> kernels_;
};

}  // namespace heddle::compiler::footprint
