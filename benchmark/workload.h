// A workload: OpenCL C whose `//!` lines describe the host's part. Its queues are in-order. The lines are:
//
//   buffer NAME TYPE COUNT     Seeded data: `float` or `double` from 0 to 1, or random `uint` or `uchar`.
//   host NAME TYPE COUNT       As `buffer`, but the program's own memory. It can be checked, but is no ARG.
//   pinned NAME TYPE COUNT     As `host`, but a CL_MEM_ALLOC_HOST_PTR buffer that stays mapped.
//   launch KERNEL GLOBAL LOCAL ARG...
//                              A timed launch. Sizes are N, NxM or NxMxK, and a LOCAL of `-` lets the platform choose.
//                              An ARG is a buffer, `local:BYTES`, an int, or a float with a point.
//   setup ...                  As `launch`, but run once and not timed.
//   read BUFFER HOST [WAY]     A timed transfer, which blocks unless WAY is `async`. With `map` the host copies through
//   write BUFFER HOST [WAY]    a map. With `rows:N` both arrays are N rows, and a row of HOST starts the buffer's.
//   queue N                    The lines that follow use this queue, from 1 to 16. The default is 1.
//   replay N                   The launches above, N times over, become one command-buffer, if the platform has them.
//   finish                     A timed clFinish of every queue.
//   repeat N                   The timed lines run N times.
//   check NAME [SHARE]         The array must agree with a peer's, but for SHARE of its elements.
//
// Numbers are written out in digits: `4k`, `0,5`, and `1e3` for a whole number are refused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace heddle::benchmark {

enum class Element { u8, u32, f32, f64 };

// Calls `visit` with a value of the element's type.
template <class Visitor>
auto with_type(Element element, Visitor visit) {
  if (element == Element::u8) return visit(std::uint8_t{});
  if (element == Element::u32) return visit(std::uint32_t{});
  return element == Element::f32 ? visit(float{}) : visit(double{});
}

// An array is a buffer of the platform's, or else host memory: the program's own, or what the platform has pinned.
enum class Memory { buffer, pageable, pinned };

struct Array {
  Element element = Element::u32;
  std::size_t count = 0;
  Memory memory = Memory::buffer;

  std::size_t element_bytes() const {
    return with_type(element, [](auto value) { return sizeof value; });
  }
};

// Between a buffer and a host array.
struct Transfer {
  enum class Way { blocking, async, map, rectangle };

  bool is_read = false;
  std::string buffer;
  std::string host;
  Way way = Way::blocking;
  std::size_t rows = 1;          // Each row of the host array is the start of a row of the buffer.
  std::size_t buffer_pitch = 0;  // The bytes in a row.
  std::size_t host_pitch = 0;
};

// A launch, a transfer or a replay; or, if it is none of them, a clFinish of every queue.
struct Step {
  std::string kernel;  // Empty unless it is a launch.
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;  // Empty if the platform chooses.
  std::vector<std::string> arguments;
  std::optional<Transfer> transfer;
  std::vector<Step> replayed;  // Launches that are recorded once.
  std::size_t queue = 0;
};

struct Workload {
  std::string name;
  std::string source;
  double scale = 1;  // That of its sizes, which may differ from the one asked for.
  std::map<std::string, Array> arrays;
  std::vector<Step> setup;
  std::vector<Step> timed;
  std::size_t repeat = 1;
  std::size_t queues = 1;
  std::map<std::string, double> checks;  // For each array, the share of its elements that may differ.
};

// The numbers that its `//*` lines list are multiplied by a power of the nearest factor to `scale` that suits its
// launches. Throws std::runtime_error, naming the line that cannot be read.
Workload parse_workload(const std::string& source, double scale = 1);

// For a launch's argument that is not a buffer: the size of a `local:` one, or else the bits of its int or float.
std::optional<std::size_t> local_bytes(const std::string& argument);
std::uint32_t number_bits(const std::string& argument);

}  // namespace heddle::benchmark
