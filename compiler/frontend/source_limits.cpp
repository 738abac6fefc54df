#include "compiler/frontend/source_limits.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <clang/Basic/Stack.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <fmt/format.h>

#include "compiler/ir/large_stack.h"

namespace heddle::compiler {
namespace {

// The share of a limit on nesting that this thread's stack can bear. Clang does not use the first part.
std::size_t scaled_to_stack(std::size_t limit) {
  constexpr std::size_t unused = clang::DesiredStackSize;
  return limit * (large_stack_bytes() - unused) / (full_stack_bytes - unused);
}

const char* stack_excuse() {
  return large_stack_bytes() < full_stack_bytes ? ", for the stack that the process's memory limit leaves room for"
                                                : "";
}

class TokenLimits final : public clang::PPCallbacks {
 public:
  TokenLimits(clang::Preprocessor& preprocessor, Budget& budget, clang::SourceLocation& place)
      : preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()), budget_(budget), place_(place) {}

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    step(name);
  }

  void LexedFileChanged(clang::FileID file, LexedFileChangeReason, clang::SrcMgr::CharacteristicKind kind,
                        clang::FileID, clang::SourceLocation) override {
    const clang::OptionalFileEntryRef entry = sources_.getFileEntryRefForID(file);
    if (entry && kind == clang::SrcMgr::C_User)
      budget_.add_for_file(entry->getUniqueID(), static_cast<std::size_t>(entry->getSize()));
  }

  void read(const clang::Token& token) {
    step(token);
    if (!token.isAnnotation() && token.getLength() > most_bytes_in_a_made_token &&
        sources_.isWrittenInScratchSpace(sources_.getSpellingLoc(token.getLocation())))
      throw Error(fmt::format("a macro makes a token that is too large with # or ##: the limit is {} bytes",
                              most_bytes_in_a_made_token));
    if (std::exchange(tokens_, preprocessor_.getTokenCount()) != preprocessor_.getTokenCount()) parse(token);
  }

 private:
  void step(const clang::Token& token) {
    place_ = token.getLocation();
    if (++steps_ == 1) budget_.add_for_slow_start();
    budget_.check_time();
    if (steps_ > most_preprocessing_steps || steps_ - steps_at_token_ > most_steps_to_a_token)
      throw Error(fmt::format("the source takes too many steps to preprocess: the limits are {}, and {} for one token",
                              most_preprocessing_steps, most_steps_to_a_token));
    if (stack_start_ > stack_position() + parser_stack_bytes_)
      throw Error(fmt::format("the source is nested too deeply{}", stack_excuse()));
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
    if (expression_tokens_ > expression_limit_)
      throw Error(fmt::format("an expression has over {} tokens{}", expression_limit_, stack_excuse()));
  }

  static std::uintptr_t stack_position() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }

  const clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  Budget& budget_;
  clang::SourceLocation& place_;
  const std::uintptr_t stack_start_ = stack_position();
  const std::size_t parser_stack_bytes_ = scaled_to_stack(most_parser_stack_bytes);
  const std::size_t expression_limit_ = scaled_to_stack(most_tokens_in_an_expression);
  std::size_t steps_ = 0;
  std::size_t steps_at_token_ = 0;
  std::size_t tokens_ = 0;
  std::size_t expression_tokens_ = 0;
  int initialiser_depth_ = 0;  // The brackets that are open since a "= {".
  int parentheses_ = 0;        // Those of them that are not braces.
  bool follows_equal_ = false;
};

class StructLimit final : public clang::ASTConsumer {
 public:
  void HandleTagDeclDefinition(clang::TagDecl* declaration) override {
    const auto* record = llvm::dyn_cast<clang::RecordDecl>(declaration);
    if (!record) return;
    std::size_t members = 0;
    for (const clang::FieldDecl* field : record->fields())
      members += 1 + members_.lookup(field->getType()->getBaseElementTypeUnsafe()->getAsRecordDecl());
    if (members > most_members_in_a_struct)
      throw Error(fmt::format("a struct is too large: the limit is {} members, with those of the structs within it",
                              most_members_in_a_struct));
    members_[record] = members;
  }

