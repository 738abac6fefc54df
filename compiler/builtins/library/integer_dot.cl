// cl_khr_integer_dot_product. A GPU has an instruction for it.
#include "generate.h"

#ifdef ON_GPU
#define PACKED_PRODUCT(R, signs, A, B, suffix)                                                    \
  __attribute__((const, nothrow)) R dp4a_##signs(uint, uint, R) __asm("llvm.nvvm.idp4a." suffix); \
  HELPER R product_##signs(uint a, uint b) { return dp4a_##signs(a, b, 0); }
#else
#define BYTE_PRODUCT(i, A, B) (A)(a >> 8 * i) * (B)(b >> 8 * i)
#define PACKED_PRODUCT(R, signs, A, B, suffix)                                                            \
  HELPER R product_##signs(uint a, uint b) {                                                              \
    return BYTE_PRODUCT(0, A, B) + BYTE_PRODUCT(1, A, B) + BYTE_PRODUCT(2, A, B) + BYTE_PRODUCT(3, A, B); \
  }
#endif

// The packed functions are not overloaded, but Clang mangles their names all the same.
#define DOT_PRODUCTS(R, signs, A, B, suffix)                                              \
  PACKED_PRODUCT(R, signs, A, B, suffix)                                                  \
  BUILTIN R dot_4x8packed_##signs##_##R(uint a, uint b) { return product_##signs(a, b); } \
  BUILTIN R dot(A##4 a, B##4 b) { return product_##signs(AS(uint, a), AS(uint, b)); }     \
  BUILTIN R dot_acc_sat_4x8packed_##signs##_##R(uint a, uint b, R sum) {                  \
    return __builtin_elementwise_add_sat(product_##signs(a, b), sum);                     \
  }                                                                                       \
  BUILTIN R dot_acc_sat(A##4 a, B##4 b, R sum) {                                          \
    return __builtin_elementwise_add_sat(product_##signs(AS(uint, a), AS(uint, b)), sum); \
  }
DOT_PRODUCTS(uint, uu, uchar, uchar, "u.u")
DOT_PRODUCTS(int, ss, char, char, "s.s")
DOT_PRODUCTS(int, us, uchar, char, "u.s")
DOT_PRODUCTS(int, su, char, uchar, "s.u")
