// The functions that describe an image.
#include "image.h"

#define QUERY(RESULT, name, IMAGE, field) \
  BUILTIN RESULT name(IMAGE image) { return INSIDE(image)->field; }

#define QUERIES_1(IMAGE)
#define QUERIES_2(IMAGE)                      \
  QUERY(int, get_image_height, IMAGE, height) \
  BUILTIN int2 get_image_dim(IMAGE image) { return (int2)(get_image_width(image), get_image_height(image)); }
#define QUERIES_3(IMAGE)                                                                       \
  QUERY(int, get_image_height, IMAGE, height)                                                  \
  QUERY(int, get_image_depth, IMAGE, depth)                                                    \
  BUILTIN int4 get_image_dim(IMAGE image) {                                                    \
    return (int4)(get_image_width(image), get_image_height(image), get_image_depth(image), 0); \
  }

#define ARRAY_QUERIES_false(IMAGE)
#define ARRAY_QUERIES_true(IMAGE) QUERY(size_t, get_image_array_size, IMAGE, layers)

#define QUERIES(access, TYPE, dimensions, is_array, N)       \
  QUERY(int, get_image_width, access TYPE, width)            \
  QUERY(int, get_image_channel_order, access TYPE, order)    \
  QUERY(int, get_image_channel_data_type, access TYPE, type) \
  QUERIES_##dimensions(access TYPE) ARRAY_QUERIES_##is_array(access TYPE)
EACH_IMAGE(QUERIES, read_only)
EACH_IMAGE(QUERIES, write_only)
EACH_IMAGE(QUERIES, read_write)
