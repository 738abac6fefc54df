// Reading, writing, copying, filling and mapping images.
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/api/recordable.h"

namespace heddle::icd {
namespace {

// The host's side of a read or a write of `pixels`.
Region host_region(Command& command, const Image& image, const Region& pixels, const void* host, Pitches given) {
  // Programs pass anything for a pitch that their type of image does not have.
  if (!image.shape().has_slices()) given = {image.shape().has_rows() ? given.row : 0, 0};
  return {command.host_pointer(not_null(host, "ptr")), checked_pitches(given, pixels.size), pixels.size};
}

// A buffer's side of a copy of `pixels`.
Region buffer_region(const Memory& buffer, size_t offset, const Image& image, const Region& pixels) {
  require(image.parent() != &buffer, CL_INVALID_MEM_OBJECT, "the image is made from this buffer");
  return buffer.region({offset, 0, 0}, pixels.size, checked_pitches({}, pixels.size));
}

cl_int enqueue_read_image(cl_command_queue queue, cl_mem handle, cl_bool blocking, const size_t* origin,
                          const size_t* region, size_t row_pitch, size_t slice_pitch, void* host, cl_uint wait_count,
                          const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueReadImage", CL_COMMAND_READ_IMAGE, queue, events, [&](Command& command) {
    const Image& image = command.image(handle);
    image.for_host_read();
    const Region from = image.pixels(origin, region);
    command.submit_copy(from, host_region(command, image, from, host, {row_pitch, slice_pitch}), blocking);
  });
}

cl_int enqueue_write_image(cl_command_queue queue, cl_mem handle, cl_bool blocking, const size_t* origin,
                           const size_t* region, size_t row_pitch, size_t slice_pitch, const void* host,
                           cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueWriteImage", CL_COMMAND_WRITE_IMAGE, queue, events, [&](Command& command) {
    const Image& image = command.image(handle);
    image.for_host_write();
    const Region to = image.pixels(origin, region);
    command.submit_copy(host_region(command, image, to, host, {row_pitch, slice_pitch}), to, blocking);
  });
}

// Between a 1D array and another type, the region's second number counts layers on one side and rows on the other.
Region with_layers_as_rows(const Image& image, const Region& pixels) {
  if (image.type() != CL_MEM_OBJECT_IMAGE1D_ARRAY) return pixels;
  const BoxSize size{pixels.size[0], pixels.size[2], 1};
  return {pixels.start, checked_pitches({pixels.pitches.slice, 0}, size), size};
}

cl_int enqueue_copy_image(cl_command_queue queue, cl_mem from_handle, cl_mem to_handle, const size_t* from_origin,
                          const size_t* to_origin, const size_t* region, cl_uint wait_count, const cl_event* waits,
                          cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueCopyImage", CL_COMMAND_COPY_IMAGE, queue, events, [&](Command& command) {
    copy_image(command, from_handle, to_handle, from_origin, to_origin, region);
  });
}

cl_int enqueue_copy_image_to_buffer(cl_command_queue queue, cl_mem from_handle, cl_mem buffer, const size_t* origin,
                                    const size_t* region, size_t offset, cl_uint wait_count, const cl_event* waits,
                                    cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueCopyImageToBuffer", CL_COMMAND_COPY_IMAGE_TO_BUFFER, queue, events,
                 [&](Command& command) { copy_image_to_buffer(command, from_handle, buffer, origin, region, offset); });
}

cl_int enqueue_copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem to_handle, size_t offset,
                                    const size_t* origin, const size_t* region, cl_uint wait_count,
                                    const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueCopyBufferToImage", CL_COMMAND_COPY_BUFFER_TO_IMAGE, queue, events,
                 [&](Command& command) { copy_buffer_to_image(command, buffer, to_handle, offset, origin, region); });
}

cl_int enqueue_fill_image(cl_command_queue queue, cl_mem handle, const void* colour, const size_t* origin,
                          const size_t* region, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueFillImage", CL_COMMAND_FILL_IMAGE, queue, events,
                 [&](Command& command) { fill_image(command, handle, colour, origin, region); });
}

void* enqueue_map_image(cl_command_queue handle, cl_mem image_handle, cl_bool blocking, cl_map_flags flags,
                        const size_t* origin, const size_t* region, size_t* row_pitch, size_t* slice_pitch,
                        cl_uint wait_count, const cl_event* waits, cl_event* event, cl_int* status) {
  return guarded("clEnqueueMapImage", handle, status, [&](Queue& queue) {
    Command command(queue, CL_COMMAND_MAP_IMAGE, {wait_count, waits, event});
    Image& image = command.image(image_handle);
    const Region pixels = image.pixels(origin, region);
    *not_null(row_pitch, "image_row_pitch") = pixels.pitches.row;
    if (image.shape().has_slices())
      *not_null(slice_pitch, "image_slice_pitch") = pixels.pitches.slice;
    else if (slice_pitch)
      *slice_pitch = 0;
    return command.submit_map(image, pixels, flags, blocking);
  });
}

}  // namespace

void copy_image(Command& command, cl_mem from_handle, cl_mem to_handle, const size_t* from_origin,
                const size_t* to_origin, const size_t* region) {
  const Image& source = command.image(from_handle);
  const Image& destination = command.image(to_handle);
  const cl_image_format &a = source.shape().format, &b = destination.shape().format;
  require(a.image_channel_order == b.image_channel_order && a.image_channel_data_type == b.image_channel_data_type,
          CL_IMAGE_FORMAT_MISMATCH, "the images have different formats");
  const Region from = with_layers_as_rows(source, source.pixels(from_origin, region));
  const Region to = with_layers_as_rows(destination, destination.pixels(to_origin, region));
  require_apart(from, to);
  command.submit_copy(from, to);
}

void copy_image_to_buffer(Command& command, cl_mem from_handle, cl_mem buffer, const size_t* origin,
                          const size_t* region, size_t offset) {
  const Image& image = command.image(from_handle);
  const Region from = image.pixels(origin, region);
  command.submit_copy(from, buffer_region(command.buffer(buffer), offset, image, from));
}

void copy_buffer_to_image(Command& command, cl_mem buffer, cl_mem to_handle, size_t offset, const size_t* origin,
                          const size_t* region) {
  const Image& image = command.image(to_handle);
  const Region to = image.pixels(origin, region);
  command.submit_copy(buffer_region(command.buffer(buffer), offset, image, to), to);
}

void fill_image(Command& command, cl_mem handle, const void* colour, const size_t* origin, const size_t* region) {
  const Image& image = command.image(handle);
  const Region to = image.pixels(origin, region);
  const auto pixel = encode_pixel(image.shape().format, not_null(colour, "fill_color"));
  command.submit_fill(to, {pixel.data(), pixel_bytes(image.shape().format)});
}

void add_image_command_entries(cl_icd_dispatch& table) {
  table.clEnqueueReadImage = enqueue_read_image;
  table.clEnqueueWriteImage = enqueue_write_image;
  table.clEnqueueCopyImage = enqueue_copy_image;
  table.clEnqueueCopyImageToBuffer = enqueue_copy_image_to_buffer;
  table.clEnqueueCopyBufferToImage = enqueue_copy_buffer_to_image;
  table.clEnqueueFillImage = enqueue_fill_image;
  table.clEnqueueMapImage = enqueue_map_image;
}

}  // namespace heddle::icd
