// How libheddle.so reaches the code in libheddle-runtime.so.
#pragma once

#include "icd/core/opencl.h"

extern "C" [[gnu::visibility("default")]] const cl_icd_dispatch* heddle_icd_entries();
