#include "tests/differential/generator/grammar.h"

#include <fmt/format.h>

#include <stdexcept>

namespace heddle::differential {

Grammar::Grammar(Random& random) {
  const auto bias = [&] { return random.one_of({1U, 6U, 6U, 6U, 24U}); };
  for (const auto& topics : {value_rules(), memory_rules(), control_rules()}) {
    for (const std::vector<Rules>& topic : topics) {
      for (const auto& [symbol, needs, weight, patterns] : topic) {
        const std::size_t share = 1000 * weight * bias() / patterns.size();
        for (const std::string_view pattern : patterns) choices_[symbol].push_back({needs, share * bias(), pattern});
      }
    }
  }
}

std::string_view Grammar::choose(std::string_view symbol, Traits traits, Random& random) const {
  const auto found = choices_.find(symbol);
  if (found == choices_.end()) throw std::logic_error(fmt::format("the grammar has no symbol ${}", symbol));
  std::string_view chosen;
  std::size_t total = 0;
  for (const auto& [needs, weight, pattern] : found->second) {
    if ((needs & ~traits) != 0) continue;
    total += weight;
    if (random.below(total) < weight) chosen = pattern;
  }
  if (total == 0) throw std::logic_error(fmt::format("no rule for ${} suits the traits {:#x}", symbol, traits));
  return chosen;
}

}  // namespace heddle::differential
