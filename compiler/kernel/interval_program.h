// Bounds a kernel's integers for one launch, in some tens of nanoseconds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace heddle::compiler {

class Packer;

// A program that computes, from a launch block, an interval for each of some integers of a kernel. An interval has
// every value that the integer takes in any work-item, read as signed.
struct IntervalProgram {
  enum class Step : std::uint16_t {};  // An index into `steps`.

  enum class Op : std::uint8_t {
    any,
    constant,
    field,  // Of the launch block; `value` is its offset.
    hull,
    below,  // From 0 up to a, which is left out.
    add,
    subtract,
    multiply,
    divide,
    remainder,
    shift_left,
    shift_right,
    bit_and,
    bit_or,  // Or exclusive or.
    minimum,
    maximum,
    zero_extend,  // `value` is the operand's width.
    equal,
    less,
    choice,      // b if a is not zero, else c.
    count_up,    // From a in steps of b, for as long as it is no more than c.
    count_down,  // Likewise, no less.
    turns,       // From 0 to the most steps of b that the counter a can take; `value` is its width.
  };

  struct Operation {
    Op op = Op::any;
    std::uint8_t bits = 64;
    bool is_unsigned = false;
    bool must_not_overflow = false;
    Step a{}, b{}, c{};  // Earlier steps.
    std::int64_t value = 0;
  };

  // For each step, whether it is certain not to overflow.
  std::vector<bool> proved_for(std::span<const std::byte> block) const;
  // Whether that is so for all that must not.
  bool holds(std::span<const std::byte> block) const;
  // Of the last step.
  std::int64_t highest(std::span<const std::byte> block) const;

  // Leaves `last` and the steps that must not overflow, with what they depend on.
  void drop_unused(std::optional<Step> last = std::nullopt);

  static constexpr std::size_t most_steps = 1024;
  std::vector<Operation> steps;  // The first, if there are any, is of kind `any`.
};

inline std::size_t index_of(IntervalProgram::Step step) { return static_cast<std::size_t>(step); }

void transfer(Packer& packer, IntervalProgram::Operation& step);

}  // namespace heddle::compiler
