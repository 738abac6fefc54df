// Makes GNU C of a generated kernel. A vector of three has a fourth component, which nothing observes.
#pragma once

#include "builtins.h"

#define kernel
#define global
#define local
#define constant static const
#define LOCAL static
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2

#define VECTOR_TYPES(T)                                         \
  typedef T T##2 __attribute__((vector_size(2 * sizeof(T))));   \
  typedef T T##4 __attribute__((vector_size(4 * sizeof(T))));   \
  typedef T T##8 __attribute__((vector_size(8 * sizeof(T))));   \
  typedef T T##16 __attribute__((vector_size(16 * sizeof(T)))); \
  typedef T##4 T##3;
FOR_EACH_SCALAR(VECTOR_TYPES)

#define WITH_WIDTHS(T) , T : of_##T, T##2 : of_##T, T##4 : of_##T, T##8 : of_##T, T##16 : of_##T
#define OPERAND(x) ((struct Operand){&(x), sizeof(x), _Generic((x)FOR_EACH_SCALAR(WITH_WIDTHS))})

// clang-format off
#define AS(T, x) ({ __auto_type from_ = (x); ((union { __typeof__(from_) from; T to; }){from_}).to; })
#define CONVERT(T, how, x) ({ __auto_type from_ = (x); T to_ = {0}; convert(OPERAND(to_), #how, OPERAND(from_)); to_; })
#define SPLAT(T, x) ((T)((x) - (T){0}))
#define VECTOR(T, ...) ((T){__VA_ARGS__})
#define SWIZZLE(T, x, digits) ({ __auto_type v_ = (x); T to_ = {0}; pick_components(OPERAND(v_), #digits, &to_); to_; })
#define ASSIGN(x, digits, value) ({ __auto_type from_ = (value); put_components(OPERAND(x), #digits, &from_); })
#define ANY(lanes, x) ({ __auto_type v_ = (x); count_negative(OPERAND(v_), lanes) != 0; })
#define ALL(lanes, x) ({ __auto_type v_ = (x); count_negative(OPERAND(v_), lanes) == (lanes); })
#define SHIFT_COUNT(bits, x) ((x) & ((bits) - 1))

#define LOAD(lanes, width, at, from) ({ \
  __typeof__(({ *(from); })) to_ __attribute__((vector_size((width) * sizeof *(from)))) = {0}; \
  __builtin_memcpy(&to_, (from) + (size_t)(at) * (lanes), (lanes) * sizeof *(from)); to_; })
#define STORE(lanes, x, at, to) ({ \
  __auto_type from_ = (x); __builtin_memcpy((to) + (size_t)(at) * (lanes), &from_, (lanes) * sizeof *(to)); })

#define APPLY1(f, a) ({ __auto_type a_ = (a); apply(f, OPERAND(a_), &a_, &a_); a_; })
#define APPLY2(f, a, b) ({ __auto_type a_ = (a); __auto_type b_ = (b); apply(f, OPERAND(a_), &b_, &b_); a_; })
#define APPLY3(f, a, b, c) ({ \
  __auto_type a_ = (a); __auto_type b_ = (b); __auto_type c_ = (c); apply(f, OPERAND(a_), &b_, &c_); a_; })

// One work-item runs at a time.
#define UPDATE(p, x, result) ({ \
  __auto_type p_ = (p); __auto_type x_ = (x); __auto_type old_ = *p_; *p_ = (result); old_; })
// clang-format on

#define vload2(at, from) LOAD(2, 2, at, from)
#define vload3(at, from) LOAD(3, 4, at, from)
#define vload4(at, from) LOAD(4, 4, at, from)
#define vload8(at, from) LOAD(8, 8, at, from)
#define vload16(at, from) LOAD(16, 16, at, from)
#define vstore2(x, at, to) STORE(2, x, at, to)
#define vstore3(x, at, to) STORE(3, x, at, to)
#define vstore4(x, at, to) STORE(4, x, at, to)
#define vstore8(x, at, to) STORE(8, x, at, to)
#define vstore16(x, at, to) STORE(16, x, at, to)

#define abs(a) APPLY1(is_abs, a)
#define abs_diff(a, b) APPLY2(is_abs_diff, a, b)
#define add_sat(a, b) APPLY2(is_add_sat, a, b)
#define bitselect(a, b, c) APPLY3(is_bitselect, a, b, c)
#define ceil(a) APPLY1(is_ceil, a)
#define clamp(a, b, c) APPLY3(is_clamp, a, b, c)
#define clz(a) APPLY1(is_clz, a)
#define copysign(a, b) APPLY2(is_copysign, a, b)
#define ctz(a) APPLY1(is_ctz, a)
#define fabs(a) APPLY1(is_fabs, a)
#define floor(a) APPLY1(is_floor, a)
#define fma(a, b, c) APPLY3(is_fma, a, b, c)
#define fmax(a, b) APPLY2(is_fmax, a, b)
#define fmin(a, b) APPLY2(is_fmin, a, b)
#define hadd(a, b) APPLY2(is_hadd, a, b)
#define mad24(a, b, c) ((a) * (b) + (c))
#define mad_sat(a, b, c) APPLY3(is_mad_sat, a, b, c)
#define max(a, b) APPLY2(is_max, a, b)
#define min(a, b) APPLY2(is_min, a, b)
#define mul24(a, b) ((a) * (b))
#define mul_hi(a, b) APPLY2(is_mul_hi, a, b)
#define popcount(a) APPLY1(is_popcount, a)
#define rhadd(a, b) APPLY2(is_rhadd, a, b)
#define rint(a) APPLY1(is_rint, a)
#define rotate(a, b) APPLY2(is_rotate, a, b)
#define round(a) APPLY1(is_round, a)
#define select(a, b, c) APPLY3(is_select, a, b, c)
#define shuffle(a, mask) __builtin_shuffle(a, mask)
#define sqrt(a) APPLY1(is_sqrt, a)
#define sub_sat(a, b) APPLY2(is_sub_sat, a, b)
#define trunc(a) APPLY1(is_trunc, a)
#define upsample(high, low) (((long)(high) * (1L << 8 * sizeof(low))) + (low))

#define atomic_add(p, x) UPDATE(p, x, old_ + x_)
#define atomic_and(p, x) UPDATE(p, x, old_& x_)
#define atomic_cmpxchg(p, expected, x) UPDATE(p, x, old_ == (expected) ? x_ : old_)
#define atomic_dec(p) atomic_sub(p, 1)
#define atomic_inc(p) atomic_add(p, 1)
#define atomic_max(p, x) UPDATE(p, x, old_ > x_ ? old_ : x_)
#define atomic_min(p, x) UPDATE(p, x, old_ < x_ ? old_ : x_)
#define atomic_or(p, x) UPDATE(p, x, old_ | x_)
#define atomic_sub(p, x) UPDATE(p, x, old_ - x_)
#define atomic_xchg(p, x) UPDATE(p, x, x_)
#define atomic_xor(p, x) UPDATE(p, x, old_ ^ x_)
