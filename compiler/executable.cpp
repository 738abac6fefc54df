#include "compiler/executable.h"

#include <mutex>

#include "compiler/check/monitor.h"
#include "compiler/footprint/footprints.h"
#include "compiler/footprint/watch.h"
#include "compiler/ir/large_stack.h"
#include "compiler/kernel/entry.h"
#include "compiler/kernel/linked_program.h"
#include "compiler/kernel/prove_indices.h"
#include "compiler/ptx/emit.h"
#include "compiler/tune/choose_variant.h"
#include "compiler/tune/program.h"

namespace heddle::compiler {
namespace {

class LoadedProgram final : public Executable {
 public:
  LoadedProgram(const Unit& unit, SubGroupSize sub_groups, const Configuration& configuration)
      : program_(unit, sub_groups, configuration),
        dump_folder_(configuration.dump_folder),
        cache_(cache_of(configuration)),
        ptx_(program_.description().kernels.size()),
        footprints_(program_, configuration),
        cpu_(program_, configuration) {}

  std::span<const KernelInfo> kernels() const override { return program_.description().kernels; }
  std::size_t program_variable_bytes() const override { return program_.description().variable_bytes; }
  std::string digest() const override { return program_.key().digest(); }
  const Footprint& footprint(KernelId kernel) override { return footprints_.of(kernel); }

  Extent cpu_grain(KernelId kernel, const LaunchHeader& launch) const override {
    return grain(kernels()[kernel.index()], launch);
  }
  void watch_accesses(AccessWatcher* watcher) const override { footprint::set_watcher(watcher); }
  CpuCode cpu_code(KernelId kernel, std::span<const std::byte> block) override {
    const CpuCode code = cpu_.code(kernel, block);
    const KernelInfo& info = kernels()[kernel.index()];
    return info.bounds_offset ? monitor_.watch(info, code) : code;
  }
  bool has_cpu_code(KernelId kernel, std::span<const std::byte> block) const override {
    return cpu_.has_code(kernel, block);
  }
  bool start_cpu_code(KernelId kernel, std::span<const std::byte> block, std::function<void()> then) override {
    return start_on_large_stack(
        [this, kernel, block = std::vector(block.begin(), block.end()), then = std::move(then)] {
          try {
            cpu_.code(kernel, block);
          } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): cpu_code will meet it again.
          }
          then();
        });
  }

  const PtxCode* ptx(KernelId kernel, PtxVariant variant) override {
    const std::optional<Ptx>& made = ptx_of(kernel, variant);
    return made ? &made->code : nullptr;
  }

  bool indices_suit_plain_ptx(KernelId kernel, std::span<const std::byte> block) override {
    const std::optional<Ptx>& made = ptx_of(kernel, PtxVariant::plain);
    return !made || made->index_checks.holds(block);
  }

  std::string printed_text(std::span<const std::byte> printf_buffer) const override {
    return format_printf_records(program_.description().printf_strings, printf_buffer);
  }

 private:
  struct Ptx {
    PtxCode code;
    IntervalProgram index_checks;
  };

  struct LazyPtx {
    std::mutex mutex;  // Guards the other two.
    bool tried = false;
    std::optional<Ptx> made;
  };

  const std::optional<Ptx>& ptx_of(KernelId kernel, PtxVariant variant) {
    LazyPtx& ptx = ptx_.at(kernel.index())[static_cast<std::size_t>(variant)];
    const std::lock_guard lock(ptx.mutex);
    if (!ptx.tried) ptx.made = on_large_stack([&] { return make_ptx(kernels()[kernel.index()], variant); });
    ptx.tried = true;
    return ptx.made;
  }

  std::optional<Ptx> make_ptx(const KernelInfo& kernel, PtxVariant variant) const {
    if (kernel.uses_program_variables || kernel.bounds_offset) return std::nullopt;
    const CacheKey key = CacheKey(program_.key()).add("ptx").add(kernel.name).add(variant);
    IntervalProgram checks;
    if (const auto entry = cache_.find(key)) {
      Packer(entry->at(2))(checks.steps);
      return Ptx{{entry->at(0), entry->at(1)}, std::move(checks)};
    }

    Context context;
    const std::unique_ptr<llvm::Module> module = program_.link_for_gpu(context);
    Dump dump(dump_folder_, kernel.name + "-gpu");
    llvm::Function& entry = make_entry(*module, kernel, dump);
    if (variant == PtxVariant::plain) checks = prove_indices(entry);
    std::optional<PtxCode> code = emit_ptx(entry, kernel, variant, dump);
    context.throw_if_failed();
    if (!code) return std::nullopt;
    Packer packer;
    packer(checks.steps);
    cache_.store(key, {code->text, code->entry, packer.packed});
    return Ptx{std::move(*code), std::move(checks)};
  }

  LinkedProgram program_;
  const std::string dump_folder_;
  const DiskCache cache_;
  std::vector<std::array<LazyPtx, 2>> ptx_;  // For each kernel and variant.
  footprint::Footprints footprints_;
  CpuProgram cpu_;
  checking::Monitor monitor_;
};

}  // namespace

std::shared_ptr<Executable> load_executable(const Unit& unit, SubGroupSize sub_groups,
                                            const Configuration& configuration) {
  return std::make_shared<LoadedProgram>(unit, sub_groups, configuration);
}

}  // namespace heddle::compiler
