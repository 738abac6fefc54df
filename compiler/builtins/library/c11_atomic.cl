// The atomic functions of OpenCL C 2.0, and those of cl_ext_float_atomics.
#include "generate.h"

// What the instructions work on: floating-point values go through them as bits.
#define OBJECT(SPACE, T, object) ((SPACE UNSIGNED(T, )*)(object))
#define RAW(T, value) AS(UNSIGNED(T, ), value)
#define FROM_RAW(T, bits) AS(T, (UNSIGNED(T, ))(bits))

#ifdef ON_GPU
// A block serves the scopes up to a work-group, and the device serves the rest.
#define SCOPED(operation, ...)                                                                            \
  (scope == memory_scope_work_item || scope == memory_scope_sub_group || scope == memory_scope_work_group \
       ? __scoped_atomic_##operation(__VA_ARGS__, __MEMORY_SCOPE_WRKGRP)                                  \
       : __scoped_atomic_##operation(__VA_ARGS__, __MEMORY_SCOPE_DEVICE))
#define UPDATE(operation, ...) SCOPED(operation, __VA_ARGS__, order)
#define SWAP(...) SCOPED(compare_exchange_n, __VA_ARGS__, false, success, failure)
#else
// The CPU has one scope. Two orders are enough, since its updates cost the same in all but the relaxed one.
#define SCOPED(operation, ...) __atomic_##operation(__VA_ARGS__)
#define UPDATE(operation, ...)                                                      \
  (order == memory_order_relaxed ? SCOPED(operation, __VA_ARGS__, __ATOMIC_RELAXED) \
                                 : SCOPED(operation, __VA_ARGS__, __ATOMIC_SEQ_CST))
#define SWAP(...)                                                                           \
  (success == memory_order_relaxed && failure == memory_order_relaxed                       \
       ? SCOPED(compare_exchange_n, __VA_ARGS__, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) \
       : SCOPED(compare_exchange_n, __VA_ARGS__, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
#endif

#define LIST(...) __VA_ARGS__

// Defines name_explicit with `body`, and the forms that leave out the scope and the order.
#define FORMS(RESULT, name, parameters, arguments, body)                                                   \
  BUILTIN RESULT name##_explicit(LIST parameters, memory_order order, memory_scope scope) { return body; } \
  BUILTIN RESULT name##_explicit(LIST parameters, memory_order order) {                                    \
    return name##_explicit(LIST arguments, order, memory_scope_device);                                    \
  }                                                                                                        \
  BUILTIN RESULT name(LIST parameters) { return name##_explicit(LIST arguments, memory_order_seq_cst); }

#define FETCH_BY(body, operation, SPACE, T, OPERAND) \
  FORMS(T, atomic_fetch_##operation, (volatile SPACE atomic_##T * object, OPERAND operand), (object, operand), body)
#define FETCH(operation, SPACE, T, OPERAND) \
  FETCH_BY(UPDATE(fetch_##operation, (SPACE T*)object, (T)operand), operation, SPACE, T, OPERAND)

#define COMPARE_EXCHANGE(EXPECTED, name, SPACE, T)                                                 \
  BUILTIN bool name##_explicit(volatile SPACE atomic_##T* object, EXPECTED T* expected, T desired, \
                               memory_order success, memory_order failure, memory_scope scope) {   \
    UNSIGNED(T, ) seen = RAW(T, *expected);                                                        \
    const bool swapped = SWAP(OBJECT(SPACE, T, object), &seen, RAW(T, desired));                   \
    if (!swapped) *expected = AS(T, seen);                                                         \
    return swapped;                                                                                \
  }                                                                                                \
  BUILTIN bool name##_explicit(volatile SPACE atomic_##T* object, EXPECTED T* expected, T desired, \
                               memory_order success, memory_order failure) {                       \
    return name##_explicit(object, expected, desired, success, failure, memory_scope_device);      \
  }                                                                                                \
  BUILTIN bool name(volatile SPACE atomic_##T* object, EXPECTED T* expected, T desired) {          \
    return name##_explicit(object, expected, desired, memory_order_seq_cst, memory_order_seq_cst); \
  }

#define ACCESSES(T, SPACE)                                                                            \
  BUILTIN void atomic_init(volatile SPACE atomic_##T* object, T value) { *(SPACE T*)object = value; } \
  FORMS(T, atomic_load, (volatile SPACE atomic_##T * object), (object),                               \
        FROM_RAW(T, SCOPED(load_n, OBJECT(SPACE, T, object), order)))                                 \
  FORMS(void, atomic_store, (volatile SPACE atomic_##T * object, T value), (object, value),           \
        SCOPED(store_n, OBJECT(SPACE, T, object), RAW(T, value), order))                              \
  FORMS(T, atomic_exchange, (volatile SPACE atomic_##T * object, T value), (object, value),           \
        FROM_RAW(T, UPDATE(exchange_n, OBJECT(SPACE, T, object), RAW(T, value))))
#define COMPARE_EXCHANGES(T, SPACE)                              \
  EXCHANGES_IN_##SPACE(atomic_compare_exchange_strong, SPACE, T) \
      EXCHANGES_IN_##SPACE(atomic_compare_exchange_weak, SPACE, T)

// The expected value is in a named space if the object is.
#define EXCHANGES_IN_generic(...) COMPARE_EXCHANGE(generic, __VA_ARGS__)
#define EXCHANGES_IN_global(...) \
  COMPARE_EXCHANGE(global, __VA_ARGS__) COMPARE_EXCHANGE(local, __VA_ARGS__) COMPARE_EXCHANGE(private, __VA_ARGS__)
#define EXCHANGES_IN_local EXCHANGES_IN_global

#define INTEGER_ACCESSES(T, SPACE) \
  ACCESSES(T, SPACE)               \
  COMPARE_EXCHANGES(T, SPACE)      \
  FETCH(add, SPACE, T, T)          \
  FETCH(sub, SPACE, T, T)          \
  FETCH(or, SPACE, T, T)           \
  FETCH(xor, SPACE, T, T)          \
  FETCH(and, SPACE, T, T)          \
  FETCH(min, SPACE, T, T)          \
  FETCH(max, SPACE, T, T)

// A GPU's atomic sum of floats flushes denormals. That changes nothing beside an operand of 2^-100 or more, where a
// denormal is lost in the rounding and no sum can be one. Smaller operands go round a loop.
#ifdef ON_GPU
#define MAY_FLUSH(T, operand) \
  (sizeof(T) == 4 && __builtin_expect(__builtin_elementwise_abs(operand) < (T)0x1p-100, false))
#else
#define MAY_FLUSH(T, operand) false
#endif

#define REAL_ACCESSES(T, SPACE)                                                                          \
  ACCESSES(T, SPACE)                                                                                     \
  HELPER T add(volatile SPACE atomic_##T* object, T operand, memory_order success, memory_scope scope) { \
    const memory_order order = success, failure = memory_order_relaxed;                                  \
    if (!MAY_FLUSH(T, operand)) return UPDATE(fetch_add, (SPACE T*)object, operand);                     \
    UNSIGNED(T, ) seen = SCOPED(load_n, OBJECT(SPACE, T, object), __ATOMIC_RELAXED);                     \
    for (;;) {                                                                                           \
      const UNSIGNED(T, ) sum = RAW(T, AS(T, seen) + operand);                                           \
      if ((sum == seen && order == memory_order_relaxed) || SWAP(OBJECT(SPACE, T, object), &seen, sum))  \
        return AS(T, seen);                                                                              \
    }                                                                                                    \
  }                                                                                                      \
  FETCH_BY(add(object, operand, order, scope), add, SPACE, T, T)                                         \
  FETCH_BY(add(object, -operand, order, scope), sub, SPACE, T, T)                                        \
  FETCH(min, SPACE, T, T)                                                                                \
  FETCH(max, SPACE, T, T)

#define ATOMICS(SPACE)                                                               \
  INTEGER_ACCESSES(int, SPACE)                                                       \
  INTEGER_ACCESSES(uint, SPACE)                                                      \
  INTEGER_ACCESSES(long, SPACE)                                                      \
  INTEGER_ACCESSES(ulong, SPACE)                                                     \
  REAL_ACCESSES(half, SPACE)                                                         \
  REAL_ACCESSES(float, SPACE)                                                        \
  REAL_ACCESSES(double, SPACE)                                                       \
  COMPARE_EXCHANGES(float, SPACE)                                                    \
  COMPARE_EXCHANGES(double, SPACE)                                                   \
  FETCH(add, SPACE, ulong, ptrdiff_t)                                                \
  FETCH(sub, SPACE, ulong, ptrdiff_t)                                                \
  FORMS(bool, atomic_flag_test_and_set, (volatile SPACE atomic_flag * flag), (flag), \
        atomic_exchange_explicit((volatile SPACE atomic_int*)flag, 1, order, scope)) \
  FORMS(void, atomic_flag_clear, (volatile SPACE atomic_flag * flag), (flag),        \
        atomic_store_explicit((volatile SPACE atomic_int*)flag, 0, order, scope))
EACH_SHARED_SPACE(ATOMICS)

// Clang tells programs that the half which they store is atomic itself. A call after these would be ambiguous.
#define STORES_AS_DECLARED(SPACE)                                                                                 \
  HELPER void store(volatile SPACE atomic_half* object, half value, memory_order order, memory_scope scope) {     \
    atomic_store_explicit(object, value, order, scope);                                                           \
  }                                                                                                               \
  BUILTIN void atomic_store_explicit(volatile SPACE atomic_half* object, atomic_half value, memory_order order,   \
                                     memory_scope scope) {                                                        \
    store(object, *(half*)&value, order, scope);                                                                  \
  }                                                                                                               \
  BUILTIN void atomic_store_explicit(volatile SPACE atomic_half* object, atomic_half value, memory_order order) { \
    store(object, *(half*)&value, order, memory_scope_device);                                                    \
  }                                                                                                               \
  BUILTIN void atomic_store(volatile SPACE atomic_half* object, atomic_half value) {                              \
    store(object, *(half*)&value, memory_order_seq_cst, memory_scope_device);                                     \
  }
EACH_SHARED_SPACE(STORES_AS_DECLARED)
