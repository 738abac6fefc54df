#include <algorithm>
#include <bit>
#include <clocale>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string_view>

#include "compiler/builtins/printf.h"

namespace heddle::compiler {
namespace {

using Kind = PrintfArgument::Kind;
using Word = std::uint64_t;

// Widths and precisions of more digits are not understood: no line of output is a megabyte long.
constexpr std::size_t max_digits = 6;

struct Argument {
  Kind kind;
  std::span<const Word> words;
};

// One %[flags][width][.precision][vector][length]conversion.
struct Specification {
  std::string layout;  // As far as the precision, which C's printf takes as it is.
  unsigned bits = 32;  // Of an integer.
  char conversion = 0;
};

bool is_one_of(char character, std::string_view set) { return set.find(character) != std::string_view::npos; }

std::string_view take_while(std::string_view& text, std::string_view set, std::size_t limit = std::string_view::npos) {
  const std::string_view taken = text.substr(0, std::min(text.find_first_not_of(set), limit));
  text.remove_prefix(taken.size());
  return taken;
}

// `text` starts after a percent sign, and is left after the specification.
std::optional<Specification> parse(std::string_view& text) {
  constexpr std::string_view digits = "0123456789";
  Specification result{.layout = "%"};
  result.layout += take_while(text, "-+ #0");
  result.layout += take_while(text, digits, max_digits);
  if (!take_while(text, ".", 1).empty()) result.layout.append(".").append(take_while(text, digits, max_digits));
  if (!take_while(text, "v", 1).empty()) take_while(text, digits);  // The argument knows its own width.
  const std::string_view length = take_while(text, "hlzt", 2);
  result.bits = length == "hh" ? 8 : length == "h" ? 16 : length.empty() || length == "hl" ? 32 : 64;
  const std::string_view conversion = take_while(text, "diouxXfFeEgGaAcsp%", 1);
  if (conversion.empty()) return std::nullopt;
  result.conversion = conversion[0];
  return result;
}

template <class Value>
void append_printed(std::string& out, const std::string& format, Value value) {
  const auto size = static_cast<std::size_t>(std::max(std::snprintf(nullptr, 0, format.c_str(), value), 0));
  const std::size_t start = out.size();
  out.resize(start + size);
  std::snprintf(out.data() + start, size + 1, format.c_str(), value);
}

void append_number(std::string& out, const Specification& specification, Kind kind, Word word) {
  const char conversion = specification.conversion;
  const unsigned unused_bits = 64 - specification.bits;
  if (is_one_of(conversion, "fFeEgGaA")) {
    const double value =
        kind == Kind::real ? std::bit_cast<double>(word) : static_cast<double>(static_cast<std::int64_t>(word));
    append_printed(out, specification.layout + conversion, value);
  } else if (is_one_of(conversion, "di")) {
    append_printed(out, specification.layout + "lld", static_cast<long long>(word << unused_bits) >> unused_bits);
  } else if (conversion == 'c') {
    append_printed(out, specification.layout + 'c', static_cast<int>(word & 0xff));
  } else if (conversion == 'p') {
    append_printed(out, specification.layout + 'p', reinterpret_cast<void*>(word));
  } else {
    append_printed(out, specification.layout + "ll" + conversion,
                   static_cast<unsigned long long>(word << unused_bits >> unused_bits));
  }
}

const char* string_of(const PrintfStrings& strings, const Argument& argument) {
  if (argument.kind != Kind::pointer) return nullptr;
  const auto place = std::bit_cast<PrintfStringPlace>(argument.words[1]);
  if (place.index >= strings.strings.size()) return nullptr;
  const std::string& string = strings.strings[place.index];
  return string.c_str() + std::min<std::size_t>(place.offset, string.size());
}

void append_argument(std::string& out, const PrintfStrings& strings, const Specification& specification,
                     const Argument& argument) {
  if (specification.conversion == 's') {
    const char* string = string_of(strings, argument);
    append_printed(out, specification.layout + 's', string ? string : "(not a string literal)");
    return;
  }
  const std::span<const Word> components = argument.kind == Kind::pointer ? argument.words.first(1) : argument.words;
  for (const Word& component : components) {
    if (&component != components.data()) out += ',';
    append_number(out, specification, argument.kind, component);
  }
}

// A specification that is malformed or has no argument is printed as it stands.
void append_record(std::string& out, const PrintfStrings& strings, std::span<const Argument> arguments) {
  const char* format = arguments.empty() ? nullptr : string_of(strings, arguments[0]);
  std::size_t next = 1;
  for (std::string_view rest = format ? format : ""; !rest.empty();) {
    const std::string_view start = rest;
    rest.remove_prefix(1);
    const std::optional<Specification> specification = start[0] == '%' ? parse(rest) : std::nullopt;
    if (specification && specification->conversion == '%') {
      out += '%';
    } else if (specification && next < arguments.size()) {
      append_argument(out, strings, *specification, arguments[next++]);
    } else {
      out += start.substr(0, start.size() - rest.size());
    }
  }
}

// The host program may have chosen a locale with a decimal comma.
class ClassicLocale {
 public:
  ClassicLocale() : classic_(newlocale(LC_ALL_MASK, "C", nullptr)), previous_(uselocale(classic_)) {}
  ClassicLocale(const ClassicLocale&) = delete;
  ClassicLocale& operator=(const ClassicLocale&) = delete;
  ~ClassicLocale() {
    uselocale(previous_);
    freelocale(classic_);
  }

 private:
  locale_t classic_;
  locale_t previous_;
};

std::vector<Word> claimed_words(std::span<const std::byte> buffer) {
  if (buffer.size() < sizeof(Word)) return {};
  Word claimed = 0;
  std::memcpy(&claimed, buffer.data(), sizeof claimed);
  std::vector<Word> words(std::min<Word>(claimed, buffer.size() / sizeof(Word) - 1));
  std::ranges::copy(buffer.subspan(sizeof(Word), words.size() * sizeof(Word)),
                    std::as_writable_bytes(std::span(words)).begin());
  return words;
}

}  // namespace

std::string format_printf_records(const PrintfStrings& strings, std::span<const std::byte> buffer) {
  const ClassicLocale locale;
  const std::vector<Word> words = claimed_words(buffer);
  std::string out;
  std::vector<Argument> arguments;
  for (std::span<const Word> rest = words; !rest.empty() && rest[0] < strings.calls.size();) {
    const std::vector<PrintfArgument>& call = strings.calls[rest[0]];
    rest = rest.subspan(1);
    arguments.clear();
    for (const PrintfArgument& argument : call) {
      if (argument.words > rest.size()) return out;  // The record that did not fit.
      arguments.push_back({argument.kind, rest.first(argument.words)});
      rest = rest.subspan(argument.words);
    }
    append_record(out, strings, arguments);
  }
  return out;
}

}  // namespace heddle::compiler
