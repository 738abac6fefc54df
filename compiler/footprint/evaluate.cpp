#include "compiler/footprint/evaluate.h"

#include <algorithm>
#include <mutex>
#include <string>
#include <tuple>
#include <unordered_map>

#include "compiler/footprint/coverage.h"
#include "compiler/footprint/interpreter.h"
#include "support/arithmetic.h"

namespace heddle::compiler::footprint {
namespace {

// Each range costs a dependency and perhaps a transfer, so a gap is kept only if it is wide, and only a few are.
constexpr Wide least_gap = 256;
constexpr std::size_t most_ranges = 16;
// Programs repeat their launches. This is room for the pieces of a few of them.
constexpr std::size_t most_remembered = 256;

class AccessList {
 public:
  explicit AccessList(PointerOffsets pointers) : pointers_(pointers) {}

  void add(std::uint16_t argument, ArgumentAccess::Kind kind, Interval offsets) {
    if (argument < pointers_.size()) offsets = {offsets.low + pointers_[argument], offsets.high + pointers_[argument]};
    if (offsets.empty() || offsets.high < 0 || offsets.low >= ArgumentAccess::no_end) return;
    accesses_.push_back({argument, kind, static_cast<std::uint64_t>(std::max<Wide>(offsets.low, 0)),
                         static_cast<std::uint64_t>(std::min<Wide>(offsets.high + 1, ArgumentAccess::no_end))});
  }

  void add(const SymbolicAccess& symbolic, Interpreter& interpreter) {
    const ArgumentAccess::Kind kind = symbolic.writes != 0 ? ArgumentAccess::Kind::write : ArgumentAccess::Kind::read;
    const Value offset = interpreter.exact(symbolic.offset, true), bytes = interpreter.exact(symbolic.bytes, false);
    if (!offset || !bytes) return add(symbolic.argument, kind, {});

    Region& region = interpreter.region();
    const Wide length = region.bounds(*bytes).high;
    const auto add_bounds = [&] {
      const Interval starts = region.bounds(*offset);
      if (!starts.empty()) add(symbolic.argument, kind, {starts.low, starts.high + length - 1});
    };
    const std::optional<Variable> choice = variable_that_leaves_gaps(*offset, region);
    if (!choice) return add_bounds();
    for (Interval left = region.box(*choice); !left.empty(); ++left.low) {
      const Interpreter::Scope scope(interpreter);
      region.restrict(*choice, {left.low, left.low});
      add_bounds();
    }
  }

  std::vector<ArgumentAccess> merged() && {
    const auto subject = [](const ArgumentAccess& access) { return std::tuple(access.argument, access.kind); };
    std::ranges::sort(accesses_, {}, [](const ArgumentAccess& access) {
      return std::tuple(access.argument, access.kind, access.begin);
    });
    std::vector<ArgumentAccess> result;
    for (std::size_t index = 0, first = 0; index < accesses_.size(); ++index) {
      const ArgumentAccess& next = accesses_[index];
      if (result.empty() || subject(result.back()) != subject(next)) first = result.size();
      const Wide joins_within = next.kind == ArgumentAccess::Kind::overwrite ? 1 : least_gap;
      if (result.size() > first && next.begin < result.back().end + joins_within)
        result.back().end = std::max(result.back().end, next.end);
      else
        result.push_back(next);
      if (result.size() - first > most_ranges) drop_one(result, first);
    }
    return result;
  }

 private:
  // The variable with the longest stride, if it has few values: a row, a field of a planar array, a side of a border.
  static std::optional<Variable> variable_that_leaves_gaps(const Sum& offset, const Region& region) {
    const Sum varying = region.without_fixed_variables(offset);
    const auto stride = [](const Sum::Addend& addend) { return std::abs(addend.factor); };
    const auto longest = std::ranges::max_element(varying.addends(), {}, stride);
    if (longest == varying.addends().end() || stride(*longest) < least_gap ||
        region.box(longest->variable).width() >= Wide{most_ranges})
      return std::nullopt;
    return longest->variable;
  }

