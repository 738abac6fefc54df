// Entry points for a kernel's attributes and its launch, alone or in a graph.
#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "support/arithmetic.h"
#include "tests/standin/driver.h"
#include "tests/standin/ptx/grid.h"

using namespace heddle::standin;

namespace {

int threads_that_registers_allow(const Function& function) {
  const auto registers =
      static_cast<int>(heddle::round_up(static_cast<unsigned>(function.context.settings.registers), 8));
  constexpr int granule = 4 * ptx::warp_size;
  return std::min(registers_per_block / registers / granule * granule, max_threads_per_block);
}

// As NVIDIA's compiler does, it takes a kernel with launch bounds to have been given few enough registers for them.
int max_threads(const Function& function) {
  const ptx::Entry& entry = function.entry;
  if (const auto& bound = entry.required_block ? entry.required_block : entry.largest_block)
    return static_cast<int>(std::min<std::uint64_t>(ptx::volume(*bound), max_threads_per_block));
  return threads_that_registers_allow(function);
}

// The blocks that one multiprocessor can hold at once.
int resident_blocks(const Function& function, int threads, std::size_t dynamic_shared_bytes) {
  if (threads > max_threads(function) || std::cmp_greater(dynamic_shared_bytes, function.max_dynamic_shared_bytes))
    return 0;
  const auto whole_warps = static_cast<int>(heddle::round_up(static_cast<unsigned>(threads), ptx::warp_size));
  const auto shared_bytes = static_cast<int>(function.module->program.static_shared_bytes + dynamic_shared_bytes);
  return std::min({std::max(threads_that_registers_allow(function) / whole_warps, 1),
                   max_shared_bytes_opted_in / std::max(shared_bytes, 1), max_blocks_per_multiprocessor});
}

void check_shape(const Function& function, const ptx::Launch& launch) {
  for (std::size_t axis = 0; axis < 3; ++axis)
    require(launch.grid[axis] > 0 && launch.grid[axis] <= max_grid[axis] && launch.block[axis] > 0 &&
                launch.block[axis] <= max_block[axis],
            CUDA_ERROR_INVALID_VALUE, "axis {} cannot have {} blocks of {} threads", axis, launch.grid[axis],
            launch.block[axis]);
  const std::uint64_t threads = ptx::volume(launch.block);
  const ptx::Entry& entry = function.entry;
  require(threads <= max_threads_per_block, CUDA_ERROR_INVALID_VALUE, "a block cannot have {} threads", threads);
  require(entry.required_block.value_or(launch.block) == launch.block &&
              threads <= ptx::volume(entry.largest_block.value_or(launch.block)),
          CUDA_ERROR_INVALID_VALUE, "the block is outside the kernel's launch bounds");
  require(threads <= static_cast<unsigned>(max_threads(function)), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
          "there are too few registers for {} threads", threads);
  require(launch.dynamic_shared_bytes <= static_cast<unsigned>(function.max_dynamic_shared_bytes),
          CUDA_ERROR_INVALID_VALUE, "{} bytes of dynamic shared memory are over the kernel's limit of {}",
          launch.dynamic_shared_bytes, function.max_dynamic_shared_bytes);
}

std::vector<std::byte> packed_parameters(const ptx::Entry& entry, void** extra) {
  const std::byte* buffer = nullptr;
  const std::size_t* size = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
      buffer = static_cast<const std::byte*>(extra[1]);
    else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
      size = static_cast<const std::size_t*>(extra[1]);
    else
      fail(CUDA_ERROR_INVALID_VALUE, "an extra setting is not known");
  }
  require(buffer && size, CUDA_ERROR_INVALID_VALUE, "the parameter buffer or its size is missing");
  require(*size == entry.parameter_bytes(), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "the parameters take {} bytes, not {}",
          entry.parameter_bytes(), *size);
  return {buffer, buffer + *size};
}

