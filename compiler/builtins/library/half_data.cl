// Loads and stores of halfs.
#include "half.h"

// The aligned forms give a vector of three the room of four.
#define STRIDE_vload(N) N
#define STRIDE_vstore(N) N
#define STRIDE_vloada(N) (N == 3 ? 4 : N)
#define STRIDE_vstorea(N) STRIDE_vloada(N)

#define LOAD_COMPONENT(i, first) vload_half(i, address + first)
#define VECTOR_LOAD(N, name, SPACE)                                              \
  BUILTIN float##N name##_half##N(size_t offset, const SPACE half* address) {    \
    return (float##N)(COMPONENTS(N, LOAD_COMPONENT, offset * STRIDE_##name(N))); \
  }
#define LOADS(SPACE)                                                   \
  BUILTIN float vload_half(size_t offset, const SPACE half* address) { \
    return from_half(((const SPACE ushort*)address)[offset]);          \
  }                                                                    \
  EACH_VECTOR_WIDTH(VECTOR_LOAD, vload, SPACE)                         \
  EACH_VECTOR_WIDTH(VECTOR_LOAD, vloada, SPACE)
EACH_SPACE(LOADS)

#define STORE_COMPONENT(i, first, ROUNDING) vstore_half##ROUNDING(data[i], i, address + first)
#define VECTOR_STORE(N, name, SPACE, T, ROUNDING)                                        \
  BUILTIN void name##_half##N##ROUNDING(T##N data, size_t offset, SPACE half* address) { \
    COMPONENTS(N, STORE_COMPONENT, offset * STRIDE_##name(N), ROUNDING);                 \
  }
#define STORES(SPACE, T, ROUNDING)                                                 \
  BUILTIN void vstore_half##ROUNDING(T data, size_t offset, SPACE half* address) { \
    ((SPACE ushort*)address)[offset] = to_half##ROUNDING(data);                    \
  }                                                                                \
  EACH_VECTOR_WIDTH(VECTOR_STORE, vstore, SPACE, T, ROUNDING)                      \
  EACH_VECTOR_WIDTH(VECTOR_STORE, vstorea, SPACE, T, ROUNDING)
#define STORES_ROUNDED(ROUNDING, T) EACH_WRITABLE_SPACE(STORES, T, ROUNDING)
EACH_ROUNDING(STORES_ROUNDED, float)
EACH_ROUNDING(STORES_ROUNDED, double)
