// The OpenCL C extensions and optional features that kernels may use. The front end enables exactly these, and the
// device reports them.
#pragma once

#include <array>
#include <string_view>

namespace heddle::compiler {

inline constexpr auto language_extensions = std::to_array<std::string_view>({
    "cl_khr_byte_addressable_store",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
});

inline constexpr auto language_features = std::to_array<std::string_view>({
    "__opencl_c_fp64",
    "__opencl_c_int64",
});

}  // namespace heddle::compiler
