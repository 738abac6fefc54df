// As much of OpenCL C as the workloads use, in CUDA's own terms. Ids have 32 bits, as a CUDA kernel's would.
#pragma once

#define BUILTIN __device__ __forceinline__
#define CLK_LOCAL_MEM_FENCE 0
#define M_PI_F 3.14159265f
#define M_SQRT1_2_F 0.707106781f

using uchar = unsigned char;

BUILTIN uint along(uint3 sizes, int axis) { return axis == 0 ? sizes.x : axis == 1 ? sizes.y : sizes.z; }
BUILTIN uint get_local_id(int axis) { return along(threadIdx, axis); }
BUILTIN uint get_local_size(int axis) { return along(blockDim, axis); }
BUILTIN uint get_group_id(int axis) { return along(blockIdx, axis); }
BUILTIN uint get_global_size(int axis) { return along(gridDim, axis) * get_local_size(axis); }
BUILTIN uint get_global_id(int axis) { return get_group_id(axis) * get_local_size(axis) + get_local_id(axis); }

BUILTIN void barrier(int) { __syncthreads(); }
BUILTIN uint atomic_add(uint* place, uint value) { return atomicAdd(place, value); }
BUILTIN uint atomic_inc(uint* place) { return atomicAdd(place, 1); }
BUILTIN uint atomic_xchg(uint* place, uint value) { return atomicExch(place, value); }
BUILTIN uint atomic_cmpxchg(uint* place, uint expected, uint value) { return atomicCAS(place, expected, value); }
BUILTIN float native_exp(float x) { return __expf(x); }
BUILTIN float native_sin(float x) { return __sinf(x); }
BUILTIN float half_sin(float x) { return __sinf(x); }  // Which is less accurate than OpenCL C allows, near its zeros.
BUILTIN float powr(float x, float y) { return powf(x, y); }
BUILTIN int clamp(int x, int low, int high) { return min(max(x, low), high); }
BUILTIN uchar convert_uchar_sat(uint x) { return min(x, 255u); }
BUILTIN uint rotate(uint x, uint bits) { return __funnelshift_l(x, x, bits); }
BUILTIN uint bitselect(uint a, uint b, uint mask) { return (a & ~mask) | (b & mask); }

// A `local` argument.
extern __shared__ __align__(16) char dynamic_shared_memory[];
template <class T>
struct LocalPointer {
  BUILTIN operator T*() const { return reinterpret_cast<T*>(dynamic_shared_memory + offset); }
  uint offset;
};

template <class T, int N>
struct Components {
  T x, y, z, w;
};
template <class T>
struct Components<T, 2> {
  T x, y;
};

#define OPERATOR(symbol)                                                    \
  friend BUILTIN Vector operator symbol(Vector a, Vector b) {               \
    for (int i = 0; i < N; ++i) a[i] = a[i] symbol b[i];                    \
    return a;                                                               \
  }                                                                         \
  BUILTIN void operator symbol##=(Vector other) { *this = *this symbol other; }

template <class T, int N>
struct alignas(sizeof(Components<T, N>)) Vector : Components<T, N> {
  BUILTIN Vector(T all) {
    for (int i = 0; i < N; ++i) (*this)[i] = all;
  }
  BUILTIN Vector(T x, T y) : Components<T, N>{x, y} {}
  BUILTIN Vector(T x, T y, T z, T w = 0) : Components<T, N>{x, y, z, w} {}
  BUILTIN Vector(Vector<T, 3> v, T w) : Components<T, N>{v.x, v.y, v.z, w} {}

  BUILTIN T& operator[](int i) { return (&this->x)[i]; }
  BUILTIN Vector<T, 3> xyz() const { return {this->x, this->y, this->z}; }
  OPERATOR(+)
  OPERATOR(-)
  OPERATOR(*)
};

#define float2 Vector<float, 2>
#define float3 Vector<float, 3>
#define float4 Vector<float, 4>
#define uchar4 Vector<uchar, 4>
#define uint4 Vector<uint, 4>

BUILTIN uint4 convert_uint4(uchar4 v) { return {v.x, v.y, v.z, v.w}; }
BUILTIN float3 floor(float3 v) { return {floorf(v.x), floorf(v.y), floorf(v.z)}; }
BUILTIN float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
BUILTIN float length(float3 v) { return sqrtf(dot(v, v)); }
BUILTIN float3 normalize(float3 v) { return v * rsqrtf(dot(v, v)); }
