#include "compiler/frontend/clang.h"

#include <clang/AST/Expr.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/Basic/Stack.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <fmt/format.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "compiler/features.h"
#include "compiler/frontend/allocation_meter.h"
#include "compiler/frontend/assembly_operands.h"
#include "compiler/frontend/builtin_lookup.h"
#include "compiler/frontend/hidden_header.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/source_limits.h"

namespace heddle::compiler {
namespace {

// These exist only in memory. The program's headers lie beside its source, so they are found before those of -I.
constexpr const char* system_folder = "/<heddle>";
constexpr const char* program_folder = "/<program>";
constexpr const char* source_path = "/<program>/<source>";

std::string extension_argument() {
  return fmt::format("-cl-ext=-all,+{},+{}", fmt::join(language_extensions, ",+"), fmt::join(language_features, ",+"));
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> file_system(const Source& source,
                                                            llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk) {
  auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto add = [&](const llvm::Twine& path, llvm::StringRef text) {
    memory->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(text));  // Of two with one name, the first stays.
  };
  add(llvm::Twine(system_folder) + "/opencl-c-base.h", hidden_header(source.options.defined_names));
  add(llvm::Twine(system_folder) + "/opencl-c.h", "");  // Some sources include it; its functions are declared anyway.
  llvm::StringRef text = source.text;
  text.consume_front("\xEF\xBB\xBF");  // Clang skips a byte order mark only at the very start.
  add(source_path, fmt::format("#line 1 \"<source>\"\n{}\n", std::string_view(text)));
  for (const Header& header : source.headers) add(llvm::Twine(program_folder) + "/" + header.name, header.text);

  auto overlay = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(std::move(disk));
  overlay->pushOverlay(memory);
  return overlay;
}

// Clang 22 rejects some initialisers, such as `event_t e[2] = {0, 0}`, without saying so, and then crashes on them.
class SilentErrors final : public clang::ASTConsumer {
 public:
  explicit SilentErrors(clang::DiagnosticsEngine& diagnostics) : diagnostics_(diagnostics) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef declarations) override {
    std::vector<const clang::Stmt*> statements;
    for (const clang::Decl* declaration : declarations) {
      const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
      statements.push_back(variable ? variable->getInit() : declaration->getBody());
    }
    while (!statements.empty() && !diagnostics_.hasErrorOccurred()) {
      const clang::Stmt* statement = statements.back();
      statements.pop_back();
      if (llvm::isa_and_present<clang::RecoveryExpr>(statement))
        diagnostics_.Report(
            statement->getBeginLoc(),
            diagnostics_.getCustomDiagID(clang::DiagnosticsEngine::Error,
                                         "this expression cannot be converted to the type that it initialises"));
      else if (statement)
        statements.insert(statements.end(), statement->child_begin(), statement->child_end());
    }
    return true;
  }

 private:
  clang::DiagnosticsEngine& diagnostics_;
};

// Clang holds that some extensions are only for later versions of the language, or that they have no pragma.
bool denies_an_extension(const clang::Diagnostic& diagnostic) {
  return (diagnostic.getID() == clang::diag::warn_pragma_unsupported_extension ||
          diagnostic.getID() == clang::diag::warn_pragma_unknown_extension) &&
         llvm::is_contained(language_extensions, std::string_view(diagnostic.getArgIdentifier(0)->getName()));
}

// Leaves out further warnings once the log is long.
class LogPrinter final : public clang::TextDiagnosticPrinter {
 public:
  LogPrinter(llvm::raw_string_ostream& log, clang::DiagnosticOptions& options)
      : TextDiagnosticPrinter(log, options), log_(log) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error && denies_an_extension(diagnostic)) return;
    if (level >= clang::DiagnosticsEngine::Error || log_.tell() < most_bytes_of_warnings)
      TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
    else
      DiagnosticConsumer::HandleDiagnostic(level, diagnostic);  // NOLINT(bugprone-parent-virtual-call): it only counts.
  }

 private:
  llvm::raw_string_ostream& log_;
};

class CheckAndEmit final : public clang::EmitLLVMOnlyAction {
 public:
  CheckAndEmit(llvm::LLVMContext& context, Budget& budget) : EmitLLVMOnlyAction(&context), budget_(budget) {}

  clang::SourceLocation place() const { return place_; }  // That the parser has reached.

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& clang, llvm::StringRef file) override {
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(limit_structs());
    consumers.push_back(std::make_unique<SilentErrors>(clang.getDiagnostics()));
    consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(clang, file));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  void ExecuteAction() override {
    clang::CompilerInstance& clang = getCompilerInstance();
    clang.createSema(getTranslationUnitKind(), nullptr);
    const auto builtins = llvm::makeIntrusiveRefCnt<BuiltinLookup>(clang.getSema());
    clang.getSema().addExternalSource(builtins);
    clang.getPreprocessor().setTokenWatcher(
        [builtins, check = limit_tokens(clang.getPreprocessor(), budget_, place_),
         operands = AssemblyOperands(clang.getPreprocessor())](const clang::Token& token) mutable {
          check(token);
          operands.notice(const_cast<clang::Token&>(token));  // It is the one that the parser gets.
          builtins->notice(token);
        });
    EmitLLVMOnlyAction::ExecuteAction();
  }

  Budget& budget_;
  clang::SourceLocation place_;
};

