// A program's CPU code: the variants of each kernel, made as launches call for them.
#pragma once

#include <deque>
#include <span>

#include "compiler/tune/tuned_variant.h"

namespace heddle::compiler {

// Different threads can generate code for different kernels at once.
class CpuProgram {
 public:
  // `store` and `jobs` outlive this object.
  CpuProgram(CodeStore& store, Jobs& jobs);

  CpuCode code(KernelId kernel, std::span<const std::byte> block);
  bool has_code(KernelId kernel, std::span<const std::byte> block) const;

 private:
  struct Kernel {
    Kernel(CodeStore& store, const KernelInfo& info, Jobs& jobs) : info(info), workshop(store, info, jobs) {}
    // If there is none, it leaves in `specialisation` that of the variant to make.
    TunedVariant* find(Specialisation& specialisation) const;
    TunedVariant& find_or_make(Specialisation& specialisation);

    const KernelInfo& info;
    TunedVariant::Workshop workshop;
    Published<TunedVariant> variants;
  };

  std::deque<Kernel> kernels_;
};

}  // namespace heddle::compiler
