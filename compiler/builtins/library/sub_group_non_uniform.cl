// The functions that any part of a sub-group may call: votes, ballots, shuffles, and arithmetic among the callers.
#include "collective.h"

// Sets of lanes have a bit for each.
HELPER uint callers(void) { return __heddle_ballot(true, BY_SOME); }
HELPER uint lanes_below(uint lane) { return (uint)((1UL << lane) - 1); }
HELPER uint earlier_lanes(void) { return (1U << LANE) - 1; }
HELPER uint own_lane(void) { return 1U << LANE; }
HELPER uint lowest(uint lanes) { return __builtin_ctzg(lanes, 32); }
HELPER int highest(uint lanes) { return 31 - __builtin_clzg(lanes, 32); }  // -1 if there are none.
HELPER uint within_sub_group(uint4 lanes) { return lanes.x & lanes_below(WIDTH); }
HELPER uint4 as_ballot(uint lanes) { return (uint4)(lanes, 0, 0, 0); }

BUILTIN int sub_group_elect(void) { return LANE == lowest(callers()); }
BUILTIN int sub_group_non_uniform_any(int predicate) { return __heddle_ballot(predicate, BY_SOME) != 0; }
BUILTIN int sub_group_non_uniform_all(int predicate) { return __heddle_ballot(!predicate, BY_SOME) == 0; }

BUILTIN uint4 sub_group_ballot(int predicate) { return as_ballot(__heddle_ballot(predicate, BY_SOME)); }
BUILTIN int sub_group_inverse_ballot(uint4 lanes) { return lanes.x >> LANE & 1; }
BUILTIN int sub_group_ballot_bit_extract(uint4 lanes, uint index) { return lanes[index / 32 % 4] >> index & 1; }
BUILTIN uint sub_group_ballot_bit_count(uint4 lanes) { return __builtin_popcount(within_sub_group(lanes)); }
BUILTIN uint sub_group_ballot_exclusive_scan(uint4 lanes) { return __builtin_popcount(lanes.x & earlier_lanes()); }
BUILTIN uint sub_group_ballot_inclusive_scan(uint4 lanes) {
  return __builtin_popcount(lanes.x & (earlier_lanes() | own_lane()));
}
BUILTIN uint sub_group_ballot_find_lsb(uint4 lanes) { return lowest(within_sub_group(lanes)); }
BUILTIN uint sub_group_ballot_find_msb(uint4 lanes) { return highest(within_sub_group(lanes)); }

BUILTIN uint4 get_sub_group_eq_mask(void) { return as_ballot(own_lane()); }
BUILTIN uint4 get_sub_group_lt_mask(void) { return as_ballot(earlier_lanes()); }
BUILTIN uint4 get_sub_group_le_mask(void) { return as_ballot(earlier_lanes() | own_lane()); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return as_ballot(lanes_below(WIDTH) & ~earlier_lanes()); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return as_ballot(lanes_below(WIDTH) & ~(earlier_lanes() | own_lane())); }

#define FUNCTIONS(T)                                                                                    \
  EACH_WIDTH(BROADCAST, T)                                                                              \
  BUILTIN T sub_group_shuffle(T value, uint lane) { return from_lane(value, lane, BY_SOME); }           \
  BUILTIN T sub_group_shuffle_xor(T value, uint mask) { return sub_group_shuffle(value, LANE ^ mask); } \
  BUILTIN T sub_group_shuffle_up(T value, uint by) { return sub_group_shuffle(value, LANE - by); }      \
  BUILTIN T sub_group_shuffle_down(T value, uint by) { return sub_group_shuffle(value, LANE + by); }    \
  BUILTIN T sub_group_rotate(T value, int by) { return sub_group_shuffle(value, LANE + by); }           \
  BUILTIN T sub_group_clustered_rotate(T value, int by, uint cluster) {                                 \
    return sub_group_shuffle(value, (LANE & -cluster) | ((LANE + by) & (cluster - 1)));                 \
  }                                                                                                     \
  BUILTIN T sub_group_broadcast_first(T value) { return sub_group_shuffle(value, lowest(callers())); }  \
  BUILTIN int sub_group_non_uniform_all_equal(T value) {                                                \
    return sub_group_non_uniform_all(value == sub_group_broadcast_first(value));                        \
  }
#define BROADCAST(N, T) \
  BUILTIN T##N sub_group_non_uniform_broadcast(T##N value, uint lane) { return from_lane(value, lane, BY_SOME); }
EACH_TYPE(FUNCTIONS)

// The scan is among `members`, which lie within `span` lanes. Idle lanes pass nothing on, so each member keeps the
// place of one before it, which is twice as many members away at each step.
#define ARITHMETIC_AMONG(T, operation, identity)                                                            \
  HELPER T scan_among_##operation(T value, uint members, uint span) {                                       \
    int place = highest(members & earlier_lanes());                                                         \
    for (uint reach = 1; reach < span; reach *= 2) {                                                        \
      const T before = from_lane(value, place, BY_SOME);                                                    \
      const int further = from_lane(place, place, BY_SOME);                                                 \
      value = place >= 0 ? combine_##operation(before, value) : value;                                      \
      place = place >= 0 ? further : place;                                                                 \
    }                                                                                                       \
    return value;                                                                                           \
  }                                                                                                         \
  HELPER T reduce_among_##operation(T value, uint members, uint span) {                                     \
    return from_lane(scan_among_##operation(value, members, span), highest(members), BY_SOME);              \
  }                                                                                                         \
  BUILTIN T sub_group_non_uniform_reduce_##operation(T value) {                                             \
    return reduce_among_##operation(value, callers(), WIDTH);                                               \
  }                                                                                                         \
  BUILTIN T sub_group_clustered_reduce_##operation(T value, uint cluster) {                                 \
    cluster = min(cluster, WIDTH);                                                                          \
    return reduce_among_##operation(value, callers() & lanes_below(cluster) << (LANE & -cluster), cluster); \
  }                                                                                                         \
  BUILTIN T sub_group_non_uniform_scan_inclusive_##operation(T value) {                                     \
    return scan_among_##operation(value, callers(), WIDTH);                                                 \
  }                                                                                                         \
  BUILTIN T sub_group_non_uniform_scan_exclusive_##operation(T value) {                                     \
    const uint members = callers();                                                                         \
    const int place = highest(members & earlier_lanes());                                                   \
    const T before = from_lane(scan_among_##operation(value, members, WIDTH), place, BY_SOME);              \
    return place >= 0 ? before : identity;                                                                  \
  }
EACH_OPERATION(ARITHMETIC_AMONG)
LOGICAL(sub_group_non_uniform_reduce)
LOGICAL(sub_group_non_uniform_scan_inclusive)
LOGICAL(sub_group_non_uniform_scan_exclusive)

#define CLUSTERED_LOGICAL(operation)                                                        \
  BUILTIN int sub_group_clustered_reduce_logical_##operation(int predicate, uint cluster) { \
    return sub_group_clustered_reduce_##operation((int)(predicate != 0), cluster);          \
  }
CLUSTERED_LOGICAL(and)
CLUSTERED_LOGICAL(or)
CLUSTERED_LOGICAL(xor)
