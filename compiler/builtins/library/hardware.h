// A GPU's approximate instructions, with the errors that the PTX ISA gives for them. All take denormals as zero.
#pragma once

#include "generate.h"

#define INSTRUCTION(T, name, intrinsic) __attribute__((const, nothrow)) T name(T) __asm("llvm.nvvm." intrinsic)

// 2 ULP from the correctly rounded result.
INSTRUCTION(float, rough_exp2, "ex2.approx.ftz.f32");
// An absolute 2^-22 between 0.5 and 2, and a relative 2^-22 elsewhere.
INSTRUCTION(float, rough_log2, "lg2.approx.ftz.f");
// An absolute 2^-20.5, within a turn of zero.
INSTRUCTION(float, rough_sin, "sin.approx.ftz.f");
// 1 ULP.
INSTRUCTION(float, rough_reciprocal, "rcp.approx.ftz.f");
// These read and write only the first 20 bits of the fraction.
INSTRUCTION(double, rough_double_reciprocal, "rcp.approx.ftz.d");
INSTRUCTION(double, rough_double_rsqrt, "rsqrt.approx.ftz.d");
