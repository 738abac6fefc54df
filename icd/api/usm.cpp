// cl_intel_unified_shared_memory. Its allocations are shared virtual memory with a type, so most of its
// calls are SVM's under other names.
#include <algorithm>
#include <array>
#include <bit>

#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/api/recordable.h"
#include "icd/core/kernel.h"
#include "platform/hardware.h"

namespace heddle::icd {
namespace {

cl_mem_alloc_flags_intel checked_usm_flags(const cl_mem_properties_intel* properties,
                                           cl_unified_shared_memory_type_intel type) {
  constexpr cl_mem_alloc_flags_intel placements =
      CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
  const cl_mem_alloc_flags_intel allowed =
      CL_MEM_ALLOC_WRITE_COMBINED_INTEL | (type == CL_MEM_TYPE_SHARED_INTEL ? placements : 0);
  const auto list = read_properties(properties, CL_INVALID_PROPERTY, [&](auto name, auto flags) {
    return name == CL_MEM_ALLOC_FLAGS_INTEL && (flags & ~allowed) == 0 && (flags & placements) != placements;
  });
  return list.size() > 1 ? list[1] : 0;
}

// Libraries such as oneMKL take a CPU device's own memory to be the host's, and compute in it themselves.
bool is_used_by_host(const Usm& usm) {
  return usm.type != CL_MEM_TYPE_DEVICE_INTEL ||
         (usm.device->type() == CL_DEVICE_TYPE_CPU && platform::hardware().nodes() > 1);
}

void* allocate_usm(const char* call, cl_unified_shared_memory_type_intel type, cl_context handle, cl_device_id device,
                   const cl_mem_properties_intel* properties, size_t size, cl_uint alignment, cl_int* status) {
  return guarded(call, handle, status, [&](Context& context) {
    const bool has_device = device || type == CL_MEM_TYPE_DEVICE_INTEL;
    const Usm usm{type, has_device ? &checked_among(context.devices(), device, "context") : nullptr,
                  checked_usm_flags(properties, type)};
    // The extension allows no more than a long16's, but SYCL programs ask Intel's platforms for pages.
    require(std::popcount(alignment) <= 1, CL_INVALID_VALUE, "alignment {} is not a power of two", alignment);
    const std::uint64_t limit = has_device ? usm.device->max_allocation_bytes() : context.max_allocation_bytes();
    require(size != 0 && size <= limit, CL_INVALID_BUFFER_SIZE, "an allocation has 1 to {} bytes, not {}", limit, size);
    return context.svm().allocate(size, alignment, usm, is_used_by_host(usm));
  });
}

void* host_mem_alloc(cl_context context, const cl_mem_properties_intel* properties, size_t size, cl_uint alignment,
                     cl_int* status) {
  return allocate_usm("clHostMemAllocINTEL", CL_MEM_TYPE_HOST_INTEL, context, nullptr, properties, size, alignment,
                      status);
}

void* device_mem_alloc(cl_context context, cl_device_id device, const cl_mem_properties_intel* properties, size_t size,
                       cl_uint alignment, cl_int* status) {
  return allocate_usm("clDeviceMemAllocINTEL", CL_MEM_TYPE_DEVICE_INTEL, context, device, properties, size, alignment,
                      status);
}

void* shared_mem_alloc(cl_context context, cl_device_id device, const cl_mem_properties_intel* properties, size_t size,
                       cl_uint alignment, cl_int* status) {
  return allocate_usm("clSharedMemAllocINTEL", CL_MEM_TYPE_SHARED_INTEL, context, device, properties, size, alignment,
                      status);
}

cl_int free_usm(const char* call, cl_context handle, void* pointer, bool is_blocking) {
  return guarded(call, handle, [&](Context& context) {
    if (!pointer) return;
    Svm& svm = context.svm();
    require(svm.usm_at(pointer).start == pointer, CL_INVALID_VALUE, "{} is not a USM allocation", pointer);
    if (is_blocking) svm.await_users(pointer);
    svm.free(pointer);
  });
}

cl_int mem_free(cl_context context, void* pointer) { return free_usm("clMemFreeINTEL", context, pointer, false); }

cl_int mem_blocking_free(cl_context context, void* pointer) {
  return free_usm("clMemBlockingFreeINTEL", context, pointer, true);
}

cl_int get_mem_alloc_info(cl_context handle, const void* pointer, cl_mem_info_intel name, size_t capacity, void* value,
                          size_t* size) {
  return guarded("clGetMemAllocInfoINTEL", handle, [&](Context& context) {
    const Usm usm = context.svm().usm_at(pointer);
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_MEM_ALLOC_TYPE_INTEL: return answer.as<cl_unified_shared_memory_type_intel>(usm.type);
      case CL_MEM_ALLOC_BASE_PTR_INTEL: return answer.as<void*>(usm.start);
      case CL_MEM_ALLOC_SIZE_INTEL: return answer.as<size_t>(usm.bytes);
      case CL_MEM_ALLOC_DEVICE_INTEL: return answer.as<cl_device_id>(handle_or_null(usm.device));
      case CL_MEM_ALLOC_FLAGS_INTEL: return answer.as<cl_mem_alloc_flags_intel>(usm.flags);
      default: refuse_query(name);
    }
  });
}

cl_int set_kernel_arg_mem_pointer(cl_kernel handle, cl_uint index, const void* pointer) {
  return guarded("clSetKernelArgMemPointerINTEL", handle,
                 [&](Kernel& kernel) { kernel.set_svm_argument(index, pointer); });
}

cl_int enqueue_mem_fill(cl_command_queue queue, void* to, const void* pattern, size_t pattern_size, size_t size,
                        cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return enqueue("clEnqueueMemFillINTEL", CL_COMMAND_MEMFILL_INTEL, queue, {wait_count, waits, event},
                 [&](Command& command) { fill_svm(command, to, pattern, pattern_size, size); });
}

// Of the extension's first revisions. The Khronos headers still declare it.
cl_int enqueue_memset(cl_command_queue queue, void* to, cl_int value, size_t size, cl_uint wait_count,
                      const cl_event* waits, cl_event* event) {
  const auto byte = static_cast<cl_uchar>(value);
  return enqueue("clEnqueueMemsetINTEL", CL_COMMAND_MEMFILL_INTEL, queue, {wait_count, waits, event},
                 [&](Command& command) { fill_svm(command, to, &byte, 1, size); });
}

cl_int enqueue_memcpy(cl_command_queue queue, cl_bool blocking, void* to, const void* from, size_t size,
                      cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return enqueue("clEnqueueMemcpyINTEL", CL_COMMAND_MEMCPY_INTEL, queue, {wait_count, waits, event},
                 [&](Command& command) { copy_svm(command, blocking, to, from, size); });
}

// It is a hint, so what lies outside the allocation is passed over, as is memory that the host may use at any time.
cl_int enqueue_migrate_mem(cl_command_queue queue, const void* pointer, size_t size, cl_mem_migration_flags flags,
                           cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueMigrateMemINTEL", CL_COMMAND_MIGRATEMEM_INTEL, queue, events, [&](Command& command) {
    check_migration_flags(flags);
    const std::optional<Svm::Found> found = command.context().svm().find(pointer);
    if (!found || found->is_shared || size == 0) return command.submit_nothing();
    const Slice slice{command.svm_pointer(pointer), std::min(size, found->bytes_left())};
    command.submit_migration({&slice, 1}, flags);
  });
}

