#include "compiler/frontend/clang.h"

#include <clang/AST/Expr.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <fmt/format.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "compiler/features.h"

namespace heddle::compiler {
namespace {

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc23-extensions"
constexpr char base_header[] = {
#embed HEDDLE_OPENCL_BASE_HEADER
};
#pragma clang diagnostic pop

// These exist only in memory. The program's headers lie beside its source, so they are found before those of -I.
constexpr const char* system_folder = "/<heddle>";
constexpr const char* program_folder = "/<program>";
constexpr const char* source_path = "/<program>/<source>";

std::string extension_argument() {
  return fmt::format("-cl-ext=-all,+{},+{}", fmt::join(language_extensions, ",+"), fmt::join(language_features, ",+"));
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> file_system(std::string_view source, std::span<const Header> headers,
                                                            llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk) {
  auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto add = [&](const llvm::Twine& path, llvm::StringRef text) {
    memory->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(text));  // Of two with one name, the first stays.
  };
  add(llvm::Twine(system_folder) + "/opencl-c-base.h", {base_header, sizeof base_header});
  llvm::StringRef text = source;
  text.consume_front("\xEF\xBB\xBF");  // Clang skips a byte order mark only at the very start.
  add(source_path, fmt::format("#line 1 \"<source>\"\n{}\n", std::string_view(text)));
  for (const Header& header : headers) add(llvm::Twine(program_folder) + "/" + header.name, header.text);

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

class CheckAndEmit final : public clang::EmitLLVMOnlyAction {
 public:
  using EmitLLVMOnlyAction::EmitLLVMOnlyAction;

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& clang, llvm::StringRef file) override {
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<SilentErrors>(clang.getDiagnostics()));
    consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(clang, file));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }
};

}  // namespace

std::unique_ptr<llvm::Module> run_clang(llvm::LLVMContext& context, std::string_view source,
                                        std::span<const std::string> options, std::span<const Header> headers,
                                        llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk, std::string& log) {
  const std::string extensions = extension_argument();
  // clang-format off
  std::vector<const char*> arguments = {
      "-triple", "spir64-unknown-unknown", "-x", "cl", "-cl-std=CL1.2", extensions.c_str(), "-cl-kernel-arg-info",
      "-O2", "-disable-llvm-passes", "-disable-llvm-verifier",
      "-relaxed-aliasing",  // Real kernels read floats through int pointers, and other platforms let them.
      "-fgnu89-inline",     // They also expect a function that is only `inline` to be defined.
      "-fdeclare-opencl-builtins", "-finclude-default-header",
      "-nostdsysteminc", "-nobuiltininc", "-internal-isystem", system_folder, "-I", program_folder,
      "-D__OPENCL_VERSION__=300", "-U__SPIR__", "-U__SPIR64__", "-U__SPIR", "-U__SPIR64",
      "-disable-pragma-debug-crash", "-ferror-limit", "100",
      // Errors by default in Clang, but accepted by the compilers that existing kernels were written for.
      "-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion", "-Wno-error=implicit-int",
  };
  // clang-format on
  if (!llvm::is_contained(language_features, "__opencl_c_images")) arguments.push_back("-U__IMAGE_SUPPORT__");
  for (const std::string& option : options) arguments.push_back(option.c_str());
  arguments.insert(arguments.end(), {"-I", ".", source_path});

  llvm::raw_string_ostream log_stream(log);
  clang::DiagnosticOptions diagnostic_options;
  diagnostic_options.ShowPresumedLoc = true;
  clang::TextDiagnosticPrinter printer(log_stream, diagnostic_options);
  clang::CompilerInstance clang;
  {
    clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), diagnostic_options, &printer, false);
    if (!clang::CompilerInvocation::CreateFromArgs(clang.getInvocation(), arguments, diagnostics)) return nullptr;
  }
  clang.setVirtualFileSystem(file_system(source, headers, std::move(disk)));
  clang.createDiagnostics(&printer, false);
  clang.setVerboseOutputStream(log_stream);
  CheckAndEmit action(&context);
  return clang.ExecuteAction(action) ? action.takeModule() : nullptr;
}

}  // namespace heddle::compiler
