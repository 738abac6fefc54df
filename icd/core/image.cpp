#include "icd/core/image.h"

namespace heddle::icd {

Region Image::pixels(const std::size_t* origin, const std::size_t* region) const {
  const auto as_box = [&](const std::size_t* given) {
    const bool layer_is_second = shape_.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    return layer_is_second ? BoxSize{given[0], given[2], given[1]} : BoxSize{given[0], given[1], given[2]};
  };
  const BoxSize first = as_box(not_null(origin, "the origin"));
  const BoxSize count = as_box(not_null(region, "the region"));
  for (std::size_t i = 0; i < first.size(); ++i)
    require(count[i] != 0 && first[i] < shape_.pixels[i] && count[i] <= shape_.pixels[i] - first[i], CL_INVALID_VALUE,
            "region ({}, {}, {}) at ({}, {}, {}) is empty or leaves the image", region[0], region[1], region[2],
            origin[0], origin[1], origin[2]);
  return Memory::region(shape_.in_bytes(first), shape_.in_bytes(count), shape_.pitches);
}

compiler::ImageArgument Image::argument() const {
  const auto slices = static_cast<std::uint32_t>(shape_.pixels[2]);
  return {.row_pitch = shape_.pitches.row,
          .slice_pitch = shape_.pitches.slice,
          .width = static_cast<std::uint32_t>(shape_.pixels[0]),
          .height = static_cast<std::uint32_t>(shape_.pixels[1]),
          .depth = shape_.is_array() ? 1 : slices,
          .layers = shape_.is_array() ? slices : 1,
          .channel_order = shape_.format.image_channel_order,
          .channel_type = shape_.format.image_channel_data_type};
}

Memory& as_buffer(Memory& memory) {
  require(memory.is_buffer(), CL_INVALID_MEM_OBJECT, "an image is given where a buffer is needed");
  return memory;
}

Image& as_image(Memory& memory) {
  require(!memory.is_buffer(), CL_INVALID_MEM_OBJECT, "a buffer is given where an image is needed");
  return static_cast<Image&>(memory);
}

}  // namespace heddle::icd
