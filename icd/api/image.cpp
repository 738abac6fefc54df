// Making images, and asking about them.
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/api/memory_flags.h"
#include "icd/core/capabilities.h"

namespace heddle::icd {
namespace {

// A format query may carry this flag, and programs pass the same flags on to make the image.
constexpr cl_mem_flags without_query_flag(cl_mem_flags flags) {
  return flags & ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE};
}

struct Sides {
  BoxSize given;
  BoxSize limit;
};

std::optional<Sides> sides_of(const cl_image_desc& image) {
  constexpr size_t side = max_image_2d_side, cube = max_image_3d_side, layers = max_image_layers;
  const size_t width = image.image_width, height = image.image_height;
  switch (image.image_type) {
    case CL_MEM_OBJECT_IMAGE1D: return Sides{{width, 1, 1}, {side, 1, 1}};
    case CL_MEM_OBJECT_IMAGE1D_BUFFER: return Sides{{width, 1, 1}, {max_image_buffer_pixels, 1, 1}};
    case CL_MEM_OBJECT_IMAGE1D_ARRAY: return Sides{{width, 1, image.image_array_size}, {side, 1, layers}};
    case CL_MEM_OBJECT_IMAGE2D: return Sides{{width, height, 1}, {side, side, 1}};
    case CL_MEM_OBJECT_IMAGE2D_ARRAY: return Sides{{width, height, image.image_array_size}, {side, side, layers}};
    case CL_MEM_OBJECT_IMAGE3D: return Sides{{width, height, image.image_depth}, {cube, cube, cube}};
    default: return std::nullopt;
  }
}

// `invalid` is the code for a bad descriptor.
ImageShape checked_shape(const cl_image_format* format, const cl_image_desc* image, bool has_data, cl_int invalid) {
  require(format && pixel_bytes(*format) != 0, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null or not valid");
  require(image != nullptr, invalid, "image_desc is null");
  const std::optional<Sides> sides = sides_of(*image);
  require(sides.has_value(), invalid, "{:#x} is not an image type", image->image_type);
  require(image->num_mip_levels == 0 && image->num_samples == 0, invalid,
          "num_mip_levels and num_samples must be zero");
  for (size_t i = 0; i < sides->given.size(); ++i)
    require(sides->given[i] != 0 && sides->given[i] <= sides->limit[i], CL_INVALID_IMAGE_SIZE,
            "a side of {} pixels is not within 1 to {}", sides->given[i], sides->limit[i]);

  ImageShape shape{image->image_type, *format, sides->given};
  // Pitches describe the data, and so mean nothing without any.
  const Pitches given =
      has_data ? Pitches{image->image_row_pitch, shape.has_slices() ? image->image_slice_pitch : 0} : Pitches{};
  shape.pitches = checked_pitches(given, shape.in_bytes(shape.pixels), invalid);
  require(shape.pitches.row % pixel_bytes(*format) == 0 && shape.pitches.slice % shape.pitches.row == 0, invalid,
          "a row must be a whole number of pixels, and a slice a whole number of rows");
  return shape;
}

void require_support(const ImageShape& shape, cl_mem_flags flags) {
  require(is_supported(shape.format, shape.type, flags), CL_IMAGE_FORMAT_NOT_SUPPORTED,
          "order {:#x} with type {:#x} is not supported for this image type and these flags",
          shape.format.image_channel_order, shape.format.image_channel_data_type);
}

cl_mem create_view(Memory& parent, MemorySetup setup, ImageShape shape, const cl_image_desc& description) {
  if (parent.is_buffer()) {
    require(shape.type == CL_MEM_OBJECT_IMAGE1D_BUFFER || shape.type == CL_MEM_OBJECT_IMAGE2D,
            CL_INVALID_IMAGE_DESCRIPTOR, "this type of image cannot be made from a buffer");
    require(shape.type != CL_MEM_OBJECT_IMAGE2D || has_images_from_buffers, CL_INVALID_OPERATION,
            "2D images from buffers are not supported");
    if (shape.type == CL_MEM_OBJECT_IMAGE1D_BUFFER) shape.pitches = checked_pitches({}, shape.in_bytes(shape.pixels));
    require(shape.bytes() <= parent.size(), CL_INVALID_IMAGE_SIZE, "the image needs {} bytes, and the buffer has {}",
            shape.bytes(), parent.size());
  } else {
    const ImageShape& base = as_image(parent).shape();
    require(shape.type == CL_MEM_OBJECT_IMAGE2D && base.type == shape.type && base.pixels == shape.pixels &&
                (description.image_row_pitch == 0 || description.image_row_pitch == base.pitches.row),
            CL_INVALID_IMAGE_DESCRIPTOR, "an image made from another must be 2D, and described like it");
    require(base.format.image_channel_data_type == shape.format.image_channel_data_type &&
                can_view(base.format.image_channel_order, shape.format.image_channel_order),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is not compatible with the other image's");
    shape.pitches = base.pitches;
  }
  return create<Image>(parent, std::move(setup), shape);
}

// Makes a copied image's pitches tight. If that changes them, `setup` then points into the result.
std::vector<std::byte> close_gaps(MemorySetup& setup, ImageShape& shape) {
  const BoxSize size = shape.in_bytes(shape.pixels);
  const Pitches loose = std::exchange(shape.pitches, checked_pitches({}, size));
  if (loose == shape.pitches) return {};
  std::vector<std::byte> packed(shape.bytes());
  for (size_t z = 0; z < size[2]; ++z)
    for (size_t y = 0; y < size[1]; ++y)
      std::memcpy(&packed[shape.pitches.offset({0, y, z})],
                  static_cast<const std::byte*>(setup.host_pointer) + loose.offset({0, y, z}), size[0]);
  setup.host_pointer = packed.data();
  return packed;
}

cl_mem make_image(Context& context, const cl_mem_properties* properties, cl_mem_flags flags,
                  const cl_image_format* format, const cl_image_desc* description, void* host_pointer,
                  cl_int invalid = CL_INVALID_IMAGE_DESCRIPTOR) {
  require(has_images, CL_INVALID_OPERATION, "images are not supported");
  flags = without_query_flag(flags);
  if (description && (description->mem_object || description->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER)) {
    Memory& parent = checked_in(context, description->mem_object, CL_INVALID_IMAGE_DESCRIPTOR);
    MemorySetup setup = inherited_setup(parent, properties, flags);
    require(!host_pointer, CL_INVALID_HOST_PTR, "an image made from another object takes no host pointer");
    const ImageShape shape = checked_shape(format, description, true, invalid);
    require_support(shape, setup.flags);
    return create_view(parent, std::move(setup), shape, *description);
  }
  MemorySetup setup = checked_setup(properties, flags, host_pointer);
  ImageShape shape = checked_shape(format, description, host_pointer != nullptr, invalid);
  require_support(shape, flags);
  const size_t bytes = checked_pitches({}, shape.in_bytes(shape.pixels)).slice * shape.pixels[2];
  require(bytes <= context.max_allocation_bytes(), CL_MEM_OBJECT_ALLOCATION_FAILURE,
          "the image needs {} bytes, and the limit is {}", bytes, context.max_allocation_bytes());
  std::vector<std::byte> packed;
  if ((flags & CL_MEM_COPY_HOST_PTR) != 0) packed = close_gaps(setup, shape);
  return create<Image>(context, std::move(setup), shape);
}

cl_mem create_image(cl_context handle, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* description, void* host_pointer, cl_int* status) {
  return guarded("clCreateImage", handle, status, [&](Context& context) {
    return make_image(context, nullptr, flags, format, description, host_pointer);
  });
}

cl_mem create_image_with_properties(cl_context handle, const cl_mem_properties* properties, cl_mem_flags flags,
                                    const cl_image_format* format, const cl_image_desc* description, void* host_pointer,
                                    cl_int* status) {
  return guarded("clCreateImageWithProperties", handle, status, [&](Context& context) {
    return make_image(context, properties, flags, format, description, host_pointer);
  });
}

cl_mem create_image_2d(cl_context handle, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t row_pitch, void* host_pointer, cl_int* status) {
  return guarded("clCreateImage2D", handle, status, [&](Context& context) {
    const cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, width, height, 1, 1, row_pitch};
    return make_image(context, nullptr, flags, format, &description, host_pointer, CL_INVALID_IMAGE_SIZE);
  });
}

cl_mem create_image_3d(cl_context handle, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void* host_pointer,
                       cl_int* status) {
  return guarded("clCreateImage3D", handle, status, [&](Context& context) {
    const cl_image_desc description{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 1, row_pitch, slice_pitch};
    return make_image(context, nullptr, flags, format, &description, host_pointer, CL_INVALID_IMAGE_SIZE);
  });
}

cl_int get_supported_image_formats(cl_context handle, cl_mem_flags flags, cl_mem_object_type type, cl_uint capacity,
                                   cl_image_format* formats, cl_uint* count) {
  return guarded("clGetSupportedImageFormats", handle, [&](Context&) {
    check_memory_flags(without_query_flag(flags));
    require(sides_of({.image_type = type}).has_value(), CL_INVALID_VALUE, "{:#x} is not an image type", type);
    give_entries(supported_formats(type, flags), capacity, formats, count);
  });
}

cl_int get_image_info(cl_mem handle, cl_image_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetImageInfo", handle, [&](Memory& memory) {
    const ImageShape& shape = as_image(memory).shape();
    const Memory* parent = memory.parent();
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_IMAGE_FORMAT: return answer.as<cl_image_format>(shape.format);
      case CL_IMAGE_ELEMENT_SIZE: return answer.as<size_t>(pixel_bytes(shape.format));
      case CL_IMAGE_ROW_PITCH: return answer.as<size_t>(shape.pitches.row);
      case CL_IMAGE_SLICE_PITCH: return answer.as<size_t>(shape.has_slices() ? shape.pitches.slice : 0);
      case CL_IMAGE_WIDTH: return answer.as<size_t>(shape.pixels[0]);
      case CL_IMAGE_HEIGHT: return answer.as<size_t>(shape.has_rows() ? shape.pixels[1] : 0);
      case CL_IMAGE_DEPTH: return answer.as<size_t>(shape.type == CL_MEM_OBJECT_IMAGE3D ? shape.pixels[2] : 0);
      case CL_IMAGE_ARRAY_SIZE: return answer.as<size_t>(shape.is_array() ? shape.pixels[2] : 0);
      case CL_IMAGE_BUFFER: return answer.as<cl_mem>(parent && parent->is_buffer() ? parent->handle() : nullptr);
      case CL_IMAGE_NUM_MIP_LEVELS:
      case CL_IMAGE_NUM_SAMPLES: return answer.as<cl_uint>(0);
      default: refuse_query(name);
    }
  });
}

}  // namespace

void add_image_entries(cl_icd_dispatch& table) {
  table.clCreateImage = create_image;
  table.clCreateImageWithProperties = create_image_with_properties;
  table.clCreateImage2D = create_image_2d;
  table.clCreateImage3D = create_image_3d;
  table.clGetSupportedImageFormats = get_supported_image_formats;
  table.clGetImageInfo = get_image_info;
}

}  // namespace heddle::icd
