// What came of trying a case.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::differential {

// The last two are faults of the kernel, as GCC finds, and not of Heddle.
enum class Outcome { agrees, wrong, error, crash, hang, invalid, undefined };

inline std::string_view name_of(Outcome outcome) {
  return std::array{
      "agrees", "wrong", "error", "crash", "hang", "invalid", "undefined"}[static_cast<unsigned>(outcome)];
}

struct Verdict {
  Outcome outcome = Outcome::agrees;
  std::string message;
  std::vector<std::string> seen;  // Those of its mode's mechanisms that came into play.
};

}  // namespace heddle::differential
