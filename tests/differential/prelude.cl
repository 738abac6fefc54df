// The few things that OpenCL C and C spell differently, as OpenCL C spells them. reference/prelude.h is the other half.
#pragma OPENCL FP_CONTRACT OFF

#define LOCAL local
#define AS(T, x) as_##T(x)
#define CONVERT(T, how, x) convert_##T##how(x)
#define SPLAT(T, x) ((T)(x))
#define VECTOR(T, ...) ((T)(__VA_ARGS__))
#define SWIZZLE(T, x, digits) ((x).s##digits)
#define ASSIGN(x, digits, value) ((x).s##digits = (value))
#define ANY(lanes, x) any(x)
#define ALL(lanes, x) all(x)
#define SHIFT_COUNT(bits, x) (x)
