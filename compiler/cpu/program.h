// A program's CPU code: the variants of each kernel, made as launches call for them.
#pragma once

#include <mutex>
#include <span>

#include "compiler/cpu/generator.h"
#include "compiler/cpu/published.h"

namespace heddle::compiler {

class CpuProgram {
 public:
  // `kernels` outlives this object.
  CpuProgram(std::span<const KernelInfo> kernels, std::unique_ptr<Generator> generator)
      : kernels_(kernels), generator_(std::move(generator)), variants_(kernels.size()) {}

  std::size_t variable_bytes() const { return generator_->variable_bytes(); }
  CpuCode code(KernelId kernel, std::span<const std::byte> block);

 private:
  struct Code {
    Packing packing;
    LoadedCode loaded;
  };
  struct Variant {
    Specialisation specialisation;
    unsigned best_lanes;
    Published<Code> codes;
  };

  Variant& variant_for(KernelId kernel, Specialisation specialisation);
  const LoadedCode& code_for(KernelId kernel, Variant& variant, const Packing& packing);

  const std::span<const KernelInfo> kernels_;
  std::mutex generating_;  // Guards the generator, and additions to the lists.
  std::unique_ptr<Generator> generator_;
  std::vector<Published<Variant>> variants_;  // For each kernel.
};

}  // namespace heddle::compiler
