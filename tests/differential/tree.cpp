#include "tests/differential/tree.h"

#include <fmt/format.h>

#include <cctype>
#include <ranges>

namespace heddle::differential {
namespace {

// A statement to a line. A block's brace is followed by a space, and an initialiser's is not.
std::string lay_out(const std::string& text) {
  std::string lines;
  std::string open;  // 'b' for each block, and any other bracket as it is.
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    const bool starts_line = lines.empty() || lines.back() == '\n';
    if (next == ' ' && (starts_line || lines.back() == ' ')) continue;
    const bool opens_block = next == '{' && text[at + 1] == ' ';
    const bool closes_block = next == '}' && open.ends_with('b');
    if (next == '}' || next == ')') open.pop_back();
    if (starts_line) lines.append(2 * open.size(), ' ');
    if (next == '{' || next == '(') open += opens_block ? 'b' : next;
    lines += next;
    if (opens_block || closes_block || (next == ';' && (open.empty() || open.ends_with('b')))) lines += '\n';
  }
  return lines;
}

}  // namespace

bool uses_name(const std::string& text, const std::string& name) {
  const auto is_in_a_name = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(text[at]) || text[at] == '_');
  };
  for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1))
    if (!is_in_a_name(at - 1) && !is_in_a_name(at + name.size())) return true;
  return false;
}

std::string text_of(const Node& node) {
  std::string text;
  for (const Node& child : node.children | std::views::reverse)
    if (child.defines.empty() || uses_name(text, child.defines)) text.insert(0, text_of(child));
  return node.text + text;
}

Case Specimen::to_case() const {
  constexpr std::string_view fold = "#define FOLD(U, v) (hash = hash * 33 + ((v) == (v) ? AS(U, v) : 0))\n";
  const std::string code = lay_out(text_of(program));
  std::string source = fmt::format("#define PARAMETERS {}\n", parameters(setup));
  if (uses_name(code, "ARGUMENTS"))
    source += fmt::format("#define ARGUMENTS {}, n, m, u, step, wild, least, back\n", fmt::join(buffer_names, ", "));
  if (uses_name(code, "FOLD")) source += fold;
  return {setup, source + code};
}

}  // namespace heddle::differential
