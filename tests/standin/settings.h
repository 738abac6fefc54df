// The STANDIN_* environment variables, which describe the pretended machine.
//
//   Variable                 Default  Meaning
//   STANDIN_GPUS             1        The number of devices, 0 to 64
//   STANDIN_MEMORY           2G       Bytes of memory in each device
//   STANDIN_SPEED            none     The most instructions that a kernel's threads together run in a second
//   STANDIN_BANDWIDTH        none     The most bytes that a copy moves in a second
//   STANDIN_LATENCY_US       20       Microseconds before queued work may start
//   STANDIN_PAGEABLE_BLOCKS  0        With 1, an asynchronous copy of pageable memory blocks; with 0 it runs late
//   STANDIN_PEERS            1        Whether devices can enable access to each other
//   STANDIN_REGISTERS        32       For each thread. Above 64 they limit a block to fewer than 1,024 threads
//   STANDIN_SM               75       The compute capability
//   STANDIN_DRIVER_VERSION   12000    The CUDA version, which limits cuGetProcAddress and the PTX version
//   STANDIN_SAVE_PTX         none     A folder in which to save each module that is loaded
//   STANDIN_COUNT            0        With 1, print at exit each entry point's calls, and the bytes copied each way
//   STANDIN_IDLE             0        With 1, run no kernel, so that only the caller's time is left. Results are wrong
//   STANDIN_LOG              0        With 1, print each error's cause; for a fault, the kernel, block and line of PTX
//   STANDIN_FAIL             none     CALL:N:CODE makes the Nth call give that CUresult, and N+ all later ones too
//
// Numbers may end in K, M or G. Memory, speed and bandwidth take a value for each device, as in STANDIN_MEMORY=64M,1G.
// A value that cannot be read gives a message, and the driver's calls fail.
//
// As for STANDIN_FAIL: with cuMemAlloc:3+:2 memory runs out at the third allocation, with *:40:999 the 40th call of any
// entry point fails, and with kernel:2:700 the second kernel faults as it runs. Such a fault sticks to its context.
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
