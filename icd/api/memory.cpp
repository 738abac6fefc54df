// Making buffers, and the calls that take any memory object.
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/api/memory_flags.h"

namespace heddle::icd {
namespace {

cl_mem make_buffer(const char* call, cl_context handle, const cl_mem_properties* properties, cl_mem_flags flags,
                   size_t size, void* host_pointer, cl_int* status) {
  return guarded(call, handle, status, [&](Context& context) {
    MemorySetup setup = checked_setup(properties, flags, host_pointer);
    require(size != 0 && size <= context.max_allocation_bytes(), CL_INVALID_BUFFER_SIZE,
            "a buffer has 1 to {} bytes, not {}", context.max_allocation_bytes(), size);
    const std::optional<Svm::Found> svm = context.svm().find(host_pointer);
    const size_t room = svm ? svm->bytes_left() : size;
    require(size <= room, CL_INVALID_BUFFER_SIZE, "the SVM allocation has {} bytes, not {}", room, size);
    return create<Memory>(context, std::move(setup), size);
  });
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type, const void* details,
                         cl_int* status) {
  return guarded("clCreateSubBuffer", handle, status, [&](Memory& parent) {
    require(!as_buffer(parent).parent(), CL_INVALID_MEM_OBJECT, "the buffer is a sub-buffer itself");
    MemorySetup setup = inherited_setup(parent, nullptr, flags);
    require(type == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{:#x} is not CL_BUFFER_CREATE_TYPE_REGION", type);
    const auto [origin, size] = *static_cast<const cl_buffer_region*>(not_null(details, "buffer_create_info"));
    require(size != 0, CL_INVALID_BUFFER_SIZE, "the region is empty");
    parent.slice(origin, size);
    require(origin % compiler::max_alignment == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "origin {} is not a multiple of {} bytes", origin, compiler::max_alignment);
    return create<Memory>(parent, std::move(setup), origin, size);
  });
}

cl_int get_mem_object_info(cl_mem handle, cl_mem_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetMemObjectInfo", handle, [&](Memory& memory) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_MEM_TYPE: return answer.as<cl_mem_object_type>(memory.type());
      case CL_MEM_FLAGS: return answer.as<cl_mem_flags>(memory.flags());
      case CL_MEM_SIZE: return answer.as<size_t>(memory.size());
      case CL_MEM_HOST_PTR: return answer.as<void*>(memory.host_pointer());
      case CL_MEM_MAP_COUNT: return answer.as<cl_uint>(memory.map_count());
      case CL_MEM_REFERENCE_COUNT: return answer.as<cl_uint>(memory.reported_references());
      case CL_MEM_CONTEXT: return answer.as<cl_context>(memory.context().handle());
      case CL_MEM_ASSOCIATED_MEMOBJECT: return answer.as<cl_mem>(handle_or_null(memory.parent()));
      case CL_MEM_OFFSET: return answer.as<size_t>(memory.offset());
      case CL_MEM_USES_SVM_POINTER: return answer.as<cl_bool>(memory.is_buffer() && memory.is_in_svm());
      case CL_MEM_PROPERTIES: return answer.list<cl_mem_properties>(memory.properties());
      default: refuse_query(name);
    }
  });
}

cl_int enqueue_unmap_mem_object(cl_command_queue queue, cl_mem memory, void* pointer, cl_uint wait_count,
                                const cl_event* waits, cl_event* event) {
  return enqueue("clEnqueueUnmapMemObject", CL_COMMAND_UNMAP_MEM_OBJECT, queue, {wait_count, waits, event},
                 [&](Command& command) {
                   const Mapping mapping = command.memory(memory).take_mapping(pointer);
                   command.submit(commands::unmap(mapping.region.span(), mapping.mode));
                 });
}

cl_int enqueue_migrate_mem_objects(cl_command_queue queue, cl_uint count, const cl_mem* objects,
                                   cl_mem_migration_flags flags, cl_uint wait_count, const cl_event* waits,
                                   cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueMigrateMemObjects", CL_COMMAND_MIGRATE_MEM_OBJECTS, queue, events, [&](Command& command) {
    require(objects && count != 0, CL_INVALID_VALUE, "the list of objects is null or empty");
    check_migration_flags(flags);
    std::vector<Slice> slices;
    for (cl_mem object : std::span(objects, count)) slices.push_back(command.memory(object).whole());
    command.submit_migration(slices, flags);
  });
}

}  // namespace

void add_memory_entries(cl_icd_dispatch& table) {
  table.clCreateBuffer = [](cl_context context, auto... rest) {
    return make_buffer("clCreateBuffer", context, nullptr, rest...);
  };
  table.clCreateBufferWithProperties = [](auto... all) { return make_buffer("clCreateBufferWithProperties", all...); };
  table.clCreateSubBuffer = create_sub_buffer;
  table.clGetMemObjectInfo = get_mem_object_info;
  table.clRetainMemObject = [](cl_mem memory) { return retain("clRetainMemObject", memory); };
  table.clReleaseMemObject = [](cl_mem memory) { return release("clReleaseMemObject", memory); };
  table.clSetMemObjectDestructorCallback = [](cl_mem memory, auto callback, void* user_data) {
    return on_destruction("clSetMemObjectDestructorCallback", memory, callback, user_data);
  };
  table.clEnqueueUnmapMemObject = enqueue_unmap_mem_object;
  table.clEnqueueMigrateMemObjects = enqueue_migrate_mem_objects;
}

}  // namespace heddle::icd
