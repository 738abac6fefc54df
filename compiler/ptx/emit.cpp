#include "compiler/ptx/emit.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include "compiler/ir/index_types.h"
#include "compiler/ir/passes.h"
#include "compiler/kernel/pad_arrays.h"
#include "compiler/ptx/passes.h"
#include "support/log.h"

namespace heddle::compiler {
namespace {

// The oldest architecture that CUDA 13 compiles for; the driver compiles the PTX for newer ones. PTX 7.1 (CUDA 11.1)
// is the first that can initialise a pointer in a packed structure.
constexpr const char* architecture = "sm_75";
constexpr const char* ptx_version = "+ptx71";

constexpr std::size_t max_parameter_bytes = 4096;
constexpr std::uint64_t max_block_depth = 64;

// LLVM's list of targets has no lock, so this one joins it as the library is loaded.
[[gnu::constructor]] void register_target() { LLVMInitializeNVPTXTargetInfo(); }

std::unique_ptr<llvm::TargetMachine> create_machine() {
  static const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target* const target = [] {
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string unused;
    return llvm::TargetRegistry::lookupTarget(triple, unused);
  }();
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, architecture, ptx_version, {}, std::nullopt, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

std::optional<std::string> obstacle_in(const KernelInfo& kernel) {
  if (kernel.block_bytes > max_parameter_bytes) return "arguments that are too large";
  const auto [x, y, z] = kernel.required_local_size.value_or(Extent{1, 1, 1});
  if (std::max(x, y) > ptx::max_block_threads || z > max_block_depth || x * y * z > ptx::max_block_threads)
    return "a required work-group size that no block can have";
  return std::nullopt;
}

class Step final : public llvm::FunctionPass {
 public:
  Step(std::string_view name, void (*run)(llvm::Function&)) : FunctionPass(id_), name_(name), run_(run) {}

  bool runOnFunction(llvm::Function& function) override {
    run_pass(name_, run_, function);
    return true;
  }

 private:
  static inline char id_ = 0;
  std::string_view name_;
  void (*run_)(llvm::Function&);
};

// Puts our own steps among the back end's.
class CodeGenerator final : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    const bool is_vectoriser = info && info->getPassArgument() == "load-store-vectorizer";
    if (is_vectoriser) PassManager::add(new Step("index_by_one_type", index_by_one_type));
    PassManager::add(pass);
    if (is_vectoriser) PassManager::add(new Step("make_loads_exact", ptx::make_loads_exact));
    if (info && info->getPassArgument() == "codegenprepare")
      PassManager::add(new Step("keep_products_narrow", ptx::keep_products_narrow));
  }
};

std::string generate(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::SmallString<0> text;
  {
    llvm::raw_svector_ostream stream(text);
    CodeGenerator passes;
    machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
    passes.run(module);
  }
  return std::string(text);
}

}  // namespace

std::optional<PtxCode> emit_ptx(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant,
                                const GpuOptions& options, Dump& dump) {
  const auto refuse = [&](std::string_view obstacle) {
    warn(fmt::format("kernel '{}' has no PTX because of {}", kernel.name, obstacle));
    return std::nullopt;
  };
  if (const auto obstacle = obstacle_in(kernel)) return refuse(*obstacle);

  llvm::Module& module = *entry.getParent();
  const std::unique_ptr<llvm::TargetMachine> machine = create_machine();
  if (kernel.has_assembly) run_pass("prepare_assembly", ptx::prepare_assembly, module);
  run_pass("describe_buffers", ptx::describe_buffers, entry, kernel, variant);
  llvm::Function& ptx_kernel = run_pass("retarget", ptx::retarget, entry, kernel, *machine);
  PtxCode code{.entry = ptx_kernel.getName().str(), .has_assembly = kernel.has_assembly};
  run_pass("lower_warp_primitives", ptx::lower_warp_primitives, ptx_kernel, kernel.sub_group_size());
  run_pass("lower_primitives", ptx::lower_primitives, ptx_kernel, kernel, variant);
  if (options.flushes_denormals) run_pass("flush_denormals", ptx::flush_denormals, module);
  verify(ptx_kernel);
  dump.after("nvptx", module);

  run_pass("unroll_for_registers", ptx::unroll_for_registers, ptx_kernel);
  run_passes(module, "default<O3>", machine.get());
  run_pass("unroll_short_loops", ptx::unroll_short_loops, ptx_kernel, *machine);
  run_pass("read_arguments_in_place", ptx::read_arguments_in_place, ptx_kernel);
  run_pass("mark_read_only_loads", ptx::mark_read_only_loads, ptx_kernel, kernel, variant);
  run_pass("use_approximations", ptx::use_approximations, module);
  run_pass("saturate_in_hardware", ptx::saturate_in_hardware, module);
  run_pass("compare_for_classes", ptx::compare_for_classes, module);
  run_pass("keep_bits_of_nans", ptx::keep_bits_of_nans, module);
  run_pass("widen_copies", ptx::widen_copies, module);
  dump.after("nvptx-optimised", module);
  if (const auto obstacle = ptx::find_obstacle(module)) return refuse(*obstacle);

  run_passes(module, "function(infer-address-spaces)", machine.get());
  run_pass("lower_atomics", ptx::lower_atomics, module);
  code.most_items =
      run_pass("bound_registers", ptx::bound_registers, ptx_kernel, kernel, variant, options.most_registers);
  run_pass("use_constant_cache", ptx::use_constant_cache, ptx_kernel);
  run_pass("pad_tables", pad_tables, module);
  run_pass("pad_private_arrays", pad_private_arrays, module);
  code.text = generate(module, *machine);
  dump.text("kernel.ptx", code.text);
  return code;
}

}  // namespace heddle::compiler
