// vloadn and vstoren, which need only their components' alignment.
#include "generate.h"

#define LOAD_COMPONENT(i, N) first[i]
#define STORE_COMPONENT(i, N) first[i] = data[i]

#define VLOAD(SPACE, N, T)                                       \
  BUILTIN T##N vload##N(size_t offset, const SPACE T* address) { \
    const SPACE T* first = address + offset * N;                 \
    return (T##N)(COMPONENTS(N, LOAD_COMPONENT, N));             \
  }
#define VSTORE(SPACE, N, T)                                            \
  BUILTIN void vstore##N(T##N data, size_t offset, SPACE T* address) { \
    SPACE T* first = address + offset * N;                             \
    COMPONENTS(N, STORE_COMPONENT, N);                                 \
  }

#define ACCESSES(N, T) EACH_SPACE(VLOAD, N, T) EACH_WRITABLE_SPACE(VSTORE, N, T)
#define ACCESSES_OF(T) EACH_VECTOR_WIDTH(ACCESSES, T)
EACH_TYPE(ACCESSES_OF)
