// Reading, writing, copying, filling and mapping buffers.
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/api/recordable.h"

namespace heddle::icd {
namespace {

// One side of a rectangle command.
struct Rectangle {
  BoxSize origin;
  BoxSize size;
  Pitches pitches;

  Rectangle(const size_t* first, const size_t* region, Pitches given) {
    require(first && region, CL_INVALID_VALUE, "an origin or the region is null");
    origin = {first[0], first[1], first[2]};
    size = {region[0], region[1], region[2]};
    require(std::ranges::count(size, 0) == 0, CL_INVALID_VALUE, "region ({}, {}, {}) is empty", size[0], size[1],
            size[2]);
    pitches = checked_pitches(given, size);
  }

  Region in(const Memory& buffer) const { return buffer.region(origin, size, pitches); }
  Region at(Command& command, const void* host) const {
    return {command.host_pointer(not_null(host, "ptr")) + pitches.offset(origin), pitches, size};
  }
};

cl_int enqueue_read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           void* host, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueReadBuffer", CL_COMMAND_READ_BUFFER, queue, events, [&](Command& command) {
    const Slice from = command.buffer(buffer).for_host_read().slice(offset, size);
    command.submit_copy(from, command.host_pointer(not_null(host, "ptr")), blocking);
  });
}

cl_int enqueue_write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                            const void* host, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueWriteBuffer", CL_COMMAND_WRITE_BUFFER, queue, events, [&](Command& command) {
    const Slice to = command.buffer(buffer).for_host_write().slice(offset, size);
    // The program may have changed the buffer's own host memory, and be saying so.
    const Location from = command.host_pointer(not_null(host, "ptr"));
    command.submit_copy({from.host() == to.start.host() ? Location(host) : from, size}, to.start, blocking);
  });
}

cl_int enqueue_copy_buffer(cl_command_queue queue, cl_mem from_buffer, cl_mem to_buffer, size_t from_offset,
                           size_t to_offset, size_t size, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueCopyBuffer", CL_COMMAND_COPY_BUFFER, queue, events,
                 [&](Command& command) { copy_buffer(command, from_buffer, to_buffer, from_offset, to_offset, size); });
}

cl_int enqueue_read_buffer_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t* buffer_origin,
                                const size_t* host_origin, const size_t* region, size_t buffer_row, size_t buffer_slice,
                                size_t host_row, size_t host_slice, void* host, cl_uint wait_count,
                                const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueReadBufferRect", CL_COMMAND_READ_BUFFER_RECT, queue, events, [&](Command& command) {
    const Memory& from = command.buffer(buffer).for_host_read();
    command.submit_copy(Rectangle(buffer_origin, region, {buffer_row, buffer_slice}).in(from),
                        Rectangle(host_origin, region, {host_row, host_slice}).at(command, host), blocking);
  });
}

cl_int enqueue_write_buffer_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t* buffer_origin,
                                 const size_t* host_origin, const size_t* region, size_t buffer_row,
                                 size_t buffer_slice, size_t host_row, size_t host_slice, const void* host,
                                 cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueWriteBufferRect", CL_COMMAND_WRITE_BUFFER_RECT, queue, events, [&](Command& command) {
    const Memory& to = command.buffer(buffer).for_host_write();
    command.submit_copy(Rectangle(host_origin, region, {host_row, host_slice}).at(command, host),
                        Rectangle(buffer_origin, region, {buffer_row, buffer_slice}).in(to), blocking);
  });
}

cl_int enqueue_copy_buffer_rect(cl_command_queue queue, cl_mem from_buffer, cl_mem to_buffer, const size_t* from_origin,
                                const size_t* to_origin, const size_t* region, size_t from_row, size_t from_slice,
                                size_t to_row, size_t to_slice, cl_uint wait_count, const cl_event* waits,
                                cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueCopyBufferRect", CL_COMMAND_COPY_BUFFER_RECT, queue, events, [&](Command& command) {
    copy_buffer_rect(command, from_buffer, to_buffer, from_origin, to_origin, region, from_row, from_slice, to_row,
                     to_slice);
  });
}

cl_int enqueue_fill_buffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueFillBuffer", CL_COMMAND_FILL_BUFFER, queue, events,
                 [&](Command& command) { fill_buffer(command, buffer, pattern, pattern_size, offset, size); });
}

void* enqueue_map_buffer(cl_command_queue handle, cl_mem buffer_handle, cl_bool blocking, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint wait_count, const cl_event* waits, cl_event* event,
                         cl_int* status) {
  return guarded("clEnqueueMapBuffer", handle, status, [&](Queue& queue) {
    Command command(queue, CL_COMMAND_MAP_BUFFER, {wait_count, waits, event});
    Memory& buffer = command.buffer(buffer_handle);
    return command.submit_map(buffer, Region::of(buffer.slice(offset, size)), flags, blocking);
  });
}

}  // namespace

void copy_buffer(Command& command, cl_mem from_buffer, cl_mem to_buffer, size_t from_offset, size_t to_offset,
                 size_t size) {
  const Slice from = command.buffer(from_buffer).slice(from_offset, size);
  const Slice to = command.buffer(to_buffer).slice(to_offset, size);
  require_apart(from, to);
  command.submit_copy(from, to.start);
}

void copy_buffer_rect(Command& command, cl_mem from_buffer, cl_mem to_buffer, const size_t* from_origin,
                      const size_t* to_origin, const size_t* region, size_t from_row, size_t from_slice, size_t to_row,
                      size_t to_slice) {
  const Memory& source = command.buffer(from_buffer);
  const Memory& destination = command.buffer(to_buffer);
  const Region from = Rectangle(from_origin, region, {from_row, from_slice}).in(source);
  const Region to = Rectangle(to_origin, region, {to_row, to_slice}).in(destination);
  require_apart(from, to);
  command.submit_copy(from, to);
}

void fill_buffer(Command& command, cl_mem buffer, const void* pattern, size_t pattern_size, size_t offset,
                 size_t size) {
  command.submit_fill(command.buffer(buffer).slice(offset, size), offset, pattern, pattern_size);
}

void add_buffer_command_entries(cl_icd_dispatch& table) {
  table.clEnqueueReadBuffer = enqueue_read_buffer;
  table.clEnqueueWriteBuffer = enqueue_write_buffer;
  table.clEnqueueCopyBuffer = enqueue_copy_buffer;
  table.clEnqueueReadBufferRect = enqueue_read_buffer_rect;
  table.clEnqueueWriteBufferRect = enqueue_write_buffer_rect;
  table.clEnqueueCopyBufferRect = enqueue_copy_buffer_rect;
  table.clEnqueueFillBuffer = enqueue_fill_buffer;
  table.clEnqueueMapBuffer = enqueue_map_buffer;
}

}  // namespace heddle::icd
