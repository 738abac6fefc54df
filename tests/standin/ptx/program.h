// A PTX module decoded for the interpreter. Every operand is a row of the register file, literals too. Functions may
// not be recursive, so each has its own rows and its own part of a thread's local memory.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/standin/memory.h"
#include "tests/standin/ptx/syntax.h"

namespace heddle::standin::ptx {

inline constexpr unsigned warp_size = 32;

using LaneMask = std::uint32_t;
using CodeIndex = std::uint32_t;

// The first rows are the special registers, x, y and z of each.
enum class Row : std::uint32_t { tid = 0, ntid = 3, ctaid = 6, nctaid = 9, none = 12, first_free };

constexpr Row operator+(Row row, std::size_t count) { return Row(static_cast<std::uint32_t>(row) + count); }

class Warp;

// One step of an instruction. Most take only one.
struct Step {
  using Handler = void (*)(const Step&, Warp&, LaneMask);

  Handler run = nullptr;
  std::array<Row, 5> rows{};
  Row guard = Row::none;
  bool guard_negated = false;
  Space space = Space::generic;
  std::uint8_t count = 1;  // Of a vector's elements.
  unsigned line = 0;
  std::uint64_t immediate = 0;
};

struct Parameter {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

struct Entry {
  std::uint64_t parameter_bytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().bytes;
  }

  std::string name;
  CodeIndex start = 0;
  std::vector<Parameter> parameters;
  std::optional<Dimensions> required_block;
  std::optional<Dimensions> largest_block;
};

struct Program {
  std::vector<Step> code;  // Callees come before their callers.
  std::vector<Entry> entries;
  std::vector<std::pair<Row, std::uint64_t>> literals;
  Row end_row = Row::first_free;
  std::uint64_t local_bytes = 0;
  std::uint64_t static_shared_bytes = 0;  // Dynamic shared memory starts here.
  bool has_noncoherent_loads = false;
};

// Gives a global or constant variable its memory.
using Allocate = std::function<std::shared_ptr<const Region>(Region::Kind, std::uint64_t bytes)>;

// Throws Failure on anything that the interpreter does not know.
Program decode(const Syntax& syntax, const Allocate& allocate);

}  // namespace heddle::standin::ptx
