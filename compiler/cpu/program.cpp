#include "compiler/cpu/program.h"

#include <cstring>

#include "compiler/cpu/choose_variant.h"

namespace heddle::compiler {
namespace {

// After this many local sizes, a kernel's further launches share code that serves any size.
constexpr std::size_t most_specialisations = 6;

}  // namespace

CpuCode CpuProgram::code(KernelId kernel, std::span<const std::byte> block) {
  LaunchHeader launch;
  std::memcpy(&launch, block.data(), sizeof launch);
  return variant_for(kernel, specialise(kernels_[kernel.index()], launch)).code(launch, block);
}

TunedVariant& CpuProgram::variant_for(KernelId kernel, Specialisation specialisation) {
  Published<TunedVariant>& variants = variants_[kernel.index()];
  const auto find = [&] {
    const auto suits = [&](const TunedVariant& variant) { return variant.specialisation() == specialisation; };
    if (TunedVariant* exact = variants.find(suits)) return exact;
    if (variants.size() >= most_specialisations && specialisation.local_size) {
      specialisation.local_size.reset();
      specialisation.by_group = true;
    }
    return variants.find(suits);
  };
  if (TunedVariant* found = find()) return *found;
  const std::lock_guard lock(workshop_.mutex);
  if (TunedVariant* found = find()) return *found;
  return variants.add(workshop_, kernels_[kernel.index()], specialisation);
}

}  // namespace heddle::compiler
