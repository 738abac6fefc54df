// What every device offers. The limits on a work-group are in platform::Device.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "compiler/features.h"

namespace heddle::icd {

constexpr bool has_feature(std::string_view name) {
  return std::ranges::count(compiler::language_features, name) +
             std::ranges::count(compiler::language_extensions, name) >
         0;
}

inline constexpr bool has_images = has_feature("__opencl_c_images");
inline constexpr bool has_read_write_images = has_feature("__opencl_c_read_write_images");
inline constexpr bool has_3d_image_writes = has_feature("__opencl_c_3d_image_writes");
inline constexpr bool has_depth_images = has_feature("cl_khr_depth_images");
inline constexpr bool has_images_from_buffers = has_feature("cl_khr_image2d_from_buffer");
inline constexpr bool has_svm_atomics = has_feature("__opencl_c_atomic_scope_all_devices");

inline constexpr std::size_t preferred_group_multiple = 32;  // A warp, and two AVX-512 registers of floats.

inline constexpr std::size_t max_image_2d_side = 16384;
inline constexpr std::size_t max_image_3d_side = 2048;
inline constexpr std::size_t max_image_layers = 2048;
inline constexpr std::size_t max_image_buffer_pixels = std::size_t{1} << 27;

}  // namespace heddle::icd
