#include "compiler/cpu/program.h"

#include <fmt/format.h>

#include <cstring>

#include "compiler/ir/uses.h"
#include "compiler/kernel/describe.h"
#include "support/arithmetic.h"

namespace heddle::compiler {
namespace {

// After this many local sizes, a kernel's further launches share code that serves any size.
constexpr std::size_t most_specialisations = 6;
// A pack narrower than this gains less than its masks and shuffles cost.
constexpr unsigned least_lanes = 4;
// A pack is one core's work, so a small launch of a kernel that cannot see groups keeps its packs this narrow or less,
// until it has this many.
constexpr unsigned narrow_lanes = 16;
constexpr std::uint64_t wanted_packs = 32;

std::uint64_t volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

// The work-items that are cut into packs.
const Extent& packed_extent(const KernelInfo& kernel, const LaunchHeader& launch) {
  return kernel.sees_groups ? launch.local_size : launch.global_size;
}

Specialisation specialise(const KernelInfo& kernel, const LaunchHeader& launch) {
  Specialisation specialisation;
  bool groups_are_alike = true;
  for (unsigned d = 0; d < 3; ++d) {
    groups_are_alike &= launch.group_count[d] * launch.local_size[d] == launch.global_size[d];
    specialisation.small_ids &= launch.global_offset[d] + launch.global_size[d] <= small_id_limit;
  }
  if (kernel.sees_groups && groups_are_alike) specialisation.local_size = launch.local_size;
  const Extent& extent = packed_extent(kernel, launch);
  const auto* wide = std::ranges::find_if(extent, [](std::uint64_t size) { return size >= least_lanes; });
  if (wide != extent.end()) specialisation.lane_dimension = static_cast<unsigned>(wide - extent.begin());
  return specialisation;
}

Packing pack(const KernelInfo& kernel, const LaunchHeader& launch, const PreparedKernel& prepared) {
  const Extent& extent = packed_extent(kernel, launch);
  const std::uint64_t row = extent[prepared.specialisation.lane_dimension];
  unsigned lanes = prepared.best_width.lanes;
  if (lanes == 1 || row < least_lanes) return {};
  if (!kernel.sees_groups && (volume(extent) < lanes * wanted_packs || row < lanes))
    lanes = std::min(lanes, narrow_lanes);
  if (!prepared.specialisation.local_size) {
    if (kernel.sees_groups) lanes = std::min(lanes, narrow_lanes);
    return {lanes, true, kernel.sees_groups || row % lanes != 0};
  }
  while (lanes / 2 >= row || (lanes > narrow_lanes && row % lanes != 0)) lanes /= 2;
  return {lanes, row >= lanes, row % lanes != 0};
}

}  // namespace

CpuProgram::CpuProgram(std::unique_ptr<Context> context, std::unique_ptr<llvm::Module> module,
                       std::span<const KernelInfo> kernels, Configuration configuration)
    : kernels_(kernels),
      configuration_(std::move(configuration)),
      context_(std::move(context)),
      module_(std::move(module)),
      variants_(kernels.size()) {
  for (llvm::GlobalVariable& variable : module_->globals()) {
    if (!is_program_variable(variable) || variable.isDeclaration()) continue;
    variable.setName("variable." + variable.getName());
    variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
    variable_bytes_ += module_->getDataLayout().getTypeAllocSize(variable.getValueType());
    unloaded_variables_.push_back(&variable);
  }
}

CpuCode CpuProgram::code(KernelId kernel, std::span<const std::byte> block) {
  LaunchHeader launch;
  std::memcpy(&launch, block.data(), sizeof launch);
  const KernelInfo& info = kernels_[kernel.index()];
  Variant& variant = variant_for(kernel, specialise(info, launch));
  const Code& code = code_for(kernel, variant, pack(info, launch, variant.prepared));

  Extent packs = packed_extent(info, launch);
  std::uint64_t& row = packs[variant.prepared.specialisation.lane_dimension];
  row = divide_up(row, code.packing.lanes);
  const std::uint64_t frames = code.has_barriers ? volume(packs) : 1;
  return {.entry = code.entry,
          .parts = volume(info.sees_groups ? launch.group_count : packs),
          .scratch_bytes = launch.local_bytes + code.frame.alignment().value() + frames * code.frame.bytes()};
}

CpuProgram::Variant& CpuProgram::variant_for(KernelId kernel, Specialisation specialisation) {
  Published<Variant>& variants = variants_[kernel.index()];
  const auto find = [&] {
    const auto suits = [&](const Variant& variant) { return variant.prepared.specialisation == specialisation; };
    if (Variant* exact = variants.find(suits)) return exact;
    if (variants.size() >= most_specialisations) specialisation.local_size.reset();
    return variants.find(suits);
  };
  if (Variant* found = find()) return *found;
  const std::lock_guard lock(compiling_);
  if (Variant* found = find()) return *found;

  const KernelInfo& info = kernels_[kernel.index()];
  Dump dump(configuration_.dump_folder, info.name + "-cpu");
  return variants.add(
      prepare_kernel(*module_, info, specialisation, host(), configuration_, dump));
}

const CpuProgram::Code& CpuProgram::code_for(KernelId kernel, Variant& variant, const Packing& packing) {
  const auto suits = [&](const Code& code) { return code.packing == packing; };
  if (const Code* found = variant.codes.find(suits)) return *found;
  const std::lock_guard lock(compiling_);
  if (const Code* found = variant.codes.find(suits)) return *found;

  const KernelInfo& info = kernels_[kernel.index()];
  const Width& best = variant.prepared.best_width;
  Dump dump(configuration_.dump_folder, info.name + "-cpu");
  dump.text("width.txt", fmt::format("{}: {} work-items a pack in this launch; at best {} ({})\n", info.name,
                                     packing.lanes, best.lanes, best.reason));
  const LaunchModule launch = build_launch(variant.prepared, info, packing, host(), dump);
  const std::string name = fmt::format("{}.{}", info.name, entries_++);
  launch.entry->setName(name);
  std::unique_ptr<llvm::MemoryBuffer> object = host().emit_object(*launch.module);
  context_->throw_if_failed();
  dump.text("code.o", object->getBuffer());
  load_variables();
  library_.add(std::move(object));
  const auto entry = reinterpret_cast<CpuCode::Entry>(library_.address_of(name));
  return variant.codes.add(packing, entry, launch.frame, launch.has_barriers);
}

const Host& CpuProgram::host() { return host_ ? *host_ : host_.emplace(configuration_.simd); }

void CpuProgram::load_variables() {
  if (unloaded_variables_.empty()) return;
  const std::unique_ptr<llvm::Module> variables = extract(unloaded_variables_);
  for (llvm::GlobalVariable& variable : variables->globals())
    if (!is_program_variable(variable) && !variable.isDeclaration())
      variable.setLinkage(llvm::GlobalValue::InternalLinkage);
  host().adopt(*variables);
  library_.add(host().emit_object(*variables));
  unloaded_variables_.clear();
}

}  // namespace heddle::compiler
