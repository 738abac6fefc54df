// The atomic functions of OpenCL C 1.x, which order nothing else.
#include "generate.h"

// Programs build locks from exchanges, so the compiler moves no access across one. On the CPU that costs nothing more.
// A GPU would need a fence, and gets none: the single-thread scope tells lower_atomics so.
#ifdef ON_GPU
#define LOCKING(operation, ...) __scoped_atomic_##operation(__VA_ARGS__, __MEMORY_SCOPE_SINGLE)
#else
#define LOCKING(operation, ...) __atomic_##operation(__VA_ARGS__)
#endif

// The accesses are not made volatile: an atomic instruction is never removed anyway.
#define UPDATE(name, operation, SPACE, T)                                          \
  BUILTIN T name(volatile SPACE T* address, T value) {                             \
    return __atomic_fetch_##operation((SPACE T*)address, value, __ATOMIC_RELAXED); \
  }

#define ATOMICS(SPACE, prefix, T)                                                                                \
  UPDATE(prefix##_add, add, SPACE, T)                                                                            \
  UPDATE(prefix##_sub, sub, SPACE, T)                                                                            \
  UPDATE(prefix##_min, min, SPACE, T)                                                                            \
  UPDATE(prefix##_max, max, SPACE, T)                                                                            \
  UPDATE(prefix##_and, and, SPACE, T)                                                                            \
  UPDATE(prefix##_or, or, SPACE, T)                                                                              \
  UPDATE(prefix##_xor, xor, SPACE, T)                                                                            \
  BUILTIN T prefix##_inc(volatile SPACE T* address) { return prefix##_add(address, (T)1); }                      \
  BUILTIN T prefix##_dec(volatile SPACE T* address) { return prefix##_sub(address, (T)1); }                      \
  BUILTIN T prefix##_xchg(volatile SPACE T* address, T value) {                                                  \
    return LOCKING(exchange_n, (SPACE T*)address, value, __ATOMIC_ACQ_REL);                                      \
  }                                                                                                              \
  BUILTIN T prefix##_cmpxchg(volatile SPACE T* address, T expected, T value) {                                   \
    LOCKING(compare_exchange_n, (SPACE T*)address, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE); \
    return expected;                                                                                             \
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
