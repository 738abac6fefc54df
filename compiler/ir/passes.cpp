#include "compiler/ir/passes.h"

#include <fmt/format.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/IndVarSimplify.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/context.h"

namespace heddle::compiler {
namespace {

// A CPU target knows nothing of OpenCL's address spaces: local memory is never a buffer's.
struct SpacesDoNotAlias : llvm::AnalysisInfoMixin<SpacesDoNotAlias> {
  struct Result : llvm::AAResultBase {
    Result() = default;
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): that is how LLVM's alias analyses are written.
    llvm::AliasResult alias(const llvm::MemoryLocation& a, const llvm::MemoryLocation& b, llvm::AAQueryInfo&,
                            const llvm::Instruction*) {
      const auto [low, high] =
          std::minmax({a.Ptr->getType()->getPointerAddressSpace(), b.Ptr->getType()->getPointerAddressSpace()});
      static_assert(global_space < local_space && constant_space < local_space);
      const bool are_apart = (low == global_space || low == constant_space) && high == local_space;
      return are_apart ? llvm::AliasResult::NoAlias : llvm::AliasResult::MayAlias;
    }
  };
  Result run(llvm::Function&, llvm::FunctionAnalysisManager&) { return Result(); }
  static inline llvm::AnalysisKey Key;
};

struct Pipeline {
  Pipeline(const llvm::Module& module, llvm::TargetMachine* target)
      : builder(target), libraries(module.getTargetTriple()) {
    libraries.disableAllFunctions();  // A program's own function may bear the name of one in the C library.
    functions.registerPass([&] { return llvm::TargetLibraryAnalysis(libraries); });
    functions.registerPass([] { return SpacesDoNotAlias(); });
    functions.registerPass([&] {
      llvm::AAManager aliases = builder.buildDefaultAAPipeline();
      aliases.registerFunctionAnalysis<SpacesDoNotAlias>();
      return aliases;
    });
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(call_graphs);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, call_graphs, modules);
    builder.registerPipelineParsingCallback(
        [](llvm::StringRef name, llvm::LoopPassManager& passes, llvm::ArrayRef<llvm::PassBuilder::PipelineElement>) {
          if (name != "narrow-indvars") return false;
          passes.addPass(llvm::IndVarSimplifyPass(false));
          return true;
        });
  }

  llvm::PassBuilder builder;
  llvm::TargetLibraryInfoImpl libraries;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
};

}  // namespace

void run_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* target) {
  Pipeline state(module, target);
  llvm::ModulePassManager passes;
  check(state.builder.parsePassPipeline(passes, pipeline));
  passes.run(module, state.modules);
}

void run_passes(llvm::Function& function, llvm::StringRef pipeline, llvm::TargetMachine* target) {
  Pipeline state(*function.getParent(), target);
  llvm::FunctionPassManager passes;
  check(state.builder.parsePassPipeline(passes, pipeline));
  passes.run(function, state.functions);
}

void verify(const llvm::Function& function) {
  std::string message = "internal error: invalid IR: ";
  llvm::raw_string_ostream stream(message);
  if (!function.isDeclaration() && llvm::verifyFunction(function, &stream)) throw Error(message);
}

void verify_after(std::string_view pass, const llvm::Module& module) {
  std::string message = fmt::format("internal error: invalid IR after {}: ", pass);
  llvm::raw_string_ostream stream(message);
  bool has_broken_lines = false;
  if (llvm::verifyModule(module, &stream, &has_broken_lines)) throw Error(message);
}

}  // namespace heddle::compiler
