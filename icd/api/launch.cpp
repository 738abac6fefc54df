// Running kernels, native ones too.
#include <algorithm>

#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/api/recordable.h"
#include "icd/core/kernel.h"

namespace heddle::icd {
namespace {

cl_int enqueue_nd_range_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                               const size_t* global, const size_t* local, cl_uint wait_count, const cl_event* waits,
                               cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueNDRangeKernel", CL_COMMAND_NDRANGE_KERNEL, queue, events,
                 [&](Command& command) { launch_kernel(command, kernel, dimensions, offset, global, local); });
}

cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count, const cl_event* waits,
                    cl_event* event) {
  return enqueue("clEnqueueTask", CL_COMMAND_TASK, queue, {wait_count, waits, event}, [&](Command& command) {
    const size_t one = 1;
    checked_in(command.context(), kernel).enqueue(command, {1, nullptr, &one, &one});
  });
}

cl_int enqueue_native_kernel(cl_command_queue queue, void (*function)(void*), void* arguments, size_t size,
                             cl_uint buffer_count, const cl_mem* buffers, const void** places, cl_uint wait_count,
                             const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueNativeKernel", CL_COMMAND_NATIVE_KERNEL, queue, events, [&](Command& command) {
    not_null(function, "user_func");
    require((arguments == nullptr) == (size == 0), CL_INVALID_VALUE, "args is {}, but its size is {}",
            arguments ? "given" : "null", size);
    require(buffer_count == 0 ? !buffers && !places : buffers && places, CL_INVALID_VALUE,
            "mem_list and args_mem_loc do not agree with the count, {}", buffer_count);

    const auto copy = size != 0 ? std::make_shared<runtime::HostBlock>(size) : std::make_shared<runtime::HostBlock>();
    std::copy_n(static_cast<const std::byte*>(arguments), size, copy->data());
    std::vector<Slice> slices;
    for (size_t i = 0; i < buffer_count; ++i) {
      if (buffers[i]) slices.push_back(command.buffer(buffers[i]).whole());
      const std::byte* address = buffers[i] ? slices.back().start.host() : nullptr;
      const size_t offset = reinterpret_cast<std::uintptr_t>(places[i]) - reinterpret_cast<std::uintptr_t>(arguments);
      require(offset < size && size - offset >= sizeof address, CL_INVALID_VALUE, "args_mem_loc[{}] is not within args",
              i);
      std::memcpy(copy->data() + offset, static_cast<const void*>(&address), sizeof address);
    }
    if (!command.context().svm().registry().empty()) command.reach_all_svm();
    command.submit(commands::host_function([=] { function(copy->data()); }, slices));
  });
}

}  // namespace

void launch_kernel(Command& command, cl_kernel kernel, cl_uint dimensions, const size_t* offset, const size_t* global,
                   const size_t* local) {
  checked_in(command.context(), kernel).enqueue(command, {dimensions, offset, global, local});
}

cl_int get_kernel_suggested_local_work_size(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                            const size_t* offset, const size_t* global, size_t* local) {
  return guarded("clGetKernelSuggestedLocalWorkSize", queue, [&](const Queue& owner) {
    const compiler::Extent chosen =
        checked_in(owner.context(), kernel).local_size_for(owner.device(), {dimensions, offset, global, nullptr});
    std::copy_n(chosen.begin(), dimensions, not_null(local, "suggested_local_work_size"));
  });
}

void add_launch_entries(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = enqueue_nd_range_kernel;
  table.clEnqueueTask = enqueue_task;
  table.clEnqueueNativeKernel = enqueue_native_kernel;
}

}  // namespace heddle::icd
