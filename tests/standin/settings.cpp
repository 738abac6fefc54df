#include "tests/standin/settings.h"

#include <charconv>
#include <cstdlib>
#include <sstream>

#include "tests/standin/failure.h"

namespace heddle::standin {
namespace {

std::string text_of(const char* name) {
  const char* given = std::getenv(name);
  return given ? given : "";
}

// In lower case and without white space.
std::vector<std::string> fields_of(const char* name, char separator) {
  std::string text = lower_case(text_of(name));
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  std::vector<std::string> fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

// K, M and G multiply by powers of 1024.
std::uint64_t parse_number(const char* name, std::string_view text, std::uint64_t least, std::uint64_t most) {
  const std::size_t suffix = text.empty() ? std::string_view::npos : std::string_view("kmg").find(text.back());
  const std::size_t shift = suffix == std::string_view::npos ? 0 : 10 * (suffix + 1);
  if (shift != 0) text.remove_suffix(1);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require(error == std::errc() && end == text.end() && value <= most >> shift && value << shift >= least,
          CUDA_ERROR_INVALID_VALUE, "{}='{}' is not valid; it takes whole numbers from {} to {}", name, text_of(name),
          least, most);
  return value << shift;
}

int number(const char* name, int otherwise, unsigned least, unsigned most) {
  const std::vector<std::string> fields = fields_of(name, '\0');
  return fields.empty() ? otherwise : static_cast<int>(parse_number(name, fields[0], least, most));
}

// The list's last number serves the remaining devices.
std::uint64_t number_for_device(const char* name, std::size_t device, std::uint64_t otherwise) {
  const std::vector<std::string> fields = fields_of(name, ',');
  if (fields.empty()) return otherwise;
  return parse_number(name, fields[std::min(device, fields.size() - 1)], 1, std::uint64_t{1} << 50);
}

std::optional<Injection> read_injection() {
  constexpr const char* name = "STANDIN_FAIL";
  std::vector<std::string> fields = fields_of(name, ':');
  if (fields.empty()) return std::nullopt;
  require(fields.size() == 3, CUDA_ERROR_INVALID_VALUE, "{}='{}' is not valid; it takes CALL:N:CODE or CALL:N+:CODE",
          name, text_of(name));
  const bool and_later = fields[1].ends_with('+');
  if (and_later) fields[1].pop_back();
  return Injection{fields[0], parse_number(name, fields[1], 1, std::uint64_t{1} << 50), and_later,
                   static_cast<CUresult>(parse_number(name, fields[2], 1, CUDA_ERROR_UNKNOWN))};
}

}  // namespace

std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return text;
}

Settings read_settings() {
  Settings settings{
      .latency = std::chrono::microseconds(number("STANDIN_LATENCY_US", 20, 0, 60'000'000)),
      .driver_version = number("STANDIN_DRIVER_VERSION", 12000, 11030, 13000),
      .architecture = number("STANDIN_SM", 75, 50, 121),
      .registers = number("STANDIN_REGISTERS", 32, 1, 255),
      .peers = number("STANDIN_PEERS", 1, 0, 1) != 0,
      .pageable_copies_block = number("STANDIN_PAGEABLE_BLOCKS", 0, 0, 1) != 0,
      .log = number("STANDIN_LOG", 0, 0, 1) != 0,
      .prints_counts = number("STANDIN_COUNT", 0, 0, 1) != 0,
      .is_idle = number("STANDIN_IDLE", 0, 0, 1) != 0,
      .ptx_folder = text_of("STANDIN_SAVE_PTX"),
      .injection = read_injection(),
  };
  const auto count = static_cast<std::size_t>(number("STANDIN_GPUS", 1, 0, 64));
  for (std::size_t device = 0; device < count; ++device)
    settings.devices.push_back({number_for_device("STANDIN_MEMORY", device, std::uint64_t{2} << 30),
                                number_for_device("STANDIN_SPEED", device, 0),
                                number_for_device("STANDIN_BANDWIDTH", device, 0)});
  return settings;
}

}  // namespace heddle::standin
