#include "compiler/tune/program.h"

#include "compiler/tune/choose_variant.h"

namespace heddle::compiler {
namespace {

// After this many local sizes, a kernel's further launches share code that serves any size.
constexpr std::size_t most_specialisations = 6;

}  // namespace

CpuProgram::CpuProgram(CodeStore& store, Jobs& jobs) {
  for (const KernelInfo& kernel : store.program.description().kernels) kernels_.emplace_back(store, kernel, jobs);
}

CpuCode CpuProgram::code(KernelId id, std::span<const std::byte> block) {
  Kernel& kernel = kernels_[id.index()];
  const LaunchHeader launch = header_of(block.data());
  Specialisation specialisation = specialise(kernel.info, launch);
  TunedVariant* variant = &kernel.find_or_make(specialisation);
  if (!variant->serves(block)) {
    specialisation.indices_wrap = true;
    variant = &kernel.find_or_make(specialisation);
  }
  CpuCode code = variant->code(launch, block);
  code.most_instructions = static_cast<double>(variant->most_instructions(block));
  return code;
}

bool CpuProgram::has_code(KernelId id, std::span<const std::byte> block) const {
  const Kernel& kernel = kernels_[id.index()];
  const LaunchHeader launch = header_of(block.data());
  Specialisation specialisation = specialise(kernel.info, launch);
  const TunedVariant* variant = kernel.find(specialisation);
  if (variant && !variant->serves(block)) {
    specialisation.indices_wrap = true;
    variant = kernel.find(specialisation);
  }
  return variant && variant->has_code(launch, block);
}

TunedVariant& CpuProgram::Kernel::find_or_make(Specialisation& specialisation) {
  if (TunedVariant* found = find(specialisation)) return *found;
  const BuildLock lock(workshop.mutex);
  TunedVariant* found = find(specialisation);
  return found ? *found : variants.add(workshop, specialisation);
}

TunedVariant* CpuProgram::Kernel::find(Specialisation& specialisation) const {
  const auto suits = [&](const TunedVariant& variant) { return variant.specialisation() == specialisation; };
  if (TunedVariant* exact = variants.find(suits)) return exact;
  if (variants.size() >= most_specialisations && specialisation.local_size) {
    specialisation.local_size.reset();
    specialisation.by_group = true;
  }
  return variants.find(suits);
}

}  // namespace heddle::compiler
