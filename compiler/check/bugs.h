// The bugs that the monitor finds, and their descriptions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "compiler/check/history.h"
#include "compiler/launch_block.h"

namespace heddle::compiler::checking {

inline constexpr std::uint64_t null_page_bytes = 4096;

// A buffer or a variable: see calls.h.
struct Object {
  std::uint64_t label = 0;
  std::uint64_t begin = 0;
  std::uint64_t size = 0;

  Text name() const { return static_cast<Text>(label); }
  std::size_t argument_number() const { return static_cast<std::uint16_t>(label >> label::argument_shift); }
  bool holds(std::uint64_t address, std::uint64_t bytes) const {
    return address >= null_page_bytes && bytes <= size && address - begin <= size - bytes;
  }
};

struct Place {
  Text line = Text::none;  // None for the kernel's end.
  Extent item{};           // Its global id.
};

struct StrayAccess {
  Deed deed;
  std::uint64_t address;
  std::uint64_t bytes;
  Object object;                  // With no name if the pointer's origin is not known.
  std::optional<Object> nearest;  // In that case.
};

struct ForbiddenWrite {
  std::uint64_t address;
  Object object;
};

struct Divergence {
  std::optional<Place> elsewhere;
};

struct Race {
  enum class Gap { no_barrier, flag_missing, other_group, copy_not_awaited };

  Deed deed;
  bool is_copy;
  Space space;
  Object object;
  Conflict conflict;
  Extent other_item;
  Gap gap;
};

// Its place is that of the read.
struct UninitialisedRead {
  Text variable;
  Need need;
  Text needed_at;
};

struct Bug {
  Place place;
  std::variant<StrayAccess, ForbiddenWrite, Divergence, Race, UninitialisedRead> kind;
};

struct Report {
  std::string key;  // Reports with the same one are of the same bug.
  std::string message;
};

// `texts` is the kernel's list of them: see calls.h.
Report describe(const Bug& bug, std::string_view kernel, const char* texts);

}  // namespace heddle::compiler::checking
