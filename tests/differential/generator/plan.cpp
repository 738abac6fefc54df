#include "tests/differential/generator/plan.h"

#include <fmt/format.h>

#include <limits>

namespace heddle::differential {
namespace {

std::uint64_t volume_of(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

Traits draw_traits(const Mode& mode, Random& random) {
  using namespace trait;
  Traits traits = random.one_in(2) ? groups : 0;
  if (traits == groups && random.one_in(3)) traits |= barriers;
  for (const Traits feature : {lenient, vectors, reals, arrays, helpers})
    if (random.one_in(3)) traits |= feature;
  // These keep a launch from being cut.
  for (const Traits feature : {atomics, gotos, scatters})
    if (random.one_in(mode.cuts_launches() ? 16 : 3)) traits |= feature;
  return traits;
}

void draw_range(Setup& setup, const Mode& mode, Random& random) {
  const unsigned dimensions = random.one_of({1U, 1U, 1U, 2U, 2U, 3U});
  const bool is_tall = dimensions == 2 && random.one_in(3);  // Enough for rows to run together.
  const bool are_columns = is_tall && random.one_in(3);
  Extent groups{1, 1, 1};
  do {
    for (unsigned d = 0; d < dimensions; ++d) {
      setup.local[d] = d == 0 ? random.one_of({1U, 3U, 4U, 8U, 8U, 16U, 16U, 16U, 19U, 32U, 48U, 64U, 67U, 128U, 256U})
                              : random.one_of({1U, 1U, 2U, 3U, 4U, 8U, 16U});
      if (are_columns) setup.local[d] = d == 0 ? random.one_of({1U, 2U, 4U}) : 64;
      const unsigned most = dimensions == 1 ? 700 : is_tall && d == 1 ? 300 : dimensions == 2 ? 40 : 12;
      groups[d] = 1 + random.below(most) / setup.local[d];
      setup.global[d] = groups[d] * setup.local[d];
    }
  } while (volume_of(setup.local) > most_items_in_a_group || setup.items() > most_items ||
           (is_tall && setup.global[1] < 128) || (mode.cuts_launches() && groups[dimensions - 1] < 2));

  const bool is_uniform = !random.one_in(5), has_offset = random.one_in(3);
  for (unsigned d = 0; d < dimensions; ++d) {
    if (!is_uniform && groups[d] > 1) setup.global[d] -= random.below(setup.local[d]);
    if (has_offset)
      setup.offset[d] = random.one_of<std::uint64_t>({0, 1, 3, 16, 1001, 0x7FFFFFF5, 0xFFFFFFF9, 1ULL << 40});
  }
}

Launch draw_launch(bool is_first, Random& random) {
  using Limits = std::numeric_limits<std::int32_t>;
  const auto any_word = static_cast<std::uint32_t>(random.bits());
  return {.u = static_cast<std::int32_t>(random.below(8)),
          .step = random.one_of({1, 1, 2, 3, 4}),
          .wild = random.one_of({0U, 1U << 31, 1U << 31, 1U << 16, any_word}) - random.below(40),
          .least = random.one_of({Limits::min(), Limits::min(), -5, 0, Limits::max() - (1 << 17)}),
          .swaps = is_first ? 0 : random.below(1 << input_count)};
}

Layout draw_layout(Traits traits, const Grammar& grammar, Random& random) {
  const unsigned small = random.below(8);
  Layout layout;
  if (random.one_in((traits & trait::vectors) != 0 ? 2 : 5))
    layout.owned = random.one_of({2U, 2U, 3U, 4U, 4U, 8U, 16U});
  if (random.one_in(8)) {
    const std::array<Layout, 5> guarded{{{"(i / 2)", "i & 1"},
                                         {"u", fmt::format("i == {}", small)},
                                         {"(i - u)", "i >= u"},
                                         {"(z * height + y)", "x == 0"},
                                         {"group", "lid == 0"}}};
    const Layout& chosen = guarded[random.below(guarded.size() - ((traits & trait::groups) != 0 ? 0 : 1))];
    return {chosen.home, chosen.guard, layout.owned};
  }
  layout.home = grammar.choose("home", traits | (layout.owned == 1 ? trait::owns_one : 0), random);
  if (const std::size_t at = layout.home.find("$J"); at != std::string::npos)
    layout.home.replace(at, 2, std::to_string(small));
  return layout;
}

void draw_ids(Plan& plan, Random& random) {
  const Setup& setup = plan.setup;
  plan.x = setup.offset[0] == 0 ? "get_global_id(0)" : "(get_global_id(0) - get_global_offset(0))";
  if ((plan.traits & trait::groups) != 0 && random.one_in(4))
    plan.x = "(get_group_id(0) * get_enqueued_local_size(0) + get_local_id(0))";
  plan.id = setup.items() == setup.global[0] ? plan.x
            : random.one_in(6)               ? "get_global_linear_id()"
            : random.one_in(5)               ? "(z * width + x) * height + y"
            : setup.global[2] == 1           ? "y * width + x"
                                             : "(z * height + y) * width + x";
}

}  // namespace

Plan draw_plan(std::uint32_t seed, const Mode& mode, const Grammar& grammar, Random& random) {
  Plan plan{.setup = {.mode = std::string(mode.name), .seed = seed}, .traits = draw_traits(mode, random)};
  Setup& setup = plan.setup;
  setup.is_lenient = (plan.traits & trait::lenient) != 0;
  setup.misalignment = setup.is_lenient ? random.one_of({0U, 0U, 16U, 48U}) : 0;
  draw_range(setup, mode, random);
  setup.launches.clear();
  while (setup.launches.size() < (mode.tests(Mechanism::tiles) ? 3 : 2))
    setup.launches.push_back(draw_launch(setup.launches.empty(), random));

  using enum Scalar;
  const bool has_reals = (plan.traits & trait::reals) != 0;
  for (Type& type : setup.types) {
    type.scalar = has_reals && random.one_in(2) ? random.one_of({f32, f32, f64})
                                                : random.one_of({i8, u8, u8, i16, u16, i32, i32, u32, u32, i64, u64});
    plan.scalars.push_back(type.scalar);
  }
  plan.scalars.push_back(random.one_of({i32, u32}));
  plan.scalars.push_back(static_cast<Scalar>(random.below(has_reals ? 10 : 8)));
  for (int count = 0; count < 2; ++count) plan.widths.push_back(random.one_of({2U, 2U, 3U, 3U, 4U, 4U, 4U, 8U, 16U}));
  for (Layout& layout : plan.layouts) layout = draw_layout(plan.traits, grammar, random);
  plan.tile_type = {random.one_of(plan.scalars)};
  plan.table_size = random.one_of({2U, 4U, 5U, 8U, 9U, 20U});
  draw_ids(plan, random);

  // In a small kernel LLVM can match one access with the next, as it cannot among many.
  const unsigned size = random.below(10);
  plan.statements = size < 3 ? random.below(3) : 2 + random.below(4);
  plan.statement_depth = size < 3 ? 0 : size < 8 ? 1 : 2;
  plan.expression_depth = size < 3 ? static_cast<int>(random.below(4)) : random.one_of({1, 1, 2});
  return plan;
}

}  // namespace heddle::differential
