// The ways in which Heddle can run a kernel.
#pragma once

#include <string_view>
#include <vector>

#include "support/simd.h"

namespace heddle::differential {

// What a mode is there to test. Not every kernel brings it into play.
enum class Mechanism {
  one_at_a_time,
  packs,
  constants,  // Code was made for the values of scalar arguments.
  race,
  tiles,
  pieces,
  gpu,
};

std::string_view name_of(Mechanism mechanism);

struct Mode {
  bool tests(Mechanism mechanism) const;
  bool uses_gpus() const { return tests(Mechanism::gpu); }
  bool cuts_launches() const { return tests(Mechanism::tiles) || tests(Mechanism::pieces); }

  std::string_view name;
  std::vector<Mechanism> mechanisms;
  SimdLimit simd = SimdLimit::widest;
  bool always_vectorise = false;
};

// The mode of that name, or all of "cpu" or of "gpu". Throws std::invalid_argument, which lists the names.
std::vector<Mode> modes_named(std::string_view name);

}  // namespace heddle::differential
