// A program's CPU code: the variants of each kernel, made as launches call for them.
#pragma once

#include <deque>
#include <span>

#include "compiler/tune/tuned_variant.h"

namespace heddle::compiler {

// Different threads can generate code for different kernels at once.
class CpuProgram {
 public:
  // `program` outlives this object.
  CpuProgram(LinkedProgram& program, const Configuration& configuration);

  CpuCode code(KernelId kernel, std::span<const std::byte> block);
  bool has_code(KernelId kernel, std::span<const std::byte> block) const;

 private:
  struct Kernel {
    Kernel(CodeStore& store, const KernelInfo& info) : info(info), workshop(store, info) {}
    // If there is none, it leaves in `specialisation` that of the variant to make.
    TunedVariant* find(Specialisation& specialisation) const;
    TunedVariant& find_or_make(Specialisation& specialisation);

    const KernelInfo& info;
    TunedVariant::Workshop workshop;
    Published<TunedVariant> variants;
  };

  CodeStore store_;
  std::deque<Kernel> kernels_;
};

}  // namespace heddle::compiler
