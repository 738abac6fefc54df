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

struct Array {
  Element element = Element::u32;
  std::size_t count = 0;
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
  std::map<std::string, Array> arrays;
  std::vector<Step> setup;
  std::vector<Step> timed;
  std::size_t repeat = 1;
  std::map<std::string, double> checks;  // For each array, the share of its elements that may differ.
};

// The numbers that its `//*` line lists are multiplied by a power of `scale`. Throws std::runtime_error, naming the
// line that cannot be read.
Workload parse_workload(std::string source, double scale = 1);

// For a launch's argument that is not a buffer: the size of a `local:` one, or else the bits of its int or float.
std::optional<std::size_t> local_bytes(const std::string& argument);
std::uint32_t number_bits(const std::string& argument);

// Integers must be equal, and floats within 0.1% of their mean size, but for `share` of them.
bool agree(const std::vector<double>& ours, const std::vector<double>& theirs, Element element, double share);

}  // namespace heddle::benchmark
