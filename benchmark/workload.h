// A workload: OpenCL C whose `//!` lines describe the host's part. docs/speed.md gives the format.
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

struct Array {
  Element element = Element::u32;
  std::size_t count = 0;

  std::size_t element_bytes() const {
    return with_type(element, [](auto value) { return sizeof value; });
  }
};

struct Step {
  std::string kernel;  // Empty for a clFinish.
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;  // Empty if the platform chooses.
  std::vector<std::string> arguments;
};

struct Workload {
  std::string name;
  std::string source;
  double scale = 1;  // That of its sizes, which may differ from the one asked for.
  std::map<std::string, Array> arrays;
  std::vector<Step> setup;
  std::vector<Step> timed;
  std::size_t repeat = 1;
  std::map<std::string, double> checks;  // For each array, the share of its elements that may differ.
};

// The numbers that its `//*` lines list are multiplied by a power of the nearest factor to `scale` that suits its
// launches. Throws std::runtime_error, naming the line that cannot be read.
Workload parse_workload(const std::string& source, double scale = 1);

// For a launch's argument that is not a buffer: the size of a `local:` one, or else the bits of its int or float.
std::optional<std::size_t> local_bytes(const std::string& argument);
std::uint32_t number_bits(const std::string& argument);

}  // namespace heddle::benchmark
