// Copies between global and local memory. Each work-item copies its share at once, and waiting is a barrier.
#include "generate.h"
#include "primitives.h"

// A vector of three is copied as one of four.
#define STORED(T, N) STORED_##N(T)
#define STORED_(T) T
#define STORED_2(T) T##2
#define STORED_3(T) T##4
#define STORED_4(T) T##4
#define STORED_8(T) T##8
#define STORED_16(T) T##16

// The loop's count is the same for every work-item, which keeps it whole when the group is vectorised.
#define COPY(N, T, TO, FROM, to_stride, from_stride)                                                             \
  BUILTIN event_t async_work_group_strided_copy(TO T##N* to, const FROM T##N* from, size_t count, size_t stride, \
                                                event_t event) {                                                 \
    for (size_t first = 0; first < count; first += items_in_group()) {                                           \
      const size_t i = first + item_in_group();                                                                  \
      if (i < count) ((TO STORED(T, N)*)to)[i * to_stride] = ((const FROM STORED(T, N)*)from)[i * from_stride];  \
    }                                                                                                            \
    return event;                                                                                                \
  }                                                                                                              \
  BUILTIN event_t async_work_group_copy(TO T##N* to, const FROM T##N* from, size_t count, event_t event) {       \
    return async_work_group_strided_copy(to, from, count, 1, event);                                             \
  }

#define COPIES(N, T)                   \
  COPY(N, T, local, global, 1, stride) \
  COPY(N, T, global, local, stride, 1) \
  BUILTIN void prefetch(const global T##N* address, size_t count) {}
#define COPIES_OF(T) EACH_WIDTH(COPIES, T)
EACH_TYPE(COPIES_OF)

BUILTIN void wait_group_events(int count, private event_t* events) { __heddle_barrier(); }
BUILTIN void wait_group_events(int count, generic event_t* events) { __heddle_barrier(); }
