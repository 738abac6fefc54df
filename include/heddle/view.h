// Data as an implementation sees it. The last index is the contiguous one, and strides count elements.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>

#ifdef __CUDACC__
#define HEDDLE_ANYWHERE __host__ __device__
#else
#define HEDDLE_ANYWHERE
#endif

namespace heddle {
inline namespace v1 {
namespace detail {

// Data of any rank is a block whose leading extents may be 1.
struct Geometry {
  std::size_t extent[3];  // Planes, rows, columns.
  std::size_t stride[2];  // Between planes, between rows.
};

}  // namespace detail

// A dimension, counted from the contiguous one.
template <std::size_t FromLast>
struct Axis {};
inline constexpr Axis<0> by_columns;
inline constexpr Axis<1> by_rows;
inline constexpr Axis<2> by_planes;

// The sizes of a variable (rank 0), a vector, a matrix or a block (rank 3).
template <std::size_t Rank, class Base = detail::Geometry>
class Shape {
 public:
  HEDDLE_ANYWHERE explicit Shape(const Base& base) : base_(base) {}

  HEDDLE_ANYWHERE std::size_t size() const { return base_.extent[0] * base_.extent[1] * base_.extent[2]; }
  // clang-format off
  HEDDLE_ANYWHERE std::size_t planes() const requires(Rank == 3) { return base_.extent[0]; }
  HEDDLE_ANYWHERE std::size_t rows() const requires(Rank >= 2) { return base_.extent[1]; }
  HEDDLE_ANYWHERE std::size_t columns() const requires(Rank >= 2) { return base_.extent[2]; }
  HEDDLE_ANYWHERE std::size_t plane_stride() const requires(Rank == 3) { return base_.stride[0]; }
  HEDDLE_ANYWHERE std::size_t row_stride() const requires(Rank >= 2) { return base_.stride[1]; }  // Leading dimension.
  // clang-format on

 protected:
  template <class... Indices>
  HEDDLE_ANYWHERE std::size_t offset(Indices... indices) const {
    const std::size_t at[] = {0, 0, 0, static_cast<std::size_t>(indices)...};
    return at[Rank] * base_.stride[0] + at[Rank + 1] * base_.stride[1] + at[Rank + 2];
  }

  Base base_;
};

// A matrix or a block in the host's memory.
template <class T, std::size_t Rank>
class View : public Shape<Rank> {
 public:
  View(T* data, const detail::Geometry& geometry) : Shape<Rank>(geometry), data_(data) {}
  template <std::same_as<std::remove_const_t<T>> Writable>
  View(const View<Writable, Rank>& other) : Shape<Rank>(other), data_(other.data()) {}

  T* data() const { return data_; }
  template <class... Indices>
    requires(sizeof...(Indices) == Rank)
  T& operator()(Indices... indices) const {
    return data_[this->offset(indices...)];
  }
  // The part from `begin` up to `end`. Like an index, they are not checked.
  template <std::size_t N>
    requires(N < Rank)
  View slice(Axis<N> /*axis*/, std::size_t begin, std::size_t end) const {
    detail::Geometry part = this->base_;
    part.extent[2 - N] = end - begin;
    const std::size_t strides[] = {1, part.stride[1], part.stride[0]};
    return {begin == end ? data_ : data_ + begin * strides[N], part};
  }

 private:
  T* data_;
};

// Data in a GPU's memory. Only device code can index it, so pass it to a kernel, or pass data() to a library.
template <class T, std::size_t Rank>
class DeviceView : public Shape<Rank> {
 public:
  HEDDLE_ANYWHERE DeviceView(T* data, const detail::Geometry& geometry) : Shape<Rank>(geometry), data_(data) {}
  template <std::same_as<std::remove_const_t<T>> Writable>
  HEDDLE_ANYWHERE DeviceView(const DeviceView<Writable, Rank>& other) : Shape<Rank>(other), data_(other.data()) {}

  HEDDLE_ANYWHERE T* data() const { return data_; }
#ifdef __CUDACC__
  template <class... Indices>
    requires(sizeof...(Indices) == Rank)
  __device__ T& operator()(Indices... indices) const {
    return data_[this->offset(indices...)];
  }
#endif

 private:
  T* data_;
};

template <class T>
using MatrixView = View<T, 2>;
template <class T>
using BlockView = View<T, 3>;

// What a C++ function is given: a reference, a span, a MatrixView or a BlockView.
template <class T, std::size_t Rank>
using HostView = std::conditional_t<Rank == 0, T&, std::conditional_t<Rank == 1, std::span<T>, View<T, Rank>>>;

namespace detail {

template <class T, std::size_t Rank>
HostView<T, Rank> host_view(void* address, const Geometry& geometry) {
  if constexpr (Rank == 0)
    return *static_cast<T*>(address);
  else if constexpr (Rank == 1)
    return {static_cast<T*>(address), geometry.extent[2]};
  else
    return {static_cast<T*>(address), geometry};
}

}  // namespace detail
}  // namespace v1
}  // namespace heddle
