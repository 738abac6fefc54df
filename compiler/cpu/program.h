// A program's CPU code: the variants of each kernel, made as launches call for them.
#pragma once

#include <span>

#include "compiler/cpu/tuned_variant.h"

namespace heddle::compiler {

class CpuProgram {
 public:
  // `kernels` outlives this object.
  CpuProgram(std::span<const KernelInfo> kernels, std::unique_ptr<Generator> generator)
      : kernels_(kernels), workshop_{.generator = std::move(generator)}, variants_(kernels.size()) {}

  std::size_t variable_bytes() const { return workshop_.generator->variable_bytes(); }
  CpuCode code(KernelId kernel, std::span<const std::byte> block);

 private:
  TunedVariant& variant_for(KernelId kernel, Specialisation specialisation);

  const std::span<const KernelInfo> kernels_;
  TunedVariant::Workshop workshop_;
  std::vector<Published<TunedVariant>> variants_;  // For each kernel.
};

}  // namespace heddle::compiler
