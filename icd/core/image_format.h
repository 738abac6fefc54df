// Image formats: which exist, which Heddle supports, and how a colour is stored in each.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "icd/core/opencl.h"

namespace heddle::icd {

inline constexpr std::size_t max_pixel_bytes = 16;

// Zero for a pair of order and type that the specification does not allow.
std::size_t pixel_bytes(const cl_image_format& format);

// Whether kernels can use such an image in the ways that `flags` name.
bool is_supported(const cl_image_format& format, cl_mem_object_type type, cl_mem_flags flags);
std::vector<cl_image_format> supported_formats(cl_mem_object_type type, cl_mem_flags flags);

// Whether an image of order `view` may be made from one of order `base`.
bool can_view(cl_channel_order base, cl_channel_order view);

// The pixel for clEnqueueFillImage's colour, in its first pixel_bytes(format) bytes.
std::array<std::byte, max_pixel_bytes> encode_pixel(const cl_image_format& format, const void* colour);

}  // namespace heddle::icd
