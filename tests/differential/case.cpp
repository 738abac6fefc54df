#include "tests/differential/case.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "support/arithmetic.h"

namespace heddle::differential {

void to_json(nlohmann::json& json, const Type& type) { json = type.name(); }
void from_json(const nlohmann::json& json, Type& type) { type = Type::named(json.get<std::string>()).value(); }
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, u, step, wild, least, swaps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, mode, seed, is_lenient, misalignment, global, local, offset, types, launches)

std::size_t Launch::buffer_for(std::size_t argument) const {
  const bool is_swapped = argument < 2 * input_count && (swaps >> argument % input_count & 1) != 0;
  return is_swapped ? (argument + input_count) % (2 * input_count) : argument;
}

std::uint64_t Setup::elements() const { return round_up(16 * items() + 4096, 4096); }

Type Setup::type_of(std::size_t buffer) const {
  if (buffer < 2 * input_count) return types[buffer % input_count];
  return {buffer == 2 * input_count ? Scalar::u64 : Scalar::u32};
}

std::array<std::int64_t, scalar_count> Setup::scalars(const Launch& launch) const {
  return {static_cast<std::int64_t>(items()),
          static_cast<std::int64_t>(elements()),
          launch.u,
          launch.step,
          launch.wild,
          launch.least,
          -std::int64_t{launch.least}};
}

std::string parameters(const Setup& setup) {
  std::string text;
  for (std::size_t buffer = 0; buffer < buffer_count; ++buffer)
    text += fmt::format("global {}{}* {}, ", buffer < input_count ? "const " : "", setup.type_of(buffer).name(),
                        buffer_names[buffer]);
  return text + "int n, int m, int u, int step, uint wild, int least, long back";
}

std::string to_text(const Case& test) {
  return fmt::format("// {}\n{}", nlohmann::json(test.setup).dump(), test.source);
}

Case from_text(const std::string& text) {
  const std::size_t end = text.find('\n');
  return {nlohmann::json::parse(text.substr(2, end - 2)).get<Setup>(), text.substr(end + 1)};
}

}  // namespace heddle::differential
