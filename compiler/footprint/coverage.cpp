#include "compiler/footprint/coverage.h"

#include <algorithm>
#include <utility>

namespace heddle::compiler::footprint {
namespace {

using Inequality = Region::Inequality;

// Runs of `length` bytes, at `start` plus each sum of one multiple of each stride.
struct Lattice {
  struct Axis {
    Wide stride;
    Wide steps;  // The greatest multiple.
    auto operator<=>(const Axis&) const = default;
  };

  std::uint16_t argument = 0;
  std::vector<Axis> axes;
  Wide start = 0;
  Wide length = 1;

  auto operator<=>(const Lattice&) const = default;

  void add(Wide factor, const Interval& range) {
    start += factor * (factor > 0 ? range.low : range.high);
    if (factor != 0 && range.width() > 0) axes.push_back({factor > 0 ? factor : -factor, range.width()});
  }
  void add(const Sum& sum, const Region& region) {
    start += sum.constant;
    for (const auto& [variable, factor] : sum.addends()) add(factor, region.box(variable));
  }
  // Joins the runs that touch.
  void close_up() {
    std::ranges::sort(axes);
    for (; !axes.empty() && axes.front().stride <= length; axes.erase(axes.begin()))
      length += axes.front().stride * axes.front().steps;
  }
};

bool has_only_variables_before(const Sum& sum, std::size_t count) {
  return sum.addends().empty() || static_cast<std::size_t>(sum.addends().back().variable) < count;
}

// Shrinks the region to about where the guard holds, by inequalities on the variables that it has now.
bool narrow_to(Term guard, Interpreter& interpreter) {
  Region& region = interpreter.region();
  const Region::Mark before = region.mark();
  std::vector<Interval> boxes;
  std::vector<Inequality> inequalities;
  {
    const Interpreter::Scope scope(interpreter);
    if (!interpreter.assume(guard)) return false;
    for (std::size_t index = 0; index < before.variables; ++index)
      boxes.push_back(region.box(static_cast<Variable>(index)));
    for (const Inequality& inequality : region.inequalities().subspan(before.inequalities))
      if (has_only_variables_before(inequality.sum, before.variables)) inequalities.push_back(inequality);
  }
  for (std::size_t index = 0; index < boxes.size(); ++index)
    region.restrict(static_cast<Variable>(index), boxes[index]);
  return std::ranges::all_of(inequalities, [&](const auto& each) { return region.restrict(each.sum, each.range); });
}

// Whether each point of the region comes with those of all earlier iterations.
bool starts_at_first_iteration(Variable counter, const Region& region) {
  return region.box(counter).low == 0 && std::ranges::all_of(region.inequalities(), [&](const Inequality& inequality) {
           const std::int64_t factor = inequality.sum.factor_of(counter);
           const Interval box = region.box(inequality.sum);
           return factor == 0 || (factor > 0 ? inequality.range.low <= box.low : inequality.range.high >= box.high);
         });
}

// All the values of `offset`, if each inequality is on a part of it that has no gaps and is apart from the others.
std::optional<Lattice> values_of(const Sum& offset, const Region& region) {
  std::vector<Inequality> parts;
  for (const Inequality& inequality : region.inequalities()) {
    Sum sum = region.without_fixed_variables(inequality.sum);
    const Interval box = region.box(sum);
    if (inequality.range.contains(box)) continue;
    const Wide constant = std::exchange(sum.constant, 0);
    auto part = std::ranges::find_if(parts, [&](const Inequality& other) { return other.sum.has_addends_of(sum); });
    if (part == parts.end()) part = parts.insert(part, {sum, region.box(sum)});
    part->range = {std::max(part->range.low, inequality.range.low - constant),
                   std::min(part->range.high, inequality.range.high - constant)};
  }

  Lattice lattice;
  Value rest = region.without_fixed_variables(offset);
  std::vector<Variable> used;
  for (const auto& [sum, range] : parts) {
    Lattice own;
    own.add(sum, region);
    own.close_up();
    if (!own.axes.empty() || range.empty()) return std::nullopt;
    const std::int64_t times = rest->factor_of(sum.addends().front().variable) / sum.addends().front().factor;
    rest = plus(rest, -times, sum);
    for (const auto& [variable, factor] : sum.addends()) {
      if (!rest || rest->factor_of(variable) != 0 || std::ranges::count(used, variable) != 0) return std::nullopt;
      used.push_back(variable);
    }
    lattice.add(times, range);
  }
  lattice.add(*rest, region);
  return lattice;
}

// Guesses the work-items and iterations that make the store, and then makes sure that none of them can escape it.
std::optional<Lattice> stored_by(const SureStore& store, const Formula& formula, Interpreter& interpreter) {
  const Interpreter::Scope scope(interpreter);
  Region& region = interpreter.region();
  const std::size_t ids = region.mark().variables;
  for (Term counter = store.counter; counter != Term::unknown; counter = formula[counter].a)
    if (!interpreter.value(counter)) return std::nullopt;
  const std::size_t free_variables = region.mark().variables;

  if (!narrow_to(store.symbolic.guard, interpreter) || interpreter.is_possible(store.escape)) return std::nullopt;
  for (std::size_t counter = ids; counter < free_variables; ++counter)
    if (!starts_at_first_iteration(static_cast<Variable>(counter), region)) return std::nullopt;

  const Region stores = region;
  const Value offset = interpreter.exact(store.symbolic.offset, true), bytes = interpreter.value(store.symbolic.bytes);
  if (!offset || !has_only_variables_before(*offset, free_variables) || !bytes || !bytes->addends().empty() ||
      bytes->constant <= 0)
    return std::nullopt;
  std::optional<Lattice> lattice = values_of(*offset, stores);
  if (!lattice) return std::nullopt;
  lattice->argument = store.symbolic.argument;
  lattice->length = bytes->constant;
  lattice->close_up();
  return lattice;
}

// Joins lattices that fill each other's gaps, as those of `p[2 * i]` and `p[2 * i + 1]` do. Returns whether it did.
bool join_neighbours(std::vector<Lattice>& lattices) {
  std::ranges::sort(lattices);
  std::vector<Lattice> joined;
  for (const Lattice& next : lattices) {
    Lattice* last = joined.empty() ? nullptr : &joined.back();
    if (last && last->argument == next.argument && last->axes == next.axes && next.start <= last->start + last->length)
      last->length = std::max(last->length, next.start + next.length - last->start);
    else
      joined.push_back(next);
  }
  for (Lattice& lattice : joined) lattice.close_up();
  joined.swap(lattices);
  return lattices.size() < joined.size();
}

}  // namespace

std::vector<Bytes> overwritten_bytes(const Formula& formula, Interpreter& interpreter) {
  if (!interpreter.is_exact()) return {};
  std::vector<Lattice> lattices;
  for (const SureStore& store : formula.sure_stores)
    if (auto lattice = stored_by(store, formula, interpreter)) lattices.push_back(std::move(*lattice));
  for (bool has_joined = lattices.size() > 1; has_joined;) has_joined = join_neighbours(lattices);

  std::vector<Bytes> bytes;
  for (const Lattice& lattice : lattices)
    if (lattice.axes.empty()) bytes.push_back({lattice.argument, {lattice.start, lattice.start + lattice.length - 1}});
  return bytes;
}

}  // namespace heddle::compiler::footprint
