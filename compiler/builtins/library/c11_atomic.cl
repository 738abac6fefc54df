// The atomic functions of OpenCL C 2.0. Every operation has the device's scope, which includes the narrower ones.
#include "generate.h"

// What the instructions work on: floating-point values go through them as bits.
#define OBJECT(SPACE, T, object) ((SPACE UNSIGNED(T, )*)(object))
#define RAW(T, value) AS(UNSIGNED(T, ), value)

// Two orders are enough, since read-modify-write instructions cost the same in all but the relaxed one.
#define ORDERED(order, operation, ...)                                        \
  ((order) == memory_order_relaxed ? operation(__VA_ARGS__, __ATOMIC_RELAXED) \
                                   : operation(__VA_ARGS__, __ATOMIC_SEQ_CST))

#define LIST(...) __VA_ARGS__

// Defines name_explicit with `body`, and the forms that leave out the scope and the order.
#define FORMS(RESULT, name, parameters, arguments, body)                                    \
  BUILTIN RESULT name##_explicit(LIST parameters, memory_order order) { return body; }      \
  BUILTIN RESULT name##_explicit(LIST parameters, memory_order order, memory_scope scope) { \
    return name##_explicit(LIST arguments, order);                                          \
  }                                                                                         \
  BUILTIN RESULT name(LIST parameters) { return name##_explicit(LIST arguments, memory_order_seq_cst); }

#define FETCH(operation, SPACE, T, OPERAND)                                                                    \
  FORMS(T, atomic_fetch_##operation, (volatile SPACE atomic_##T * object, OPERAND operand), (object, operand), \
        ORDERED(order, __atomic_fetch_##operation, (SPACE T*)object, (T)operand))

#define COMPARE_EXCHANGE_AS(order, object, seen, desired) \
  __atomic_compare_exchange_n(object, seen, desired, false, order, order)

#define COMPARE_EXCHANGE(EXPECTED, name, SPACE, T)                                                     \
  BUILTIN bool name##_explicit(volatile SPACE atomic_##T* object, EXPECTED T* expected, T desired,     \
                               memory_order success, memory_order failure) {                           \
    UNSIGNED(T, ) seen = RAW(T, *expected);                                                            \
    const bool swapped =                                                                               \
        success == memory_order_relaxed && failure == memory_order_relaxed                             \
            ? COMPARE_EXCHANGE_AS(__ATOMIC_RELAXED, OBJECT(SPACE, T, object), &seen, RAW(T, desired))  \
            : COMPARE_EXCHANGE_AS(__ATOMIC_SEQ_CST, OBJECT(SPACE, T, object), &seen, RAW(T, desired)); \
    if (!swapped) *expected = AS(T, seen);                                                             \
    return swapped;                                                                                    \
  }                                                                                                    \
  BUILTIN bool name##_explicit(volatile SPACE atomic_##T* object, EXPECTED T* expected, T desired,     \
                               memory_order success, memory_order failure, memory_scope scope) {       \
    return name##_explicit(object, expected, desired, success, failure);                               \
  }                                                                                                    \
  BUILTIN bool name(volatile SPACE atomic_##T* object, EXPECTED T* expected, T desired) {              \
    return name##_explicit(object, expected, desired, memory_order_seq_cst, memory_order_seq_cst);     \
  }

#define ACCESSES(T, SPACE)                                                                            \
  BUILTIN void atomic_init(volatile SPACE atomic_##T* object, T value) { *(SPACE T*)object = value; } \
  FORMS(T, atomic_load, (volatile SPACE atomic_##T * object), (object),                               \
        AS(T, __atomic_load_n(OBJECT(SPACE, T, object), order)))                                      \
  FORMS(void, atomic_store, (volatile SPACE atomic_##T * object, T value), (object, value),           \
        __atomic_store_n(OBJECT(SPACE, T, object), RAW(T, value), order))                             \
  FORMS(T, atomic_exchange, (volatile SPACE atomic_##T * object, T value), (object, value),           \
        AS(T, ORDERED(order, __atomic_exchange_n, OBJECT(SPACE, T, object), RAW(T, value))))          \
  EXCHANGES_IN_##SPACE(atomic_compare_exchange_strong, SPACE, T)                                      \
      EXCHANGES_IN_##SPACE(atomic_compare_exchange_weak, SPACE, T)

// The expected value is in a named space if the object is.
#define EXCHANGES_IN_generic(...) COMPARE_EXCHANGE(generic, __VA_ARGS__)
#define EXCHANGES_IN_global(...) \
  COMPARE_EXCHANGE(global, __VA_ARGS__) COMPARE_EXCHANGE(local, __VA_ARGS__) COMPARE_EXCHANGE(private, __VA_ARGS__)
#define EXCHANGES_IN_local EXCHANGES_IN_global

#define INTEGER_ACCESSES(T, SPACE) \
  ACCESSES(T, SPACE)               \
  FETCH(add, SPACE, T, T)          \
  FETCH(sub, SPACE, T, T)          \
  FETCH(or, SPACE, T, T)           \
  FETCH(xor, SPACE, T, T)          \
  FETCH(and, SPACE, T, T)          \
  FETCH(min, SPACE, T, T)          \
  FETCH(max, SPACE, T, T)

// OpenCL C has these only with an extension, but Clang declares them to every program.
#define REAL_EXTREME(operation, SPACE, T)                                                                \
  HELPER T fetch_##operation(volatile SPACE atomic_##T* object, T operand) {                             \
    T seen = atomic_load(object);                                                                        \
    while (!atomic_compare_exchange_weak(object, &seen, f##operation(seen, operand))) {                  \
    }                                                                                                    \
    return seen;                                                                                         \
  }                                                                                                      \
  FORMS(T, atomic_fetch_##operation, (volatile SPACE atomic_##T * object, T operand), (object, operand), \
        fetch_##operation(object, operand))

#define ATOMICS(SPACE)                                                               \
  INTEGER_ACCESSES(int, SPACE)                                                       \
  INTEGER_ACCESSES(uint, SPACE)                                                      \
  INTEGER_ACCESSES(long, SPACE)                                                      \
  INTEGER_ACCESSES(ulong, SPACE)                                                     \
  ACCESSES(float, SPACE)                                                             \
  ACCESSES(double, SPACE)                                                            \
  FETCH(add, SPACE, ulong, ptrdiff_t)                                                \
  FETCH(sub, SPACE, ulong, ptrdiff_t)                                                \
  FORMS(bool, atomic_flag_test_and_set, (volatile SPACE atomic_flag * flag), (flag), \
        atomic_exchange_explicit((volatile SPACE atomic_int*)flag, 1, order))        \
  FORMS(void, atomic_flag_clear, (volatile SPACE atomic_flag * flag), (flag),        \
        atomic_store_explicit((volatile SPACE atomic_int*)flag, 0, order))
EACH_SHARED_SPACE(ATOMICS)

REAL_EXTREME(min, generic, float)
REAL_EXTREME(max, generic, float)
REAL_EXTREME(min, generic, double)
REAL_EXTREME(max, generic, double)
