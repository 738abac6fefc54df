// Macros that define a function for every type, width and address space.
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable))
// One that a target's own file replaces, so its callers must not take a copy of it.
#define REPLACEABLE __attribute__((overloadable, weak))
#define HELPER static inline __attribute__((overloadable, always_inline))
// A slow path. The CPU runs it a work-item at a time, and only for those that reach it.
#define RARE static __attribute__((overloadable, noinline))

// Each of these calls M once for each member of its set, passing on any other arguments after it.
#define EACH_VECTOR_WIDTH(M, ...) \
  M(2, ##__VA_ARGS__) M(3, ##__VA_ARGS__) M(4, ##__VA_ARGS__) M(8, ##__VA_ARGS__) M(16, ##__VA_ARGS__)
#define EACH_WIDTH(M, ...) M(, ##__VA_ARGS__) EACH_VECTOR_WIDTH(M, ##__VA_ARGS__)

#define EACH_INTEGER(M, ...) \
  M(char, ##__VA_ARGS__)     \
  M(uchar, ##__VA_ARGS__)    \
  M(short, ##__VA_ARGS__)    \
  M(ushort, ##__VA_ARGS__) M(int, ##__VA_ARGS__) M(uint, ##__VA_ARGS__) M(long, ##__VA_ARGS__) M(ulong, ##__VA_ARGS__)
#define EACH_REAL(M, ...) M(half, ##__VA_ARGS__) M(float, ##__VA_ARGS__) M(double, ##__VA_ARGS__)
#define EACH_TYPE(M, ...) EACH_INTEGER(M, ##__VA_ARGS__) EACH_REAL(M, ##__VA_ARGS__)

#define EACH_SHARED_SPACE(M, ...) M(global, ##__VA_ARGS__) M(local, ##__VA_ARGS__) M(generic, ##__VA_ARGS__)
#define EACH_WRITABLE_SPACE(M, ...) EACH_SHARED_SPACE(M, ##__VA_ARGS__) M(private, ##__VA_ARGS__)
#define EACH_SPACE(M, ...) EACH_WRITABLE_SPACE(M, ##__VA_ARGS__) M(constant, ##__VA_ARGS__)

#define EACH_ROUNDING(M, ...) \
  M(, ##__VA_ARGS__) M(_rte, ##__VA_ARGS__) M(_rtz, ##__VA_ARGS__) M(_rtp, ##__VA_ARGS__) M(_rtn, ##__VA_ARGS__)

#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b

// The signed and the unsigned integer type of T's size, N wide.
#define SIGNED(T, N) JOIN(SIGNED_##T, N)
#define UNSIGNED(T, N) JOIN(u, SIGNED(T, N))
#define SIGNED_char char
#define SIGNED_uchar char
#define SIGNED_short short
#define SIGNED_ushort short
#define SIGNED_int int
#define SIGNED_uint int
#define SIGNED_long long
#define SIGNED_ulong long
#define SIGNED_half short
#define SIGNED_float int
#define SIGNED_double long

#define AS(T, value) __builtin_astype((value), T)

// M(component, ...) for each component of an N-wide vector, with commas between.
#define COMPONENTS(N, M, ...) COMPONENTS_##N(M, __VA_ARGS__)
#define COMPONENTS_2(M, ...) M(0, __VA_ARGS__), M(1, __VA_ARGS__)
#define COMPONENTS_3(M, ...) COMPONENTS_2(M, __VA_ARGS__), M(2, __VA_ARGS__)
#define COMPONENTS_4(M, ...) COMPONENTS_3(M, __VA_ARGS__), M(3, __VA_ARGS__)
#define COMPONENTS_8(M, ...) \
  COMPONENTS_4(M, __VA_ARGS__), M(4, __VA_ARGS__), M(5, __VA_ARGS__), M(6, __VA_ARGS__), M(7, __VA_ARGS__)
#define COMPONENTS_16(M, ...)                                                                                 \
  COMPONENTS_8(M, __VA_ARGS__), M(8, __VA_ARGS__), M(9, __VA_ARGS__), M(10, __VA_ARGS__), M(11, __VA_ARGS__), \
      M(12, __VA_ARGS__), M(13, __VA_ARGS__), M(14, __VA_ARGS__), M(15, __VA_ARGS__)

// The vector overloads of R name(A), R name(A, B) and R name(A, B, C), through the scalar one.
#define VECTORS_1(R, name, A) EACH_VECTOR_WIDTH(VECTOR_1, R, name, A)
#define VECTORS_2(R, name, A, B) EACH_VECTOR_WIDTH(VECTOR_2, R, name, A, B)
#define VECTORS_3(R, name, A, B, C) EACH_VECTOR_WIDTH(VECTOR_3, R, name, A, B, C)
#define VECTOR_1(N, R, name, A) \
  BUILTIN R##N name(A##N x) { return (R##N)(COMPONENTS(N, CALL_1, name)); }
#define VECTOR_2(N, R, name, A, B) \
  BUILTIN R##N name(A##N x, B##N y) { return (R##N)(COMPONENTS(N, CALL_2, name)); }
#define VECTOR_3(N, R, name, A, B, C) \
  BUILTIN R##N name(A##N x, B##N y, C##N z) { return (R##N)(COMPONENTS(N, CALL_3, name)); }
#define CALL_1(i, name) name(x[i])
#define CALL_2(i, name) name(x[i], y[i])
#define CALL_3(i, name) name(x[i], y[i], z[i])
