// An image: pixels in rows and slices, laid out linearly in a memory object.
#pragma once

#include "compiler/launch_block.h"
#include "icd/core/image_format.h"
#include "icd/core/memory.h"

namespace heddle::icd {

// The layers of an array, even of 1D images, are slices here.
struct ImageShape {
  cl_mem_object_type type;
  cl_image_format format;
  BoxSize pixels;
  Pitches pitches;

  bool is_array() const { return type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY; }
  bool has_slices() const { return is_array() || type == CL_MEM_OBJECT_IMAGE3D; }
  bool has_rows() const {
    return type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY || type == CL_MEM_OBJECT_IMAGE3D;
  }
  BoxSize in_bytes(const BoxSize& counts) const { return {counts[0] * pixel_bytes(format), counts[1], counts[2]}; }
  std::size_t bytes() const { return multiply_add(pitches.slice, pixels[2]); }
};

class Image final : public Memory {
 public:
  Image(Context& context, MemorySetup setup, const ImageShape& shape)
      : Memory(context, std::move(setup), shape.bytes()), shape_(shape) {}
  Image(Memory& parent, MemorySetup setup, const ImageShape& shape)
      : Memory(parent, std::move(setup), 0, shape.bytes()), shape_(shape) {}

  cl_mem_object_type type() const override { return shape_.type; }
  const ImageShape& shape() const { return shape_; }

  // The bytes of the pixels that a call's origin and region name. Refuses what is null, empty or out of bounds.
  Region pixels(const std::size_t* origin, const std::size_t* region) const;

  // All but the address.
  compiler::ImageArgument argument() const;

 private:
  ImageShape shape_;
};

// These refuse an object of the other kind.
Memory& as_buffer(Memory& memory);
Image& as_image(Memory& memory);

}  // namespace heddle::icd
