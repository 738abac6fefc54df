// The OpenCL headers, with every version's entry points.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#define CL_ENABLE_BETA_EXTENSIONS
#include <CL/cl_icd.h>

#include "heddle/cl_ext_heddle.h"

namespace heddle::icd {

// The entry points, through which the loader calls us. Every handle starts with its address.
const cl_icd_dispatch& dispatch_table();

}  // namespace heddle::icd
