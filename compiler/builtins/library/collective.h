// What work-group and sub-group collectives share.
#pragma once

#include "generate.h"

#define EACH_WIDE_TYPE(M) M(int) M(uint) M(long) M(ulong) M(float) M(double)

// M(T, operation, identity)
#define EACH_OPERATION(M, T) M(T, add, (T)0) M(T, min, (T)HIGHEST_##T) M(T, max, (T)LOWEST_##T)

#define HIGHEST_int INT_MAX
#define HIGHEST_uint UINT_MAX
#define HIGHEST_long LONG_MAX
#define HIGHEST_ulong ULONG_MAX
#define HIGHEST_float INFINITY
#define HIGHEST_double INFINITY
#define LOWEST_int INT_MIN
#define LOWEST_uint 0
#define LOWEST_long LONG_MIN
#define LOWEST_ulong 0
#define LOWEST_float (-INFINITY)
#define LOWEST_double (-INFINITY)
