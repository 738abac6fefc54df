// The atomic functions of OpenCL C 1.x, which order nothing else.
#include "generate.h"

// Programs build locks from exchanges, so those do order the accesses around them.
#define EXCHANGE_ORDER __ATOMIC_ACQ_REL

// The accesses are not made volatile: an atomic instruction is never removed anyway.
#define UPDATE(name, operation, SPACE, T)                                          \
  BUILTIN T name(volatile SPACE T* address, T value) {                             \
    return __atomic_fetch_##operation((SPACE T*)address, value, __ATOMIC_RELAXED); \
  }

#define ATOMICS(SPACE, prefix, T)                                                                              \
  UPDATE(prefix##_add, add, SPACE, T)                                                                          \
  UPDATE(prefix##_sub, sub, SPACE, T)                                                                          \
  UPDATE(prefix##_min, min, SPACE, T)                                                                          \
  UPDATE(prefix##_max, max, SPACE, T)                                                                          \
  UPDATE(prefix##_and, and, SPACE, T)                                                                          \
  UPDATE(prefix##_or, or, SPACE, T)                                                                            \
  UPDATE(prefix##_xor, xor, SPACE, T)                                                                          \
  BUILTIN T prefix##_inc(volatile SPACE T* address) { return prefix##_add(address, (T)1); }                    \
  BUILTIN T prefix##_dec(volatile SPACE T* address) { return prefix##_sub(address, (T)1); }                    \
  BUILTIN T prefix##_xchg(volatile SPACE T* address, T value) {                                                \
    return __atomic_exchange_n((SPACE T*)address, value, EXCHANGE_ORDER);                                      \
  }                                                                                                            \
  BUILTIN T prefix##_cmpxchg(volatile SPACE T* address, T expected, T value) {                                 \
    __atomic_compare_exchange_n((SPACE T*)address, &expected, value, false, EXCHANGE_ORDER, __ATOMIC_ACQUIRE); \
    return expected;                                                                                           \
  }

EACH_SHARED_SPACE(ATOMICS, atomic, int)
EACH_SHARED_SPACE(ATOMICS, atomic, uint)
EACH_SHARED_SPACE(ATOMICS, atom, int)
EACH_SHARED_SPACE(ATOMICS, atom, uint)
EACH_SHARED_SPACE(ATOMICS, atom, long)
EACH_SHARED_SPACE(ATOMICS, atom, ulong)

#define EXCHANGE_FLOAT(SPACE)                                                    \
  BUILTIN float atomic_xchg(volatile SPACE float* address, float value) {        \
    return as_float(atomic_xchg((volatile SPACE uint*)address, as_uint(value))); \
  }
EACH_SHARED_SPACE(EXCHANGE_FLOAT)
