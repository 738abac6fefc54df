#include "tests/standin/ptx/lexer.h"

#include <algorithm>
#include <charconv>

#include "tests/standin/failure.h"

namespace heddle::standin::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}
bool in_word(char c) { return starts_name(c) || is_digit(c) || c == '.'; }

}  // namespace

void Lexer::skip_blanks() {
  for (;;) {
    std::size_t length = std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size());
    if (rest_.starts_with("//")) length = std::min(rest_.find('\n'), rest_.size());
    if (rest_.starts_with("/*")) length = std::min(rest_.find("*/", 2), rest_.size() - 2) + 2;
    if (length == 0) return;
    line_ += static_cast<unsigned>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }
}

std::string_view Lexer::next() {
  skip_blanks();
  std::size_t length = static_cast<std::size_t>(std::ranges::find_if_not(rest_, in_word) - rest_.begin());
  if (rest_.starts_with('"')) length = rest_.find('"', 1) + 1;
  const std::string_view previous = std::exchange(token_, rest_.substr(0, std::max<std::size_t>(length, 1)));
  rest_.remove_prefix(token_.size());
  return previous;
}

bool Lexer::at_number() const { return !token_.empty() && (is_digit(token_[0]) || token_ == "-"); }

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) unexpected(fmt::format("'{}'", token));
}

std::string_view Lexer::name() {
  if (token_.empty() || !starts_name(token_[0])) unexpected("a name");
  return next();
}

std::uint64_t Lexer::number() {
  const bool negative = accept("-");
  std::string_view digits = token_;
  if (digits.ends_with('U')) digits.remove_suffix(1);
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.size() > 2 && digits[0] == '0' && std::string_view("xXfFdD").find(digits[1]) != std::string_view::npos) {
    base = 16;
    digits.remove_prefix(2);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end()) unexpected("a number");
  next();
  return negative ? 0 - value : value;
}

void Lexer::unexpected(std::string_view wanted) const {
  fail(CUDA_ERROR_INVALID_PTX, "line {}: expected {}, found '{}'", line_, wanted, token_);
}

}  // namespace heddle::standin::ptx
