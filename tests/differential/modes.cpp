#include "tests/differential/modes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace heddle::differential {

std::string_view name_of(Mechanism mechanism) {
  return std::array{
      "scalar code", "packs", "constants", "a race", "tiles", "pieces", "a GPU"}[static_cast<unsigned>(mechanism)];
}

bool Mode::tests(Mechanism mechanism) const { return std::ranges::count(mechanisms, mechanism) != 0; }

std::vector<Mode> modes_named(std::string_view name) {
  using enum Mechanism;
  std::vector<Mode> modes{{"widest", {packs}},
                          {"avx2", {packs}, SimdLimit::avx2},
                          {"sse", {packs}, SimdLimit::sse},
                          {"scalar", {one_at_a_time}, SimdLimit::none},
                          {"forced-widest", {packs}, SimdLimit::widest, true},
                          {"forced-avx2", {packs}, SimdLimit::avx2, true},
                          {"forced-sse", {packs}, SimdLimit::sse, true},
                          {"tuned", {constants, race}},
                          {"tiled", {tiles}},
                          {"standin", {gpu}},
                          {"split", {gpu, pieces}}};
  std::string names = "cpu, gpu";
  for (const Mode& mode : modes) names += fmt::format(", {}", mode.name);
  std::erase_if(modes,
                [&](const Mode& mode) { return name != mode.name && name != (mode.uses_gpus() ? "gpu" : "cpu"); });
  if (modes.empty()) throw std::invalid_argument(fmt::format("the mode '{}' is not one of {}", name, names));
  return modes;
}

}  // namespace heddle::differential
