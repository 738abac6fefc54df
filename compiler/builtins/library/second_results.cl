// The functions that give a second result through a pointer. Every overload goes through the scalar, private one.
#include "real_types.h"

// Each has one argument before the pointer, or two.
#define PARAMETERS_1(N) real##N x
#define PARAMETERS_2(N) real##N x, real##N y
#define ARGUMENTS_1(index) x index
#define ARGUMENTS_2(index) x index, y index

#define IN_SPACE(SPACE, N, name, T, ARITY)                       \
  BUILTIN real##N name(PARAMETERS_##ARITY(N), SPACE T##N* out) { \
    T##N second;                                                 \
    const real##N first = name(ARGUMENTS_##ARITY(), &second);    \
    *out = second;                                               \
    return first;                                                \
  }
#define IN_SHARED_SPACES(N, name, T, ARITY) EACH_SHARED_SPACE(IN_SPACE, N, name, T, ARITY)

#define CALL_COMPONENT(i, name, ARITY) name(ARGUMENTS_##ARITY([i]), &seconds[i])
#define SECOND_COMPONENT(i, unused) seconds[i]
#define VECTOR(N, name, T, ARITY)                                                \
  BUILTIN real##N name(PARAMETERS_##ARITY(N), private T##N* out) {               \
    T seconds[N];                                                                \
    const real##N first = (real##N)(COMPONENTS(N, CALL_COMPONENT, name, ARITY)); \
    *out = (T##N)(COMPONENTS(N, SECOND_COMPONENT, ));                            \
    return first;                                                                \
  }

#define OVERLOADS(name, T, ARITY)                          \
  BUILTIN real name(PARAMETERS_##ARITY(), private T* out); \
  EACH_VECTOR_WIDTH(VECTOR, name, T, ARITY)                \
  EACH_WIDTH(IN_SHARED_SPACES, name, T, ARITY)

OVERLOADS(fract, real, 1)
OVERLOADS(frexp, int, 1)
OVERLOADS(lgamma_r, int, 1)
OVERLOADS(modf, real, 1)
OVERLOADS(remquo, int, 2)
OVERLOADS(sincos, real, 1)
