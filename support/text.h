// Text and numbers as users write them, for Heddle's programs.
#pragma once

#include <iconv.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "support/file_contents.h"

namespace heddle {

// The decimal number that is all of the text. Nothing if more follows it, or it is out of range or not finite.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* const begin = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(begin, begin + text.size(), value);
  if (error != std::errc() || end != begin + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

// `bytes` begin with a byte-order mark. Nothing if they are not UTF-16.
inline std::optional<std::string> utf8_from_utf16(std::string bytes) {
  const iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return left == 0 ? std::optional(text) : std::nullopt;
}

// A file's text with no byte-order mark, and with LF for each line's end: CRLF, CR, or the CRCRLF of a file that was
// converted twice. Throws a std::runtime_error that names the file.
inline std::string text_of_file(const std::filesystem::path& path) {
  std::string bytes = contents_of(path);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    bytes = utf8_from_utf16(bytes).value_or(bytes + '\0');
  if (bytes.find('\0') != std::string::npos)
    throw std::runtime_error("'" + path.string() + "' is not text that can be read; save it as UTF-8");
  std::string text;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  for (std::string_view rest = bytes; !rest.empty();) {
    // Files that were joined have a mark at the start of each.
    while (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
    const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    text.append(rest.substr(0, end)).push_back('\n');
    rest.remove_prefix(end);
    rest.remove_prefix(rest.starts_with("\r\r\n") ? 3 : rest.starts_with("\r\n") ? 2 : rest.empty() ? 0 : 1);
  }
  return text;
}

// The words between blanks. A no-break space, which comes with text from a web page, is a blank too.
inline std::vector<std::string> words_in(std::string line) {
  for (std::size_t at = 0; (at = line.find("\xC2\xA0", at)) != std::string::npos;) line.replace(at, 2, "  ");
  std::istringstream words(line);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace heddle
