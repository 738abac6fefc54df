#include "compiler/frontend/clang.h"

#include <clang/AST/Expr.h>
#include <clang/Basic/Stack.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/format.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "compiler/features.h"
#include "compiler/frontend/limits.h"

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

// Throws Error, through Clang, as soon as the source passes a limit.
class Limits final : public clang::PPCallbacks {
 public:
  static void impose(clang::Preprocessor& preprocessor) {
    auto limits = std::make_unique<Limits>();
    preprocessor.setPreprocessToken(true);  // Also the tokens that the parser never sees, in a macro's arguments.
    preprocessor.setTokenWatcher([&preprocessor, &self = *limits](const clang::Token& token) {
      self.step();
      if (std::exchange(self.tokens_, preprocessor.getTokenCount()) != preprocessor.getTokenCount()) self.parse(token);
    });
    preprocessor.addPPCallbacks(std::move(limits));
  }

  void MacroExpands(const clang::Token&, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    step();
  }

 private:
  void step() {
    ++steps_;
    if (steps_ > most_preprocessing_steps || steps_ - steps_at_token_ > most_steps_to_a_token)
      throw Error(fmt::format("the source takes too many steps to preprocess: the limits are {}, and {} for one token",
                              most_preprocessing_steps, most_steps_to_a_token));
    if (stack_start_ > stack_position() + most_parser_stack_bytes) throw Error("the source is nested too deeply");
  }

  void parse(const clang::Token& token) {
    namespace tok = clang::tok;
    steps_at_token_ = steps_;
    if (tokens_ > most_tokens) throw Error(fmt::format("the source has over {} tokens once preprocessed", most_tokens));
    if (initialiser_depth_ != 0 || (follows_equal_ && token.is(tok::l_brace))) {
      if (token.isOneOf(tok::l_brace, tok::l_paren, tok::l_square)) ++initialiser_depth_;
      if (token.isOneOf(tok::r_brace, tok::r_paren, tok::r_square)) --initialiser_depth_;
      if (token.isOneOf(tok::l_paren, tok::l_square)) ++parentheses_;
      if (token.isOneOf(tok::r_paren, tok::r_square)) --parentheses_;
    }
    follows_equal_ = token.is(tok::equal);
    const bool ends_element = token.is(tok::comma) && initialiser_depth_ != 0 && parentheses_ == 0;
    expression_tokens_ = token.is(tok::semi) || ends_element ? 0 : expression_tokens_ + 1;
    if (expression_tokens_ > most_tokens_in_an_expression)
      throw Error(fmt::format("an expression has over {} tokens", most_tokens_in_an_expression));
  }

  static std::uintptr_t stack_position() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }

  const std::uintptr_t stack_start_ = stack_position();
  std::size_t steps_ = 0;
  std::size_t steps_at_token_ = 0;
  std::size_t tokens_ = 0;
  std::size_t expression_tokens_ = 0;
  int initialiser_depth_ = 0;  // The brackets that are open since a "= {".
  int parentheses_ = 0;        // Those of them that are not braces.
  bool follows_equal_ = false;
};

class CheckAndEmit final : public clang::EmitLLVMOnlyAction {
 public:
  using EmitLLVMOnlyAction::EmitLLVMOnlyAction;

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& clang, llvm::StringRef file) override {
    Limits::impose(clang.getPreprocessor());
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<SilentErrors>(clang.getDiagnostics()));
    consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(clang, file));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }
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
      "-fno-strict-float-cast-overflow",  // Or a constant out of range is lost before harden() sees it.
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
  auto owned = std::make_unique<std::pair<clang::CompilerInstance, std::optional<CheckAndEmit>>>();
  auto& [clang, action] = *owned;
  {
    clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), diagnostic_options, &printer, false);
    if (!clang::CompilerInvocation::CreateFromArgs(clang.getInvocation(), arguments, diagnostics)) return nullptr;
  }
  clang.setVirtualFileSystem(file_system(source, headers, std::move(disk)));
  clang.createDiagnostics(&printer, false);
  clang.setVerboseOutputStream(log_stream);
  clang::noteBottomOfStack();
  try {
    return execute(clang, action.emplace(&context)) ? action->takeModule() : nullptr;
  } catch (...) {
    std::ignore = owned.release();  // Clang has no clean-up for exceptions, and is in no state to be destroyed.
    throw;
  }
}

}  // namespace heddle::compiler
