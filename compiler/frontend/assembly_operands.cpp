#include "compiler/frontend/assembly_operands.h"

namespace heddle::compiler {

void AssemblyOperands::notice_keyword(clang::Token& token) {
  using namespace clang::tok;
  if (token.is(identifier) && token.getIdentifierInfo()->isStr("asm")) {
    is_asm_a_name_ |= !may_start_statement_;
    if (!is_asm_a_name_) token.setKind(kw_asm);
  }
  may_start_statement_ = token.isAnnotation() || token.isOneOf(semi, l_brace, r_brace, r_paren, colon, kw_else, kw_do);
}

void AssemblyOperands::notice(clang::Token& token) {
  notice_keyword(token);
  if (token.isOneOf(clang::tok::kw_asm, clang::tok::semi)) is_in_statement_ = token.is(clang::tok::kw_asm);
  if (!is_in_statement_ || token.isNot(clang::tok::string_literal)) return;
  std::string text = preprocessor_.getSpelling(token);
  llvm::StringRef letter = llvm::StringRef(text).trim('"');
  if (!letter.consume_front("=") && !letter.consume_front("+")) return;
  letter.consume_front("&");
  if (letter.size() != 1 || letter == "r") return;
  text.insert(text.size() - 2, "r");
  preprocessor_.CreateString(text, token, token.getLocation(), token.getLocation());
}

}  // namespace heddle::compiler
