// Shared virtual memory.
#include <bit>

#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/api/recordable.h"
#include "icd/core/capabilities.h"
#include "icd/core/kernel.h"

namespace heddle::icd {
namespace {

void* svm_alloc(cl_context handle, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  return guarded("clSVMAlloc", handle, nullptr, [&](Context& context) {
    constexpr cl_svm_mem_flags access = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
    const bool may_be_atomic = has_svm_atomics && (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0;
    const cl_svm_mem_flags allowed = access | CL_MEM_SVM_FINE_GRAIN_BUFFER | (may_be_atomic ? CL_MEM_SVM_ATOMICS : 0);
    require((flags & ~allowed) == 0 && std::popcount(flags & access) <= 1, CL_INVALID_VALUE,
            "{:#x} are not valid SVM flags", flags);
    require(size != 0 && size <= context.max_allocation_bytes(), CL_INVALID_VALUE,
            "an allocation has 1 to {} bytes, not {}", context.max_allocation_bytes(), size);
    require(std::popcount(alignment) <= 1, CL_INVALID_VALUE, "alignment {} is not a power of two", alignment);
    return context.svm().allocate(size, alignment, flags);
  });
}

void svm_free(cl_context handle, void* pointer) {
  guarded("clSVMFree", handle, [&](Context& context) {
    require(!pointer || context.svm().free(pointer), CL_INVALID_VALUE, "{} is not an SVM allocation", pointer);
  });
}

cl_int enqueue_svm_free(cl_command_queue queue, cl_uint count, void** pointers,
                        void (*callback)(cl_command_queue, cl_uint, void**, void*), void* user_data, cl_uint wait_count,
                        const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueSVMFree", CL_COMMAND_SVM_FREE, queue, events, [&](Command& command) {
    require((count == 0) == (pointers == nullptr), CL_INVALID_VALUE, "the list is {}, but its length is {}",
            pointers ? "given" : "null", count);
    command.submit(commands::host_function(
        [=, owner = Ref(&command.queue()), list = std::vector(pointers, pointers + count)]() mutable {
          if (callback) return callback(queue, count, list.data(), user_data);
          for (void* pointer : list) svm_free(owner->context().handle(), pointer);
        }));
  });
}

// Host memory of any kind may be given, but only an SVM allocation has known bounds.
Slice host_slice(Command& command, const void* start, size_t size) {
  const std::optional<Svm::Found> found = command.context().svm().find(start);
  const size_t room = found ? found->bytes_left() : size;
  require(size <= room, CL_INVALID_VALUE, "the allocation has {} bytes from {}, not {}", room, start, size);
  return {command.svm_pointer(start), size};
}

cl_int enqueue_svm_memcpy(cl_command_queue queue, cl_bool blocking, void* to, const void* from, size_t size,
                          cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueSVMMemcpy", CL_COMMAND_SVM_MEMCPY, queue, events,
                 [&](Command& command) { copy_svm(command, blocking, to, from, size); });
}

cl_int enqueue_svm_mem_fill(cl_command_queue queue, void* to, const void* pattern, size_t pattern_size, size_t size,
                            cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueSVMMemFill", CL_COMMAND_SVM_MEMFILL, queue, events,
                 [&](Command& command) { fill_svm(command, to, pattern, pattern_size, size); });
}

cl_int enqueue_svm_map(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void* pointer, size_t size,
                       cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return enqueue("clEnqueueSVMMap", CL_COMMAND_SVM_MAP, queue, {wait_count, waits, event}, [&](Command& command) {
    require(pointer && size != 0, CL_INVALID_VALUE, "svm_ptr is null, or the size is zero");
    check_map_flags(flags);
    Svm& svm = command.context().svm();
    const std::optional<Svm::Mapping> mapping = svm.add_mapping(pointer, size, mode_of_map(flags));
    if (!mapping) return command.submit_nothing(blocking);
    try {
      command.submit(commands::map(mapping->slice, mapping->mode), blocking);
    } catch (...) {
      svm.take_mapping(pointer);
      throw;
    }
  });
}

cl_int enqueue_svm_unmap(cl_command_queue queue, void* pointer, cl_uint wait_count, const cl_event* waits,
                         cl_event* event) {
  return enqueue("clEnqueueSVMUnmap", CL_COMMAND_SVM_UNMAP, queue, {wait_count, waits, event}, [&](Command& command) {
    not_null(pointer, "svm_ptr");
    const std::optional<Svm::Mapping> mapping = command.context().svm().take_mapping(pointer);
    mapping ? command.submit(commands::unmap(mapping->slice, mapping->mode)) : command.submit_nothing();
  });
}

