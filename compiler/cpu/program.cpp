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
  const KernelInfo& info = kernels_[kernel.index()];
  Variant& variant = variant_for(kernel, specialise(info, launch));
  const Packing packing = pack(info, launch, variant.specialisation, variant.best_lanes);
  const LoadedCode& code = code_for(kernel, variant, packing);
  const std::uint64_t packs = count_packs(info, launch, variant.specialisation, packing.lanes);
  return {.entry = code.entry,
          .parts = info.sees_groups ? volume(launch.group_count) : packs,
          .scratch_bytes = launch.local_bytes + code.frames.fixed_bytes + packs * code.frames.bytes_per_pack};
}

CpuProgram::Variant& CpuProgram::variant_for(KernelId kernel, Specialisation specialisation) {
  Published<Variant>& variants = variants_[kernel.index()];
  const auto find = [&] {
    const auto suits = [&](const Variant& variant) { return variant.specialisation == specialisation; };
    if (Variant* exact = variants.find(suits)) return exact;
    if (variants.size() >= most_specialisations) specialisation.local_size.reset();
    return variants.find(suits);
  };
  if (Variant* found = find()) return *found;
  const std::lock_guard lock(generating_);
  if (Variant* found = find()) return *found;
  return variants.add(specialisation, generator_->best_lanes(kernels_[kernel.index()], specialisation));
}

const LoadedCode& CpuProgram::code_for(KernelId kernel, Variant& variant, const Packing& packing) {
  const auto suits = [&](const Code& code) { return code.packing == packing; };
  if (const Code* found = variant.codes.find(suits)) return found->loaded;
  const std::lock_guard lock(generating_);
  if (const Code* found = variant.codes.find(suits)) return found->loaded;
  return variant.codes.add(packing, generator_->load(kernels_[kernel.index()], variant.specialisation, packing)).loaded;
}

}  // namespace heddle::compiler
