// Saturating conversions from floating point, which must turn a NaN into 0. libclc's do all but that.
#include "generate.h"

#define CONVERSION(N, FROM, TO, ROUNDING)                                               \
  BUILTIN __attribute__((const)) TO##N libclc_convert_##TO##N##_sat##ROUNDING(FROM##N); \
  BUILTIN TO##N convert_##TO##N##_sat##ROUNDING(FROM##N x) {                            \
    return libclc_convert_##TO##N##_sat##ROUNDING(x == x ? x : 0);                      \
  }
#define CONVERSIONS(ROUNDING, TO) \
  EACH_WIDTH(CONVERSION, float, TO, ROUNDING) EACH_WIDTH(CONVERSION, double, TO, ROUNDING)
#define CONVERSIONS_TO(TO) EACH_ROUNDING(CONVERSIONS, TO)
EACH_INTEGER(CONVERSIONS_TO)
