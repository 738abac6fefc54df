#include "compiler/frontend/option_words.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/frontend/options.h"

namespace heddle::compiler {
namespace {

// Each of these takes something from the start of `rest`, and adds what it stands for to `word`.

void take_character(llvm::StringRef& rest, std::string& word) {
  if (rest.starts_with("\\\"")) rest = rest.drop_front();
  word += rest.front();
  rest = rest.drop_front();
}

void take_double_quoted(llvm::StringRef& rest, std::string& word) {
  rest = rest.drop_front();
  while (!rest.consume_front("\"")) {
    if (rest.empty()) throw InvalidOption("a double quote in the options is not closed");
    take_character(rest, word);
  }
}

// Takes nothing, and returns false, if the quote is an ordinary character, as in '\n' or a folder named Ada's.
bool take_single_quoted(llvm::StringRef& rest, std::string& word) {
  const std::size_t close = rest.find('\'', 1);
  if (close == llvm::StringRef::npos) return false;
  const llvm::StringRef inside = rest.slice(1, close);
  const bool starts_value = word.empty() || word == "-D" || word == "-U" || word == "-I";
  const bool has_spaces = llvm::any_of(inside, llvm::isSpace);
  const bool is_character =
      inside == " " || inside == "\"" || (inside.size() <= 2 && !has_spaces && !inside.contains('"'));
  if (is_character && !starts_value)
    word += rest.take_front(close + 1);
  else if (starts_value || (word.ends_with('=') && has_spaces))
    word += inside;
  else
    return false;
  rest = rest.drop_front(close + 1);
  return true;
}

bool take_line_continuation(llvm::StringRef& rest) {
  return rest.consume_front("\\\n") || rest.consume_front("\\\r\n");
}

std::string take_word(llvm::StringRef& rest) {
  std::string word;
  while (!rest.empty() && !llvm::isSpace(rest.front())) {
    if (take_line_continuation(rest) || (rest.front() == '\'' && take_single_quoted(rest, word))) continue;
    if (rest.front() == '"')
      take_double_quoted(rest, word);
    else if (rest.consume_front("\\ "))
      word += ' ';
    else
      take_character(rest, word);
  }
  return word;
}

}  // namespace

std::vector<std::string> option_words(std::string_view options) {
  std::vector<std::string> words;
  for (llvm::StringRef rest = options; !(rest = rest.ltrim()).empty();)
    if (!take_line_continuation(rest)) words.push_back(take_word(rest));
  return words;
}

}  // namespace heddle::compiler
