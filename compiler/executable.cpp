#include "compiler/executable.h"

#include "compiler/check/monitor.h"
#include "compiler/footprint/footprints.h"
#include "compiler/footprint/watch.h"
#include "compiler/ir/large_stack.h"
#include "compiler/kernel/linked_program.h"
#include "compiler/ptx/program.h"
#include "compiler/service/service.h"
#include "compiler/tune/choose_variant.h"
#include "compiler/tune/program.h"

namespace heddle::compiler {
namespace {

class LoadedProgram final : public Executable {
 public:
  LoadedProgram(const Unit& unit, const Configuration& configuration)
      : program_(unit, configuration),
        ptx_(program_, jobs_, configuration),
        footprints_(program_, configuration),
        store_(program_, configuration),
        cpu_(store_, jobs_) {}

  Jobs& jobs() { return jobs_; }

  std::span<const KernelInfo> kernels() const override { return program_.description().kernels; }
  std::size_t program_variable_bytes() const override {
    std::size_t bytes = 0;
    for (const VariableLayout::Variable& variable : program_.description().variables.variables) bytes += variable.bytes;
    return bytes;
  }
  std::span<std::byte> program_variables() override { return store_.variables.bytes(); }
  std::optional<HostVariable> host_variable(std::string_view name) override {
    const VariableLayout::Variable* found = program_.description().variables.find(name);
    if (!found) return std::nullopt;
    run_on_large_stack([&] { store_.load_variables(); });
    return HostVariable{found->offset, found->bytes};
  }
  bool variables_can_move() const override { return program_.description().variables.can_move; }
  std::string digest() const override { return program_.key().digest(); }
  const Footprint& footprint(KernelId kernel) override { return footprints_.of(kernel); }

  Extent cpu_grain(KernelId kernel, const LaunchHeader& launch) const override {
    return grain(kernels()[kernel.index()], launch);
  }
  void watch_accesses(AccessWatcher* watcher) const override { footprint::set_watcher(watcher); }
  void expect_launches() override { cpu_.expect_launches(); }
  void expect_launches(KernelId kernel) override { cpu_.expect_launches(kernel); }
  CpuCode cpu_code(KernelId kernel, std::span<const std::byte> block) override {
    const KernelInfo& info = kernels()[kernel.index()];
    if (info.has_assembly) throw Error("kernel '" + info.name + "' has inline assembly, which only a GPU can run");
    const CpuCode code = cpu_[kernel].code(block);
    return info.bounds_offset ? monitor_.watch(info, code) : code;
  }
  bool has_cpu_code(KernelId kernel, std::span<const std::byte> block) const override {
    return cpu_[kernel].has_code(block);
  }
  bool start_cpu_code(KernelId kernel, std::span<const std::byte> block, std::function<void()> then) override {
    return jobs_.start(
        Priority::first_code,
        [this, kernel, block = std::vector(block.begin(), block.end())] { cpu_[kernel].code(block); }, std::move(then));
  }

  void start_ptx(KernelId kernel, PtxVariant variant, std::span<const std::byte> block) override {
    ptx_.start(kernel, variant, block);
  }
  const PtxCode* ptx(KernelId kernel, PtxVariant variant) override {
    const auto& made = ptx_.of(kernel, variant);
    if (made && kernels()[kernel.index()].uses_program_variables) run_on_large_stack([&] { store_.load_variables(); });
    return made ? &made->code : nullptr;
  }

  bool suits_plain_ptx(KernelId kernel, std::span<const std::byte> block) override {
    const auto& made = ptx_.of(kernel, PtxVariant::plain, block);
    LaunchHeader header;
    std::memcpy(&header, block.data(), sizeof header);
    const auto [x, y, z] = header.local_size;
    return !made || (x * y * z <= made->code.most_items && made->index_checks.holds(block) &&
                     std::ranges::all_of(made->formats, [&](const KnownField& known) { return known.is_in(block); }));
  }

  std::string printed_text(std::span<const std::byte> printf_buffer) const override {
    return format_printf_records(program_.description().printf_strings, printf_buffer);
  }

 private:
  LinkedProgram program_;
  Jobs jobs_;
  PtxProgram ptx_;
  footprint::Footprints footprints_;
  CodeStore store_;
  CpuProgram cpu_;
  checking::Monitor monitor_;
};

}  // namespace

std::shared_ptr<Executable> load_executable(const Unit& unit, const Configuration& configuration) {
  auto program = std::make_shared<LoadedProgram>(unit, configuration);
  program->jobs().belong_to(program);
  // The callers' references count as one, and a running job has another: so letting go never waits for a build.
  return {program.get(), [program](Executable*) mutable { std::exchange(program, nullptr)->jobs().cancel(); }};
}

}  // namespace heddle::compiler