 private:
  llvm::DenseMap<const clang::RecordDecl*, std::size_t> members_;
};

std::size_t within_initialiser_limit(std::size_t elements) {
  if (elements > most_elements_in_an_initialiser)
    throw Error(fmt::format("an initialiser is too large: the limit is {} elements, with those that an index skips",
                            most_elements_in_an_initialiser));
  return elements;
}

// Those up to the one that a designator's index names.
std::size_t elements_through(const clang::Expr& index, const clang::ASTContext& context) {
  const auto value = index.containsErrors() ? std::nullopt : index.getIntegerConstantExpr(context);
  return within_initialiser_limit(value ? value->getLimitedValue(most_elements_in_an_initialiser) + 1 : 1);
}

std::size_t elements_in(llvm::ArrayRef<clang::Expr*> list, const clang::ASTContext& context);

// Those that it gives a value, with each of a range's counted.
std::size_t elements_in(const clang::Expr& initialiser, const clang::ASTContext& context) {
  const clang::Expr* bare = initialiser.IgnoreParenCasts();
  if (const auto* literal = llvm::dyn_cast<clang::CompoundLiteralExpr>(bare)) bare = literal->getInitializer();
  if (const auto* list = llvm::dyn_cast<clang::InitListExpr>(bare))
    return elements_in((list->getSyntacticForm() ? list->getSyntacticForm() : list)->inits(), context);
  const auto* designated = llvm::dyn_cast<clang::DesignatedInitExpr>(bare);
  if (!designated) return 1;
  std::size_t elements = elements_in(*designated->getInit(), context);
  for (const auto& designator : designated->designators()) {
    if (designator.isArrayDesignator()) elements_through(*designated->getArrayIndex(designator), context);
    if (!designator.isArrayRangeDesignator()) continue;
    const std::size_t first = elements_through(*designated->getArrayRangeStart(designator), context);
    const std::size_t last = elements_through(*designated->getArrayRangeEnd(designator), context);
    elements = within_initialiser_limit(elements * (std::max(first, last) - first + 1));
  }
  return elements;
}

std::size_t elements_in(llvm::ArrayRef<clang::Expr*> list, const clang::ASTContext& context) {
  std::size_t elements = 0;
  for (const clang::Expr* element : list)
    if (element) elements = within_initialiser_limit(elements + elements_in(*element, context));
  return std::max<std::size_t>(elements, 1);
}

}  // namespace

std::function<void(const clang::Token&)> limit_tokens(clang::Preprocessor& preprocessor, Budget& budget,
                                                      clang::SourceLocation& place) {
  auto owned = std::make_unique<TokenLimits>(preprocessor, budget, place);
  TokenLimits& limits = *owned;
  preprocessor.addPPCallbacks(std::move(owned));
  preprocessor.setPreprocessToken(true);  // Also the tokens that the parser never sees, in a macro's arguments.
  return [&limits](const clang::Token& token) { limits.read(token); };
}

std::unique_ptr<clang::ASTConsumer> limit_structs() { return std::make_unique<StructLimit>(); }

// Clang has no callback between parsing a list in braces and filling in all that it stands for. So the linker's --wrap
// sends the parser's call of Sema::ActOnInitList here.
#define HEDDLE_ACT_ON_INIT_LIST \
  "_ZN5clang4Sema13ActOnInitListENS_14SourceLocationEN4llvm15MutableArrayRefIPNS_4ExprEEES1_"
clang::ExprResult real_act_on_list(clang::Sema&, clang::SourceLocation, clang::MultiExprArg,
                                   clang::SourceLocation) asm("__real_" HEDDLE_ACT_ON_INIT_LIST);
clang::ExprResult act_on_list(clang::Sema&, clang::SourceLocation, clang::MultiExprArg,
                              clang::SourceLocation) asm("__wrap_" HEDDLE_ACT_ON_INIT_LIST);

clang::ExprResult act_on_list(clang::Sema& sema, clang::SourceLocation open, clang::MultiExprArg list,
                              clang::SourceLocation close) {
  elements_in(list, sema.getASTContext());
  return real_act_on_list(sema, open, list, close);
}

}  // namespace heddle::compiler
