#include "compiler/executable.h"

#include <mutex>

#include "compiler/builtins/link.h"
#include "compiler/builtins/printf.h"
#include "compiler/cpu/program.h"
#include "compiler/frontend/units.h"
#include "compiler/ir/context.h"
#include "compiler/ir/large_stack.h"
#include "compiler/kernel/describe.h"
#include "compiler/kernel/entry.h"
#include "compiler/ptx/emit.h"

namespace heddle::compiler {
namespace {

struct LinkedModule {
  std::unique_ptr<llvm::Module> module;
  PrintfStrings printf_strings;
};

LinkedModule link_for(Target target, Context& context, const Unit& unit, SubGroupSize sub_groups) {
  LinkedModule linked{read_unit(context.llvm(), unit)};
  // From here on, noinline marks the built-ins' slow paths alone.
  for (llvm::Function& function : *linked.module) {
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
  }
  linked.module->setModuleInlineAsm("");
  linked.printf_strings = lower_printf(*linked.module);
  link_builtins(*linked.module, target, sub_groups);
  context.throw_if_failed();
  return linked;
}

class LoadedProgram final : public Executable {
 public:
  LoadedProgram(Unit unit, SubGroupSize sub_groups, const Configuration& configuration)
      : unit_(std::move(unit)),
        sub_groups_(sub_groups),
        dump_folder_(configuration.dump_folder),
        cache_(cache_of(configuration)),
        key_(CacheKey().add(unit_.bitcode).add(sub_groups)) {
    auto context = std::make_unique<Context>();
    LinkedModule linked = link_for(Target::cpu, *context, unit_, sub_groups_);
    Dump(dump_folder_, "program").after("link", *linked.module);
    printf_strings_ = std::move(linked.printf_strings);
    kernels_ = describe_kernels(*linked.module);
    ptx_ = std::vector<std::array<LazyPtx, 2>>(kernels_.size());
    cpu_.emplace(kernels_,
                 std::make_unique<Generator>(std::move(context), std::move(linked.module), configuration, key_));
  }

  std::span<const KernelInfo> kernels() const override { return kernels_; }
  std::size_t program_variable_bytes() const override { return cpu_->variable_bytes(); }
  CpuCode cpu_code(KernelId kernel, std::span<const std::byte> block) override { return cpu_->code(kernel, block); }

  const PtxCode* ptx(KernelId kernel, PtxVariant variant) override {
    LazyPtx& ptx = ptx_.at(kernel.index())[static_cast<std::size_t>(variant)];
    const std::lock_guard lock(ptx.mutex);
    if (!ptx.tried) ptx.code = on_large_stack([&] { return make_ptx(kernels_[kernel.index()], variant); });
    ptx.tried = true;
    return ptx.code ? &*ptx.code : nullptr;
  }

  std::string printed_text(std::span<const std::byte> printf_buffer) const override {
    return format_printf_records(printf_strings_, printf_buffer);
  }

 private:
  struct LazyPtx {
    std::mutex mutex;  // Guards the other two.
    bool tried = false;
    std::optional<PtxCode> code;
  };

  std::optional<PtxCode> make_ptx(const KernelInfo& kernel, PtxVariant variant) const {
    if (kernel.uses_program_variables) return std::nullopt;
    const CacheKey key = CacheKey(key_).add("ptx").add(kernel.name).add(variant);
    if (const auto entry = cache_.find(key)) return PtxCode{entry->at(0), entry->at(1)};

    Context context;
    const LinkedModule linked = link_for(Target::gpu, context, unit_, sub_groups_);
    Dump dump(dump_folder_, kernel.name + "-gpu");
    std::optional<PtxCode> code = emit_ptx(make_entry(*linked.module, kernel, dump), kernel, variant, dump);
    context.throw_if_failed();
    if (code) cache_.store(key, {code->text, code->entry});
    return code;
  }

  const Unit unit_;
  const SubGroupSize sub_groups_;
  const std::string dump_folder_;
  const DiskCache cache_;
  const CacheKey key_;
  PrintfStrings printf_strings_;
  std::vector<KernelInfo> kernels_;
  std::vector<std::array<LazyPtx, 2>> ptx_;  // For each kernel and variant.
  std::optional<CpuProgram> cpu_;
};

}  // namespace

std::shared_ptr<Executable> load_executable(const Unit& unit, SubGroupSize sub_groups,
                                            const Configuration& configuration) {
  return std::make_shared<LoadedProgram>(unit, sub_groups, configuration);
}

}  // namespace heddle::compiler