std::vector<std::byte> gathered_parameters(const ptx::Entry& entry, void** pointers) {
  std::vector<std::byte> bytes(entry.parameter_bytes(), garbage);
  for (std::size_t index = 0; index < entry.parameters.size(); ++index) {
    require(pointers && pointers[index], CUDA_ERROR_INVALID_VALUE, "parameter {} is missing", index);
    std::memcpy(bytes.data() + entry.parameters[index].offset, pointers[index], entry.parameters[index].bytes);
  }
  return bytes;
}

void run(Driver& driver, const Function& function, const ptx::Launch& launch) {
  driver.inject_error("kernel");
  const Clock::time_point start = Clock::now();
  const auto count_running = [&](int change) {
    const std::scoped_lock lock(driver.mutex);
    std::uint64_t& most = driver.counts["kernels at once"];
    most = std::max(most, static_cast<std::uint64_t>(function.context.running_kernels += change));
  };
  count_running(1);
  const auto steps =
      static_cast<double>(ptx::run_grid(function.module->program, function.entry, launch, driver.memory));
  if (const std::uint64_t rate = driver.settings.devices[function.context.device.index()].steps_per_second)
    std::this_thread::sleep_until(start + std::chrono::duration<double>(steps / static_cast<double>(rate)));
  count_running(-1);
}

// Checks the launch, and takes its parameters.
std::function<void()> prepare(Driver& driver, const Function& function, const ptx::Launch& shape, void** parameters,
                              void** extra) {
  require(!parameters || !extra, CUDA_ERROR_INVALID_VALUE, "the parameters are given in both ways");
  ptx::Launch launch{shape.grid, shape.block, shape.dynamic_shared_bytes,
                     extra ? packed_parameters(function.entry, extra) : gathered_parameters(function.entry, parameters),
                     function.context.reachable};
  check_shape(function, launch);
  return [&driver, function, launch = std::move(launch)] { run(driver, function, launch); };
}