// The extension defines no advice yet, and has a device ignore what it does not support.
cl_int enqueue_mem_advise(cl_command_queue queue, const void* /*pointer*/, size_t /*size*/, cl_mem_advice_intel advice,
                          cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueMemAdviseINTEL", CL_COMMAND_MEMADVISE_INTEL, queue, events, [&](Command& command) {
    constexpr cl_mem_advice_intel first_reserved = 0x4208, last_reserved = 0x420F;
    require(advice == 0 || (advice >= first_reserved && advice <= last_reserved), CL_INVALID_VALUE,
            "{:#x} is not known advice", advice);
    command.submit_nothing();
  });
}

}  // namespace

std::span<const Extension> usm_functions() {
  static const std::array functions = {
      Extension{"clHostMemAllocINTEL", reinterpret_cast<void*>(host_mem_alloc)},
      Extension{"clDeviceMemAllocINTEL", reinterpret_cast<void*>(device_mem_alloc)},
      Extension{"clSharedMemAllocINTEL", reinterpret_cast<void*>(shared_mem_alloc)},
      Extension{"clMemFreeINTEL", reinterpret_cast<void*>(mem_free)},
      Extension{"clMemBlockingFreeINTEL", reinterpret_cast<void*>(mem_blocking_free)},
      Extension{"clGetMemAllocInfoINTEL", reinterpret_cast<void*>(get_mem_alloc_info)},
      Extension{"clSetKernelArgMemPointerINTEL", reinterpret_cast<void*>(set_kernel_arg_mem_pointer)},
      Extension{"clEnqueueMemFillINTEL", reinterpret_cast<void*>(enqueue_mem_fill)},
      Extension{"clEnqueueMemsetINTEL", reinterpret_cast<void*>(enqueue_memset)},
      Extension{"clEnqueueMemcpyINTEL", reinterpret_cast<void*>(enqueue_memcpy)},
      Extension{"clEnqueueMigrateMemINTEL", reinterpret_cast<void*>(enqueue_migrate_mem)},
      Extension{"clEnqueueMemAdviseINTEL", reinterpret_cast<void*>(enqueue_mem_advise)},
  };
  return functions;
}

}  // namespace heddle::icd