  // Closes the narrowest gap from `first` on, or gives up a claim to overwrite.
  static void drop_one(std::vector<ArgumentAccess>& accesses, std::size_t first) {
    if (accesses.back().kind == ArgumentAccess::Kind::overwrite) return accesses.pop_back();
    const auto gap_after = [&](std::size_t index) { return accesses[index + 1].begin - accesses[index].end; };
    std::size_t narrowest = first;
    for (std::size_t index = first; index + 1 < accesses.size(); ++index)
      if (gap_after(index) < gap_after(narrowest)) narrowest = index;
    accesses[narrowest + 1].begin = accesses[narrowest].begin;
    accesses.erase(accesses.begin() + static_cast<std::ptrdiff_t>(narrowest));
  }

  PointerOffsets pointers_;
  std::vector<ArgumentAccess> accesses_;
};

AccessList find_possible(const Formula& formula, Interpreter& interpreter, PointerOffsets offsets) {
  AccessList accesses(offsets);
  for (auto symbolic = formula.accesses.begin(); symbolic != formula.accesses.end();) {
    const Term guard = symbolic->guard;
    const Interpreter::Scope guarded(interpreter);
    const bool is_reached = interpreter.assume(guard);
    for (; symbolic != formula.accesses.end() && symbolic->guard == guard; ++symbolic) {
      const Interpreter::Scope scope(interpreter);
      if (is_reached) accesses.add(*symbolic, interpreter);
    }
  }
  return accesses;
}

std::vector<ArgumentAccess> evaluate(const Formula& formula, std::span<const std::byte> block, const Groups& groups,
                                     PointerOffsets offsets) {
  Interpreter interpreter(formula, block, groups);
  AccessList accesses = find_possible(formula, interpreter, offsets);
  for (const auto& [argument, bytes] : overwritten_bytes(formula, interpreter))
    accesses.add(argument, ArgumentAccess::Kind::overwrite, bytes);
  return std::move(accesses).merged();
}

class FormulaFootprint final : public Footprint {
 public:
  explicit FormulaFootprint(Formula formula) : formula_(std::move(formula)) {
    std::ranges::copy_if(formula_.nodes, std::back_inserter(fields_),
                         [](const Node& node) { return node.op == Op::field; });
  }

  bool is_divisible() const override { return formula_.is_divisible; }

  std::vector<ArgumentAccess> accesses(std::span<const std::byte> block, const Groups& groups,
                                       PointerOffsets offsets) const override {
    std::string key = this->key(block).append(reinterpret_cast<const char*>(&groups), sizeof groups);
    if (!offsets.empty()) key.append(reinterpret_cast<const char*>(offsets.data()), offsets.size_bytes());
    std::unique_lock lock(mutex_);
    if (const auto found = remembered_.find(key); found != remembered_.end()) return found->second;
    lock.unlock();
    std::vector<ArgumentAccess> result = evaluate(formula_, block, groups, offsets);
    lock.lock();
    if (remembered_.size() >= most_remembered) remembered_.clear();
    remembered_.emplace(std::move(key), result);
    return result;
  }

  std::vector<ArgumentAccess> possible_accesses(std::span<const std::byte> block, const Groups& groups,
                                                PointerOffsets offsets) const override {
    Interpreter interpreter(formula_, block, groups);
    return find_possible(formula_, interpreter, offsets).merged();
  }

  std::string key(std::span<const std::byte> block) const override {
    const auto* bytes = reinterpret_cast<const char*>(block.data());
    std::string key(bytes, offsetof(LaunchHeader, group_count));
    for (const Node& field : fields_) key.append(bytes + field.value, field.bits / 8U);
    return key;
  }

  std::uint64_t loop_digest(std::span<const std::byte> block) const override {
    std::uint64_t digest = 0;
    for (const Term field : formula_.loop_fields) digest = mix(digest, read_field(formula_[field], block));
    return digest;
  }

 private:
  const Formula formula_;
  std::vector<Node> fields_;
  mutable std::mutex mutex_;  // Guards remembered_.
  mutable std::unordered_map<std::string, std::vector<ArgumentAccess>> remembered_;
};

}  // namespace

std::unique_ptr<Footprint> make_footprint(Formula formula) {
  return std::make_unique<FormulaFootprint>(std::move(formula));
}

}  // namespace heddle::compiler::footprint
