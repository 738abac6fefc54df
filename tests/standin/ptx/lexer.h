// Cuts PTX into words (names, directives, opcodes, numbers, strings) and single marks.
#pragma once

#include <cstdint>
#include <string_view>

namespace heddle::standin::ptx {

class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { next(); }

  // Empty at the end of the text.
  std::string_view peek() const { return token_; }
  unsigned line() const { return line_; }
  bool at_number() const;

  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string_view name();
  // An integer in two's complement, or the bits of a 0f or 0d literal.
  std::uint64_t number();

  [[noreturn]] void unexpected(std::string_view wanted) const;

 private:
  void skip_blanks();

  std::string_view rest_;
  std::string_view token_;
  unsigned line_ = 1;
};

}  // namespace heddle::standin::ptx