cl_int enqueue_svm_migrate_mem(cl_command_queue queue, cl_uint count, const void** pointers, const size_t* sizes,
                               cl_mem_migration_flags flags, cl_uint wait_count, const cl_event* waits,
                               cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueSVMMigrateMem", CL_COMMAND_SVM_MIGRATE_MEM, queue, events, [&](Command& command) {
    require(pointers && count != 0, CL_INVALID_VALUE, "the list of pointers is null or empty");
    check_migration_flags(flags);
    std::vector<Slice> slices;
    for (size_t i = 0; i < count; ++i) {
      const std::optional<Svm::Found> found = command.context().svm().find(pointers[i]);
      const size_t size = sizes ? sizes[i] : 0;
      require(size <= (found ? found->bytes_left() : 0), CL_INVALID_VALUE,
              "{} bytes at {} do not lie within an SVM allocation", size, pointers[i]);
      if (found && !found->is_shared) slices.push_back(size == 0 ? found->slice : Slice{found->location(), size});
    }
    command.submit_migration(slices, flags);
  });
}

cl_int set_kernel_arg_svm_pointer(cl_kernel handle, cl_uint index, const void* pointer) {
  return guarded("clSetKernelArgSVMPointer", handle, [&](Kernel& kernel) { kernel.set_svm_argument(index, pointer); });
}

bool lists_pointers(size_t size) {
  require(size % sizeof(void*) == 0, CL_INVALID_VALUE, "{} bytes are not a whole number of pointers", size);
  return size != 0;
}

bool checked_flag(size_t size, const void* value) {
  require(size == sizeof(cl_bool), CL_INVALID_VALUE, "the parameter has {} bytes, not {}", sizeof(cl_bool), size);
  return *static_cast<const cl_bool*>(value) != CL_FALSE;
}

cl_int set_kernel_exec_info(cl_kernel handle, cl_kernel_exec_info name, size_t size, const void* value) {
  return guarded("clSetKernelExecInfo", handle, [&](Kernel& kernel) {
    require(value || size == 0, CL_INVALID_VALUE, "param_value is null");
    switch (name) {
      case CL_KERNEL_EXEC_INFO_SVM_PTRS: return kernel.set_follows_svm_pointers(lists_pointers(size));
      case CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL: return kernel.set_follows_usm_pointers(lists_pointers(size));
      case CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
        return require(!checked_flag(size, value), CL_INVALID_OPERATION, "fine-grained system SVM is not supported");
      // SYCL sets these on every kernel. Its code shows whether it follows pointers.
      case CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL:
      case CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL:
      case CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL: checked_flag(size, value); return;
      default: refuse(CL_INVALID_VALUE, "{:#x} is not a known parameter", name);
    }
  });
}

}  // namespace

void copy_svm(Command& command, cl_bool blocking, void* to, const void* from, size_t size) {
  const Slice source = host_slice(command, not_null(from, "src_ptr"), size);
  const Slice destination = host_slice(command, not_null(to, "dst_ptr"), size);
  require_apart(source, destination);
  command.submit_copy(source, destination.start, blocking);
}

void fill_svm(Command& command, void* to, const void* pattern, size_t pattern_size, size_t size) {
  command.submit_fill(host_slice(command, not_null(to, "the pointer"), size), reinterpret_cast<std::uintptr_t>(to),
                      pattern, pattern_size);
}

void add_svm_entries(cl_icd_dispatch& table) {
  table.clSVMAlloc = svm_alloc;
  table.clSVMFree = svm_free;
  table.clEnqueueSVMFree = enqueue_svm_free;
  table.clEnqueueSVMMemcpy = enqueue_svm_memcpy;
  table.clEnqueueSVMMemFill = enqueue_svm_mem_fill;
  table.clEnqueueSVMMap = enqueue_svm_map;
  table.clEnqueueSVMUnmap = enqueue_svm_unmap;
  table.clEnqueueSVMMigrateMem = enqueue_svm_migrate_mem;
  table.clSetKernelArgSVMPointer = set_kernel_arg_svm_pointer;
  table.clSetKernelExecInfo = set_kernel_exec_info;
}

}  // namespace heddle::icd
