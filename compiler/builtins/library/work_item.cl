// Work-item functions.
#include "generate.h"
#include "primitives.h"

// A primitive's dimension must be a constant. Where the caller's is one, this folds to a single call.
#define QUERY(name, primitive, beyond)                                             \
  BUILTIN size_t name(uint dimension) {                                            \
    const size_t x = primitive(0), y = primitive(1), z = primitive(2);             \
    const size_t near = dimension == 0 ? x : y, far = dimension == 2 ? z : beyond; \
    return dimension < 2 ? near : far;                                             \
  }

QUERY(get_global_id, __heddle_global_id, 0)
QUERY(get_global_offset, __heddle_global_offset, 0)
QUERY(get_global_size, __heddle_global_size, 1)
QUERY(get_group_id, __heddle_group_id, 0)
QUERY(get_num_groups, __heddle_group_count, 1)
QUERY(get_local_id, __heddle_local_id, 0)
QUERY(get_local_size, __heddle_local_size, 1)
QUERY(get_enqueued_local_size, __heddle_enqueued_local_size, 1)

BUILTIN uint get_work_dim(void) { return __heddle_dimensions(); }

BUILTIN size_t get_local_linear_id(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

HELPER size_t index_in_range(uint dimension) { return get_global_id(dimension) - get_global_offset(dimension); }

BUILTIN size_t get_global_linear_id(void) {
  return (index_in_range(2) * get_global_size(1) + index_in_range(1)) * get_global_size(0) + index_in_range(0);
}
