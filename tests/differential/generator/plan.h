// What is decided about a kernel before any of it is written.
#pragma once

#include "tests/differential/case.h"
#include "tests/differential/generator/grammar.h"
#include "tests/differential/modes.h"

namespace heddle::differential {

// Which elements of an output belong to a work-item. See $OUT in the grammar.
struct Layout {
  std::string home;
  std::string guard;  // Empty if every work-item has some.
  unsigned owned = 1;
};

struct Plan {
  Setup setup;
  Traits traits = 0;
  std::vector<Scalar> scalars;   // Those that it mostly computes in.
  std::vector<unsigned> widths;  // Of its vectors.
  std::array<Layout, input_count> layouts;
  Type tile_type;
  unsigned table_size = 0;
  unsigned statements = 0;  // At the top level.
  int statement_depth = 0;
  int expression_depth = 0;
  std::string x;  // How it finds its column, and its number in the range.
  std::string id;
};

Plan draw_plan(std::uint32_t seed, const Mode& mode, const Grammar& grammar, Random& random);

}  // namespace heddle::differential
