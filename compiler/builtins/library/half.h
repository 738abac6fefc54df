// Conversions between floats and the bits of a half.
#pragma once

#include "generate.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

HELPER float from_half(ushort bits) { return (float)AS(half, bits); }
HELPER ushort to_half(float x) { return AS(ushort, (half)x); }
