#include "tests/differential/shrink.h"

#include <set>

namespace heddle::differential {
namespace {

// The nearest ones.
void find_like_descendants(const Node& node, const std::string& kind, std::vector<Node>& found) {
  for (const Node& child : node.children) {
    if (child.kind == kind)
      found.push_back(child);
    else
      find_like_descendants(child, kind, found);
  }
}

std::vector<Node> replacements_for(const Node& node) {
  std::vector<Node> replacements;
  const std::string text = text_of(node);
  for (const std::string& simple : node.simplest) {
    if (simple == text) return replacements;
    replacements.push_back({.text = simple, .kind = node.kind, .simplest = node.simplest});
  }
  if (!node.kind.empty()) find_like_descendants(node, node.kind, replacements);
  return replacements;
}

// No size grows, so what the source assumes of its range stays true.
std::vector<Setup> plainer_setups(const Setup& setup) {
  std::vector<Setup> setups;
  const auto plainer = [&]() -> Setup& { return setups.emplace_back(setup); };
  for (std::ptrdiff_t index = 0; setup.launches.size() > 1 && index < std::ssize(setup.launches); ++index) {
    std::vector<Launch>& launches = plainer().launches;
    launches.erase(launches.begin() + index);
  }
  if (setup.launches.front().swaps != 0) plainer().launches.front().swaps = 0;
  if (setup.misalignment != 0) plainer().misalignment = 0;
  if (setup.is_lenient && setup.misalignment == 0) plainer().is_lenient = false;
  if (setup.offset != Extent{}) plainer().offset = {};
  for (std::size_t d = 0; d < 3; ++d) {
    const std::uint64_t local = setup.local[d], groups = setup.global[d] / local;
    for (const std::uint64_t fewer : {std::uint64_t{1}, (groups + 1) / 2, groups})
      if (fewer * local < setup.global[d]) plainer().global[d] = fewer * local;
    if (local == 1 || setup.global[d] != local) continue;
    Setup& halved = plainer();
    halved.global[d] = halved.local[d] = local / 2;
  }
  return setups;
}

class Shrinker {
 public:
  Shrinker(Specimen& specimen, const std::function<bool(const Case&)>& still_fails, unsigned most_trials)
      : specimen_(specimen), still_fails_(still_fails), trials_left_(most_trials), best_(to_text(specimen.to_case())) {}

  // Statements go before the expressions in them, since most expressions go with their statements.
  void run() {
    for (std::string before; before != best_;) {
      before = best_;
      while (simplify_setup()) continue;
      simplify(specimen_.program, true);
      simplify(specimen_.program, false);
    }
  }

 private:
  // Whether the change that has just been made is to be kept. One that does not show in the text is not.
  bool is_progress() {
    const Case test = specimen_.to_case();
    std::string text = to_text(test);
    if (trials_left_ == 0 || text == best_ || !tried_.insert(std::hash<std::string>()(text)).second) return false;
    --trials_left_;
    if (!still_fails_(test)) return false;
    best_ = std::move(text);
    return true;
  }

  template <class Part>
  bool replace(Part& part, std::vector<Part> replacements) {
    for (Part& replacement : replacements) {
      std::swap(part, replacement);
      if (is_progress()) return true;
      std::swap(part, replacement);
    }
    return false;
  }

  bool simplify_setup() { return replace(specimen_.setup, plainer_setups(specimen_.setup)); }

  // From the end, so that uses go before their definitions.
  void simplify(Node& node, bool only_statements) {
    if (!only_statements || node.kind == "statement")
      while (replace(node, replacements_for(node))) continue;
    for (std::size_t index = node.children.size(); index-- > 0;) simplify(node.children[index], only_statements);
  }

  Specimen& specimen_;
  const std::function<bool(const Case&)>& still_fails_;
  unsigned trials_left_;
  std::string best_;
  std::set<std::size_t> tried_;
};

}  // namespace

Specimen shrink(Specimen specimen, const std::function<bool(const Case&)>& still_fails, unsigned most_trials) {
  Shrinker(specimen, still_fails, most_trials).run();
  return specimen;
}

}  // namespace heddle::differential
