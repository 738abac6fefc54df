// What the reference's driver offers a kernel: OpenCL's built-in functions, for every type.
#pragma once

#include <stddef.h>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_SCALAR(DO) \
  DO(char) DO(uchar) DO(short) DO(ushort) DO(int) DO(uint) DO(long) DO(ulong) DO(float) DO(double)
#define SCALAR_NAME(T) of_##T,
// NOLINTEND(bugprone-macro-parentheses)

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

enum Scalar { FOR_EACH_SCALAR(SCALAR_NAME) };

// A scalar or a vector.
struct Operand {
  void* address;
  uint bytes;
  enum Scalar scalar;
};

enum Function {
  is_abs,
  is_abs_diff,
  is_add_sat,
  is_bitselect,
  is_ceil,
  is_clamp,
  is_clz,
  is_copysign,
  is_ctz,
  is_fabs,
  is_floor,
  is_fma,
  is_fmax,
  is_fmin,
  is_hadd,
  is_mad_sat,
  is_max,
  is_min,
  is_mul_hi,
  is_popcount,
  is_rhadd,
  is_rint,
  is_rotate,
  is_round,
  is_select,
  is_sqrt,
  is_sub_sat,
  is_trunc,
};

// Component by component, with the result in place of `first`. The others have its size.
void apply(enum Function function, struct Operand first, void* second, void* third);
// `how` is the end of the function's name, such as "_sat_rte".
void convert(struct Operand to, const char* how, struct Operand from);
// Copies the components of `whole` that hexadecimal digits name to `part`, or from it.
void pick_components(struct Operand whole, const char* digits, void* part);
void put_components(struct Operand whole, const char* digits, const void* part);
int count_negative(struct Operand vector, uint components);

size_t get_global_id(uint dimension);
size_t get_global_size(uint dimension);
size_t get_global_offset(uint dimension);
size_t get_global_linear_id(void);
size_t get_local_id(uint dimension);
size_t get_local_size(uint dimension);
size_t get_enqueued_local_size(uint dimension);
size_t get_local_linear_id(void);
size_t get_group_id(uint dimension);
size_t get_num_groups(uint dimension);

void barrier(int flags);
uint work_group_reduce_add(uint value);
uint work_group_reduce_max(uint value);
uint work_group_scan_inclusive_add(uint value);
int work_group_any(int value);
