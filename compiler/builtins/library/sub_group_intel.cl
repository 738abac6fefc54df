// cl_intel_subgroups, and its companions for char, short and long.
#include "collective.h"
#include "image.h"

// The shifts are along two sub-groups' worth of values.
#define EXCHANGES(N, T)                                                                                          \
  BUILTIN T##N intel_sub_group_broadcast(T##N value, uint lane) { return from_lane(value, lane, BY_ALL); }       \
  BUILTIN T##N intel_sub_group_shuffle(T##N value, uint lane) { return from_lane(value, lane, BY_SOME); }        \
  BUILTIN T##N intel_sub_group_shuffle_xor(T##N value, uint by) { return from_lane(value, LANE ^ by, BY_SOME); } \
  BUILTIN T##N intel_sub_group_shuffle_up(T##N previous, T##N current, uint by) {                                \
    const T##N far = from_lane(previous, LANE - by, BY_SOME), near = from_lane(current, LANE - by, BY_SOME);     \
    return by <= LANE ? near : far;                                                                              \
  }                                                                                                              \
  BUILTIN T##N intel_sub_group_shuffle_down(T##N current, T##N next, uint by) {                                  \
    const T##N near = from_lane(current, LANE + by, BY_SOME), far = from_lane(next, LANE + by, BY_SOME);         \
    return LANE + by < WIDTH ? near : far;                                                                       \
  }
#define EXCHANGES_OF(T) EACH_WIDTH(EXCHANGES, T)
EACH_TYPE(EXCHANGES_OF)

#define ALIAS(name, T)             \
  BUILTIN T sub_group_##name(T x); \
  BUILTIN T intel_sub_group_##name(T x) { return sub_group_##name(x); }
#define NARROW_ALIASES(name) ALIAS(name, char) ALIAS(name, uchar) ALIAS(name, short) ALIAS(name, ushort)
#define ALIASES(operation)           \
  NARROW_ALIASES(reduce_##operation) \
  NARROW_ALIASES(scan_inclusive_##operation) NARROW_ALIASES(scan_exclusive_##operation)
ALIASES(add)
ALIASES(min)
ALIASES(max)

// All the lanes should give the same place for a block. Intel's GPUs take the first lane's, and OpenVINO relies on
// that.
HELPER global void* block_at(const global void* place) { return (global void*)from_lane((ulong)place, 0, BY_ALL); }

// Outside the row, a byte is that of the pixel at its edge.
RARE ulong bytes_at_edge(const global uchar* row, int row_bytes, int pixel, int x, int count) {
  ulong bytes = 0;
  for (int i = 0; i < count; ++i) {
    const int within = (x + i) & (pixel - 1);
    bytes |= (ulong)row[max(min(x + i - within, row_bytes - pixel), 0) + within] << 8 * i;
  }
  return bytes;
}

// A component of a lane's share of a block. `at` is the block's corner, with x in bytes.
#define IN_IMAGE(T)                                                                                       \
  typedef T __attribute__((aligned(1))) Unaligned_##T;                                                    \
  HELPER T read_##T(Image image, int2 at, int component) {                                                \
    const int x = at.x + LANE * sizeof(T), row_bytes = image->width * pixel_bytes(image);                 \
    const global uchar* row = row_at(image, (int3)(0, clamp(at.y + component, 0, image->height - 1), 0)); \
    if (x >= 0 && x <= row_bytes - (int)sizeof(T)) return *(const global Unaligned_##T*)(row + x);        \
    return bytes_at_edge(row, row_bytes, pixel_bytes(image), x, sizeof(T));                               \
  }                                                                                                       \
  HELPER void write_##T(Image image, int2 at, int component, T value) {                                   \
    const int x = at.x + LANE * sizeof(T), row_bytes = image->width * pixel_bytes(image);                 \
    if ((uint)(at.y + component) >= (uint)image->height) return;                                          \
    global uchar* row = row_at(image, (int3)(0, at.y + component, 0));                                    \
    if (x >= 0 && x <= row_bytes - (int)sizeof(T))                                                        \
      *(global Unaligned_##T*)(row + x) = value;                                                          \
    else                                                                                                  \
      write_bytes_inside(row, row_bytes, x, sizeof(T), value);                                            \
  }
RARE void write_bytes_inside(global uchar* row, int row_bytes, int x, int count, ulong bytes) {
  for (int i = 0; i < count; ++i)
    if ((uint)(x + i) < (uint)row_bytes) row[x + i] = bytes >> 8 * i;
}
IN_IMAGE(uchar)
IN_IMAGE(ushort)
IN_IMAGE(uint)
IN_IMAGE(ulong)

#define COMPONENTS_(M, ...) M(0, __VA_ARGS__)
#define COMPONENT(T, i) ((T*)&data)[i]

// In a buffer, a block has the first components of all the lanes, then their second ones, and so on. In an image, each
// component has a row.
#define FROM_BUFFER(i, block) block[i * WIDTH]
#define TO_BUFFER(i, T) block[i * WIDTH] = COMPONENT(T, i)
#define FROM_IMAGE(i, T) read_##T(INSIDE(image), at, i)
#define TO_IMAGE(i, T) write_##T(INSIDE(image), at, i, COMPONENT(T, i))
#define READ_IMAGE(N, T, name, IMAGE)            \
  BUILTIN T##N name(IMAGE image, int2 at) {      \
    at = from_lane(at, 0, BY_ALL);               \
    return (T##N)(COMPONENTS(N, FROM_IMAGE, T)); \
  }
#define WRITE_IMAGE(N, T, name, IMAGE)                 \
  BUILTIN void name(IMAGE image, int2 at, T##N data) { \
    at = from_lane(at, 0, BY_ALL);                     \
    COMPONENTS(N, TO_IMAGE, T);                        \
  }
#define BLOCKS(N, T, suffix)                                                        \
  BUILTIN T##N intel_sub_group_block_read##suffix##N(const global T* place) {       \
    const global T* block = (const global T*)block_at(place) + LANE;                \
    return (T##N)(COMPONENTS(N, FROM_BUFFER, block));                               \
  }                                                                                 \
  BUILTIN void intel_sub_group_block_write##suffix##N(global T* place, T##N data) { \
    global T* block = (global T*)block_at(place) + LANE;                            \
    COMPONENTS(N, TO_BUFFER, T);                                                    \
  }                                                                                 \
  READ_IMAGE(N, T, intel_sub_group_block_read##suffix##N, read_only image2d_t)      \
  READ_IMAGE(N, T, intel_sub_group_block_read##suffix##N, read_write image2d_t)     \
  WRITE_IMAGE(N, T, intel_sub_group_block_write##suffix##N, write_only image2d_t)   \
  WRITE_IMAGE(N, T, intel_sub_group_block_write##suffix##N, read_write image2d_t)
#define BLOCKS_OF(T, suffix) \
  BLOCKS(, T, suffix) BLOCKS(2, T, suffix) BLOCKS(4, T, suffix) BLOCKS(8, T, suffix) BLOCKS(16, T, suffix)
BLOCKS_OF(uchar, _uc)
BLOCKS_OF(ushort, _us)
BLOCKS_OF(uint, )
BLOCKS_OF(uint, _ui)
BLOCKS_OF(ulong, _ul)
