// The driver's state, and the wrapper that every entry point runs in.
//
// Where NVIDIA's documentation allows two behaviours, the stand-in takes the one that shows a mistake:
// - The host cannot touch device memory. Fresh memory and registers hold garbage.
// - Each access is checked for its bounds, alignment, state space and device. A grid may not write a byte that it reads
//   with ld.global.nc.
// - Each stream runs late, and freeing memory does not wait for the work that uses it.
// - A warp runs as far as it can before the next starts. A warp instruction waits for the threads in its mask, and a
//   shuffle from any other gives garbage.
// - Approximate instructions err about as far as the PTX ISA allows. Where it states no error, a GPU's may be worse.
// - The driver is gone in a forked child, and in exit handlers that were registered before cuInit.
// - An entry point that is not implemented is not found, and PTX that is not implemented does not load.
// One thread runs a whole grid, a block at a time, so weak memory ordering is not modelled. There is no activemask, and
// there are no textures, recursion or cubins.
#pragma once

#include <cuda.h>

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "tests/standin/context.h"
#include "tests/standin/handles.h"
#include "tests/standin/memory.h"

namespace heddle::standin {

class Driver {
 public:
  explicit Driver(Settings settings);

  Context& primary_context(CUdevice device);
  CUcontext handle_of(const Context& context) const;
  // The context must be retained.
  Context& context(CUcontext handle);
  // The calling thread's. Throws its sticky error too.
  Context& current();
  // Takes the default stream's handles too. Throws the sticky error of the stream's context.
  ContextStream& stream(CUstream handle);
  // Also checks that the stream's context is current.
  ContextStream& current_stream(CUstream handle);

  // Lets go of the mutex meanwhile. Then throws the context's sticky error.
  void wait(Context& context, const std::vector<Completion>& completions);

  // Throws if STANDIN_FAIL asks for an error now. Any thread may call it.
  void inject_error(std::string_view site);

  const Settings settings;
  Memory memory;

  std::mutex mutex;  // Guards all that follows, and the objects in it. Entry points hold it.
  std::deque<Context> contexts;
  Handles<CUstream, ContextStream> streams;
  Handles<CUevent, Event> events;
  Handles<CUmodule, Module> modules;
  Handles<CUfunction, Function> functions;
  Handles<CUlibrary, Library> libraries;
  Handles<CUkernel, Kernel> kernels;
  Handles<CUgraph, Graph> graphs;
  Handles<CUgraphExec, Graph> executable_graphs;
  std::unordered_map<const char*, std::uint64_t> calls;  // By the entry point's name, which is a literal.
  std::map<std::string_view, std::uint64_t> counts;      // Of all else.
  std::map<std::string_view, std::uint64_t> all_counts() const;

 private:
  std::atomic<std::uint64_t> injection_occasions_ = 0;
};

// The calling thread's contexts; the last is current.
std::vector<CUcontext>& context_stack();

enum class Needs { nothing, initialisation };

// Runs an entry point's body under the driver's mutex, and turns its Failure into a result.
CUresult guarded(std::string_view name, const std::function<void(Driver&)>& body, Needs needs = Needs::initialisation);

// From here on entry points work, until the process forks or begins to exit.
void mark_initialised();

// Where an entry point is to put a result.
template <class T>
T& output(T* pointer) {
  require(pointer != nullptr, CUDA_ERROR_INVALID_VALUE, "a pointer for a result is null");
  return *pointer;
}

}  // namespace heddle::standin
