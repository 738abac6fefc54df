// Follows a program's search for a device, to explain at exit one that came to nothing because of the device's type.
// It does so only with HEDDLE_DEVICE_TYPE=asked, which `heddle run` sets.
//
// A program that lists all devices and keeps the GPUs makes the same calls as one that picks its kernels by the type.
// So the first cannot be given a GPU without misleading the second, and the user has to choose.
#pragma once

#include "icd/core/opencl.h"

namespace heddle::icd::device_search {

// A later request that is met cancels a refusal. That also hides the requests by which a loader ranks its platforms.
void refused(cl_device_type wanted);
void met();

void type_read(cl_device_type type);
void context_made();

}  // namespace heddle::icd::device_search
