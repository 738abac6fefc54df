// A device's primary context, and the objects that belong to it.
#pragma once

#include <cuda.h>

#include <atomic>
#include <optional>
#include <vector>

#include "tests/standin/ptx/program.h"
#include "tests/standin/settings.h"
#include "tests/standin/stream.h"

namespace heddle::standin {

// The limits of a Turing GPU, which are the lowest of those that Heddle's PTX runs on.
inline constexpr ptx::Dimensions max_block{1024, 1024, 64};
inline constexpr ptx::Dimensions max_grid{0x7FFFFFFF, 65535, 65535};
inline constexpr int max_threads_per_block = 1024;
inline constexpr int registers_per_block = 65536;
inline constexpr int max_shared_bytes = 48 << 10;
inline constexpr int max_shared_bytes_opted_in = 64 << 10;
inline constexpr int max_parameter_bytes = 4096;
inline constexpr int max_local_bytes = 512 << 10;
inline constexpr int max_blocks_per_multiprocessor = 16;
inline constexpr int multiprocessors = 4;

class Context;

struct ContextStream {
  ContextStream(Context& context, Clock::duration latency, bool blocking)
      : context(context), blocking(blocking), stream(latency) {}

  Context& context;
  bool blocking;  // It takes turns with the default stream.
  Stream stream;
  std::optional<Completion> last;
};

struct Event {
  Context& context;
  bool timed;
  std::optional<Completion> recorded;
};

struct Module {
  Context& context;
  ptx::Program program;
  std::vector<std::shared_ptr<const Region>> variables;
  std::vector<CUfunction> functions;  // One for each entry.
};

struct Function {
  Context& context;
  std::shared_ptr<const Module> module;
  const ptx::Entry& entry;
  int max_dynamic_shared_bytes;
};

// It is loaded into the context that is current when it is made, and is of no use in any other.
struct Library {
  CUmodule module;
  std::vector<CUkernel> kernels;
};

struct Kernel {
  CUfunction function;
};

// Only chains are implemented.
struct Graph {
  struct Node {
    CUgraphNode handle;
    CUfunction function;
    std::function<void()> run;
  };

  std::vector<Node> nodes;
};

// Only the sticky error may be touched without the driver's mutex.
class Context {
 public:
  Context(DeviceId device, const Settings& settings);

  std::shared_ptr<ContextStream> create_stream(bool blocking);
  const std::shared_ptr<ContextStream>& default_stream() const { return streams_.front(); }
  // `work` may throw Failure, which sticks. Once an error has stuck no more work is done.
  Completion enqueue(ContextStream& stream, std::function<void()> work);
  // The end of all the work given so far, or with `blocking_only` of that which the default stream waits for.
  std::vector<Completion> pending(bool blocking_only = false);

  void stick(CUresult result);
  void throw_sticky_error() const;

  const DeviceId device;
  const Settings& settings;
  int retains = 0;
  unsigned long long resets = 0;
  int running_kernels = 0;
  std::vector<DeviceId> reachable{device};

 private:
  std::vector<std::shared_ptr<ContextStream>> streams_;  // Destroyed ones stay until their work has ended.
  std::atomic<CUresult> sticky_error_ = CUDA_SUCCESS;
};

// Prints the cause of an error, under STANDIN_LOG=1.
void log_failure(const Settings& settings, std::string_view site, CUresult result, std::string_view cause);

}  // namespace heddle::standin
