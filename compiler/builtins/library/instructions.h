// Names for the operations that are single instructions, so that the library uses them without a call.
#pragma once

#include "generate.h"

#define copysign __builtin_elementwise_copysign
#define fabs __builtin_elementwise_abs
#define floor __builtin_elementwise_floor
#define fma __builtin_elementwise_fma
#define rint __builtin_elementwise_rint
#define sqrt __builtin_elementwise_sqrt
#define trunc __builtin_elementwise_trunc

// Fused where the processor can do that. Code that needs the exact product says fma.
#define mad multiply_add
#pragma OPENCL FP_CONTRACT ON
HELPER float mad(float a, float b, float c) { return a * b + c; }
HELPER double mad(double a, double b, double c) { return a * b + c; }
#pragma OPENCL FP_CONTRACT OFF