void set_attribute(Function& function, CUfunction_attribute attribute, int value) {
  const int room = max_shared_bytes_opted_in - static_cast<int>(function.module->program.static_shared_bytes);
  require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 && value <= room,
          CUDA_ERROR_INVALID_VALUE, "attribute {} cannot be set to {}", static_cast<int>(attribute), value);
  function.max_dynamic_shared_bytes = value;
}

}  // namespace

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  return guarded("cuFuncGetAttribute", [&](Driver& driver) {
    const Function& function = *driver.functions[handle];
    const ptx::Program& program = function.module->program;
    int& result = output(value);
    switch (attribute) {
      case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: result = max_threads(function); break;
      case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: result = static_cast<int>(program.static_shared_bytes); break;
      case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: result = static_cast<int>(program.local_bytes); break;
      case CU_FUNC_ATTRIBUTE_NUM_REGS: result = driver.settings.registers; break;
      case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: result = function.max_dynamic_shared_bytes; break;
      default: fail(CUDA_ERROR_INVALID_VALUE, "attribute {} is not known", static_cast<int>(attribute));
    }
  });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return guarded("cuFuncSetAttribute",
                 [&](Driver& driver) { set_attribute(*driver.functions[handle], attribute, value); });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle, CUdevice device) {
  return guarded("cuKernelSetAttribute", [&](Driver& driver) {
    Function& function = *driver.functions[driver.kernels[handle]->function];
    require(&function.context == &driver.primary_context(device), CUDA_ERROR_INVALID_DEVICE,
            "the kernel is of another device");
    set_attribute(function, attribute, value);
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction handle, int threads, std::size_t bytes) {
  return guarded("cuOccupancyMaxActiveBlocksPerMultiprocessor", [&](Driver& driver) {
    driver.current();
    require(threads > 0, CUDA_ERROR_INVALID_VALUE, "a block cannot have {} threads", threads);
    output(blocks) = resident_blocks(*driver.functions[handle], threads, bytes);
  });
}

// Gives the largest block that keeps the most threads resident.
CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction handle, CUoccupancyB2DSize bytes_for,
                                          std::size_t bytes, int limit) {
  return guarded("cuOccupancyMaxPotentialBlockSize", [&](Driver& driver) {
    driver.current();
    const Function& function = *driver.functions[handle];
    require(limit >= 0, CUDA_ERROR_INVALID_VALUE, "the limit is negative");
    constexpr int warp = ptx::warp_size;
    output(grid) = output(block) = 0;
    for (int threads = std::min(limit > 0 ? limit : max_threads_per_block, max_threads(function)); threads > 0;
         threads = (threads - 1) / warp * warp) {
      const int blocks = multiprocessors * resident_blocks(function, threads, bytes_for ? bytes_for(threads) : bytes);
      if (blocks * threads <= *grid * *block) continue;
      *grid = blocks;
      *block = threads;
    }
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream_handle,
                        void** parameters, void** extra) {
  return guarded("cuLaunchKernel", [&](Driver& driver) {
    // A kernel of a library takes its context from the stream.
    const auto kernel = reinterpret_cast<CUkernel>(handle);
    const bool is_kernel = driver.kernels.contains(kernel);
    ContextStream& stream = is_kernel ? driver.stream(stream_handle) : driver.current_stream(stream_handle);
    const Function& function = *driver.functions[is_kernel ? driver.kernels[kernel]->function : handle];
    require(&function.context == &stream.context, CUDA_ERROR_INVALID_HANDLE, "the kernel is of another context");
    if (driver.settings.is_idle) return;
    if (context_stack().empty()) ++driver.counts["launches with no context"];
    stream.context.enqueue(
        stream, prepare(driver, function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
                        parameters, extra));
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return guarded("cuGraphCreate", [&](Driver& driver) {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    output(graph) = driver.graphs.add(std::make_shared<Graph>());
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* earlier, std::size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* given) {
  return guarded("cuGraphAddKernelNode", [&](Driver& driver) {
    std::vector<Graph::Node>& nodes = driver.graphs[handle]->nodes;
    require(nodes.empty() ? count == 0 : count == 1 && earlier && *earlier == nodes.back().handle,
            CUDA_ERROR_NOT_SUPPORTED, "only a chain of nodes is implemented");
    const CUDA_KERNEL_NODE_PARAMS& call = output(given);
    const Function& function = *driver.functions[call.func];
    require(&function.context == &driver.current(), CUDA_ERROR_INVALID_CONTEXT, "the kernel is of another context");
    nodes.push_back({reinterpret_cast<CUgraphNode>(new_handle_value()), call.func,
                     prepare(driver, function,
                             {{call.gridDimX, call.gridDimY, call.gridDimZ},
                              {call.blockDimX, call.blockDimY, call.blockDimZ},
                              call.sharedMemBytes},
                             call.kernelParams, call.extra)});
    output(node) = nodes.back().handle;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph handle, unsigned long long flags) {
  return guarded("cuGraphInstantiateWithFlags", [&](Driver& driver) {
    driver.current();
    require(flags == 0, CUDA_ERROR_NOT_SUPPORTED, "no flag is implemented");
    output(made) = driver.executable_graphs.add(std::make_shared<Graph>(*driver.graphs[handle]));
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  return guarded("cuGraphLaunch", [&](Driver& driver) {
    ContextStream& stream = driver.stream(stream_handle);
    const std::shared_ptr<Graph> graph = driver.executable_graphs[handle];
    if (driver.settings.is_idle) return;
    for (const Graph::Node& node : graph->nodes)
      require(&driver.functions[node.function]->context == &stream.context, CUDA_ERROR_INVALID_VALUE,
              "the stream is of another context");
    stream.context.enqueue(stream, [graph] {
      for (const Graph::Node& node : graph->nodes) node.run();
    });
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return guarded("cuGraphDestroy", [&](Driver& driver) { driver.graphs.remove(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  return guarded("cuGraphExecDestroy", [&](Driver& driver) { driver.executable_graphs.remove(graph); });
}