// Clang moves to a new stack of 8 MiB when it is nearly that far from the bottom which it has noted, and overflows that
// one. It stays on ours if it starts further down.
[[gnu::noinline]] bool execute(clang::CompilerInstance& clang, clang::FrontendAction& action) {
  char gap[clang::DesiredStackSize];
  asm volatile("" : : "r"(gap) : "memory");
  const bool succeeded = clang.ExecuteAction(action);
  asm volatile("" : : "r"(gap) : "memory");
  return succeeded;
}

std::vector<const char*> arguments_for(const BuildOptions& options, const std::string& extensions) {
  // clang-format off
  std::vector<const char*> arguments = {
      "-triple", "spir64-unknown-unknown", "-x", "cl", "-cl-std=CL1.2", extensions.c_str(), "-cl-kernel-arg-info",
      "-O2", "-disable-llvm-passes", "-disable-llvm-verifier",
      "-relaxed-aliasing",  // Real kernels read floats through int pointers, and other platforms let them.
      "-fgnu89-inline",     // They also expect a function that is only `inline` to be defined.
      "-fno-strict-float-cast-overflow",  // Or a constant out of range is lost before harden() sees it.
      "-fdeclare-opencl-builtins", "-finclude-default-header",
      "-nostdsysteminc", "-nobuiltininc", "-internal-isystem", system_folder, "-I", program_folder,
      "-D__OPENCL_VERSION__=310", "-DCL_VERSION_3_1=310",
      "-U__SPIR__", "-U__SPIR64__", "-U__SPIR", "-U__SPIR64",
      "-disable-pragma-debug-crash", "-ferror-limit", "100", "-Wno-unknown-warning-option",
      // Errors by default in Clang, but accepted by the compilers that existing kernels were written for.
      "-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion", "-Wno-error=implicit-int",
      "-Wno-error=ignored-pragmas",
      "-D__opencl_subgroup_builtins",  // Clang's table has the sub-group functions only with this.
  };
  // clang-format on
  if (!llvm::is_contained(language_features, "__opencl_c_images")) arguments.push_back("-U__IMAGE_SUPPORT__");
  // Clang would leave out some in the earlier versions. The names are literals, and so end in a null.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  for (const std::string_view name : language_extensions) arguments.insert(arguments.end(), {"-D", name.data()});
  // In every version, these two are the extension's way to tell which functions it has.
  arguments.insert(arguments.end(), {"-D__opencl_c_integer_dot_product_input_4x8bit",
                                     "-D__opencl_c_integer_dot_product_input_4x8bit_packed"});
  for (const std::string& option : options.clang_arguments) arguments.push_back(option.c_str());
  arguments.insert(arguments.end(), {"-I", ".", source_path});
  return arguments;
}

}  // namespace

Translation run_clang(const Source& source, llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk, Budget& budget,
                      std::string& log) {
  const std::string extensions = extension_argument();
  const std::vector<const char*> arguments = arguments_for(source.options, extensions);
  llvm::raw_string_ostream log_stream(log);
  clang::DiagnosticOptions diagnostic_options;
  diagnostic_options.ShowPresumedLoc = true;
  LogPrinter printer(log_stream, diagnostic_options);
  auto context = std::make_unique<Context>();
  auto owned = std::make_unique<std::pair<clang::CompilerInstance, std::optional<CheckAndEmit>>>();
  auto& [clang, action] = *owned;
  {
    clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), diagnostic_options, &printer, false);
    if (!clang::CompilerInvocation::CreateFromArgs(clang.getInvocation(), arguments, diagnostics)) return {};
  }
  clang.setVirtualFileSystem(file_system(source, std::move(disk)));
  clang.createDiagnostics(&printer, false);
  clang.setVerboseOutputStream(log_stream);
  clang::noteBottomOfStack();
  action.emplace(context->llvm(), budget);
  AllocationMeter meter(budget);
  try {
    std::unique_ptr<llvm::Module> module = execute(clang, *action) ? action->takeModule() : nullptr;
    meter.stop();
    return {std::move(context), std::move(module), printer.getNumErrors()};
  } catch (...) {
    meter.stop();
    // Clang and LLVM have no clean-up for exceptions, and are in no state to be destroyed.
    std::ignore = owned.release();
    std::ignore = context.release();
    if (const clang::SourceLocation place = action->place(); place.isValid()) {
      const clang::SourceManager& sources = clang.getSourceManager();
      log += sources.getExpansionLoc(place).printToString(sources) + ": ";
    }
    meter.free_abandoned_blocks();
    throw;
  }
}

}  // namespace heddle::compiler
