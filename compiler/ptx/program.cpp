#include "compiler/ptx/program.h"

#include "compiler/ir/large_stack.h"
#include "compiler/ir/passes.h"
#include "compiler/kernel/entry.h"
#include "compiler/kernel/formats.h"
#include "compiler/kernel/prove_indices.h"
#include "compiler/ptx/emit.h"
#include "compiler/ptx/passes.h"
#include "compiler/vectorise/lock_step.h"

namespace heddle::compiler {

PtxProgram::PtxProgram(const LinkedProgram& program, Jobs& jobs, const Configuration& configuration)
    : program_(program),
      jobs_(jobs),
      dump_folder_(configuration.dump_folder),
      cache_(cache_of(configuration)),
      kernels_(program.description().kernels.size()) {}

const std::optional<PtxProgram::Ptx>& PtxProgram::of(KernelId kernel, PtxVariant variant,
                                                     std::span<const std::byte> block) {
  Lazy& ptx = lazy(kernel, variant);
  if (ptx.is_known) return ptx.made;
  const BuildLock lock(ptx.mutex);
  if (!ptx.is_known)
    ptx.made = on_large_stack([&] { return make(program_.description().kernels[kernel.index()], variant, block); });
  ptx.is_known = true;
  return ptx.made;
}

void PtxProgram::start(KernelId kernel, PtxVariant variant, std::span<const std::byte> block) {
  Lazy& ptx = lazy(kernel, variant);
  if (ptx.is_known || !ptx.queued.take()) return;
  const auto job = [this, kernel, variant, block = std::vector(block.begin(), block.end())] {
    of(kernel, variant, block);
  };
  if (!jobs_.start(Priority::ptx, job)) ptx.queued.release();
}

PtxProgram::Lazy& PtxProgram::lazy(KernelId kernel, PtxVariant variant) {
  return kernels_.at(kernel.index())[static_cast<std::size_t>(variant)];
}

std::optional<PtxProgram::Ptx> PtxProgram::make(const KernelInfo& kernel, PtxVariant variant,
                                                std::span<const std::byte> block) const {
  if ((kernel.uses_program_variables && !program_.description().variables.can_move) || kernel.bounds_offset)
    return std::nullopt;
  std::vector<KnownField> formats;
  if (variant == PtxVariant::plain) formats = formats_in(kernel, block);
  CacheKey key = CacheKey(program_.key()).add("ptx").add(kernel.name).add(variant);
  for (const KnownField& format : formats) key.add(format.value);
  IntervalProgram checks;
  if (const auto entry = cache_.find(key)) {
    PtxCode code{entry->at(0), entry->at(1), 0, kernel.has_assembly};
    Packer(entry->at(2))(checks.steps, code.most_items);
    return Ptx{std::move(code), std::move(checks), std::move(formats)};
  }

  Context context;
  const std::unique_ptr<llvm::Module> module = program_.link_for_gpu(context, kernel);
  Dump dump(dump_folder_, kernel.name + "-gpu");
  const GpuOptions options = gpu_options_of(*module->getFunction(kernel.name));
  run_pass("fuse_contractions", ptx::fuse_contractions, *module);
  llvm::Function& entry = make_entry(*module, kernel, dump, formats);
  run_pass("keep_in_lock_step", keep_in_lock_step, entry, kernel, std::nullopt);
  if (variant == PtxVariant::plain) checks = run_pass("prove_indices", prove_indices, entry);
  std::optional<PtxCode> code = emit_ptx(entry, kernel, variant, options, dump);
  context.throw_if_failed();
  if (!code) return std::nullopt;
  Packer packer;
  packer(checks.steps, code->most_items);
  cache_.store(key, {code->text, code->entry, packer.packed});
  return Ptx{std::move(*code), std::move(checks), std::move(formats)};
}

}  // namespace heddle::compiler
