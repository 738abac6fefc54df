// The STANDIN_* environment variables, which describe the pretended machine.
#pragma once

#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace heddle::standin {

struct DeviceSettings {
  std::uint64_t memory_bytes = 0;
  std::uint64_t steps_per_second = 0;  // 0 for as quick as the interpreter is.
  std::uint64_t bytes_per_second = 0;  // Of copies; likewise.
};

struct Injection {
  std::string site;  // In lower case: an entry point's name, "*" for any of them, or "kernel" for a running kernel.
  std::uint64_t occasion = 1;
  bool and_later = false;
  CUresult result = CUDA_ERROR_UNKNOWN;
};

struct Settings {
  std::vector<DeviceSettings> devices;
  std::chrono::microseconds latency{};
  int driver_version = 0;
  int architecture = 0;
  int registers = 0;
  bool peers = false;
  bool pageable_copies_block = false;
  bool log = false;
  bool prints_counts = false;
  bool is_idle = false;  // It runs no kernel, and each event has been reached as soon as it is recorded.
  std::string ptx_folder;
  std::optional<Injection> injection;
};

// Throws Failure for a value that it cannot read.
Settings read_settings();

std::string lower_case(std::string text);

}  // namespace heddle::standin
