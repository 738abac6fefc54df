// Typed handles: data that tasks read and write, wherever they run.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include "heddle/detail/library.h"
#include "heddle/view.h"
#include "heddle/workers.h"

namespace heddle {
inline namespace v1 {
namespace detail {
template <class Parameter>
struct Traits;
}

// The memory that a handle wraps. It must outlive the handle, and no other handle may wrap the same element unless both
// are const. It has the final values once the data is released. Until then, touch it only while it is acquired.
template <class T>
class Home {
 public:
  // The host's: a std::vector, an array, a std::span and so on, but not a temporary container.
  template <std::ranges::borrowed_range Range>
    requires std::constructible_from<std::span<T>, Range>
  Home(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): a Home is not a range.
      : storage_{detail::Storage::Kind::host, std::ranges::data(range), std::span<T>(range).size_bytes()} {}
  explicit Home(const detail::Storage& storage) : storage_(storage) {}

 private:
  template <class, std::size_t>
  friend class Data;
  detail::Storage storage_;
};

// `count` elements that the program has allocated on a GPU's node, and has finished writing. Heddle works on a copy,
// and copies that back on release. Memory that was not allocated on that GPU is refused.
template <class T>
Home<T> device_memory(MemoryNode node, T* address, std::size_t count) {
  return Home<T>({detail::Storage::Kind::device, address, std::span(address, count).size_bytes(), node.index()});
}

// The host's use of some data. Tasks that conflict with it wait until it is destroyed, which is for the thread that
// acquired it to do. If that thread first destroys the last handle to a home that they use, they fail instead: task.h
// has the rules for waits that could never end. One that has outlived its thread, or whose thread is not in a forked
// child, counts there as every thread's own.
template <class T, std::size_t Rank>
class [[nodiscard]] Acquired {
 public:
  Acquired(const Acquired&) = delete;
  Acquired& operator=(const Acquired&) = delete;

  HostView<T, Rank> operator*() const& { return detail::host_view<T, Rank>(address_, geometry_); }
  // A view would outlive the acquisition, so give that a name first.
  void operator*() const&&
    requires(Rank != 0)
  = delete;
  template <class... Indices>
    requires(sizeof...(Indices) == Rank)
  T& operator()(Indices... indices) const {
    return View<T, Rank>(static_cast<T*>(address_), geometry_)(indices...);
  }

 private:
  template <class, std::size_t>
  friend class Data;
  Acquired(const detail::Piece& piece, detail::Mode mode)
      : geometry_(piece), hold_(detail::acquire(piece, mode, address_)) {}

  void* address_ = nullptr;
  detail::Geometry geometry_;
  std::shared_ptr<detail::Hold> hold_;
};

// Copies of a handle, and its pieces, name the same data. Destroying the last of them is like calling release, but
// leaves any exception for wait_all, or for acquire and release on a new handle to the same home. So call release or
// wait_all before trusting a home's values. Exit waits for no tasks but those of static handles.
//
// If a task's value, callback or exception holds the last copy, nothing waits. A new handle to the same home follows
// the old one's tasks, but call release before freeing that home.
//
// Without a Home, data takes memory where it is used, and its destructor does not wait. To read it before any of it has
// been written is refused.
//
// The last index is the contiguous one, and strides count elements. For a column-major matrix, swap rows and columns.
template <class T, std::size_t Rank>
class Data : public Shape<Rank, detail::Piece> {
  static_assert(std::is_trivially_copyable_v<T>, "data is moved between memory nodes as bytes");
  static_assert(Rank <= 3);
  using size_t = std::size_t;

 public:
  // clang-format off
  Data() requires(Rank == 0) : Data({}, {{1, 1, 1}, {1, 1}}) {}
  explicit Data(T& variable) requires(Rank == 0) : Data(Home<T>(std::span(&variable, 1))) {}
  explicit Data(T&& temporary) requires(Rank == 0) = delete;
  explicit Data(Home<T> home) requires(Rank <= 1)
      : Data(home.storage_, block(1, 1, Rank == 0 ? 1 : home.storage_.bytes / sizeof(T))) {}
  explicit Data(size_t size) requires(Rank == 1) : Data({}, block(1, 1, size)) {}

  Data(size_t rows, size_t columns) requires(Rank == 2) : Data({}, block(1, rows, columns)) {}
  Data(Home<T> home, size_t rows, size_t columns) requires(Rank == 2) : Data(home, rows, columns, columns) {}
  Data(Home<T> home, size_t rows, size_t columns, size_t row_stride) requires(Rank == 2)
      : Data(home.storage_, {{1, rows, columns}, {0, row_stride}}) {}

  Data(size_t planes, size_t rows, size_t columns) requires(Rank == 3) : Data({}, block(planes, rows, columns)) {}
  Data(Home<T> home, size_t planes, size_t rows, size_t columns) requires(Rank == 3)
      : Data(home.storage_, block(planes, rows, columns)) {}
  Data(Home<T> home, size_t planes, size_t rows, size_t columns, size_t plane_stride, size_t row_stride)
      requires(Rank == 3) : Data(home.storage_, {{planes, rows, columns}, {plane_stride, row_stride}}) {}

  // Pieces are handles like any other. They may overlap, and may be used in any order beside the whole. Two tasks
  // wait for each other only if they share an element that one writes. Tasks that follow the same ones share that
  // work, so N pending tasks on rows and then N on columns take time and memory in proportion to N, or to N log N.
  //
  // On the CPU alone, a task costs the same however many rows its pieces have. Once data may be on a GPU, a piece with
  // gaps is tracked and moved a row at a time, and a GPU allocates it from its first element to its last.

  // The part from `begin` up to `end`.
  template <size_t N> requires(N < Rank)
  Data slice(Axis<N> /*axis*/, size_t begin, size_t end) const {
    return Data(detail::slice(this->base_, 2 - N, begin, end));
  }
  // `count` parts whose sizes differ by at most one.
  template <size_t N> requires(N < Rank)
  std::vector<Data> split(Axis<N> /*axis*/, size_t count) const {
    return typed(detail::split(this->base_, 2 - N, count));
  }
  // Parts of these sizes, which add up to the whole.
  template <size_t N> requires(N < Rank)
  std::vector<Data> split_into(Axis<N> /*axis*/, const std::vector<size_t>& sizes) const {
    return typed(detail::split(this->base_, 2 - N, sizes));
  }
  Data slice(size_t begin, size_t end) const requires(Rank == 1) { return slice(by_columns, begin, end); }
  std::vector<Data> split(size_t count) const requires(Rank == 1) { return split(by_columns, count); }
  std::vector<Data> split_into(const std::vector<size_t>& sizes) const requires(Rank == 1) {
    return split_into(by_columns, sizes);
  }

  // These wait for the tasks that conflict with them, and throw what those threw. They do not hold back OpenCL's
  // commands, as mapping does not.
  Acquired<const T, Rank> acquire() const { return {this->base_, detail::Mode::read}; }
  Acquired<T, Rank> acquire_to_write() const requires(!std::is_const_v<T>) {
    return {this->base_, detail::Mode::read_write};
  }
  // clang-format on

  // Waits for the tasks that use any of the whole data, and leaves its values in its home, even if it then throws what
  // one of them threw. Every handle to the data is refused from then on.
  void release() const { detail::release(this->base_); }

  friend const detail::Piece& piece_of(const Data& data) { return data.base_; }

 private:
  template <class>
  friend struct detail::Traits;
  explicit Data(const detail::Piece& piece) : Shape<Rank, detail::Piece>(piece) {}
  Data(const detail::Storage& storage, const detail::Geometry& geometry)
      : Data(detail::make_data(storage, detail::element_of<T>, geometry)) {}

  static detail::Geometry block(size_t planes, size_t rows, size_t columns) {
    return {{planes, rows, columns}, {rows * columns, columns}};
  }
  static std::vector<Data> typed(const std::vector<detail::Piece>& pieces) {
    std::vector<Data> parts;
    parts.reserve(pieces.size());
    for (const detail::Piece& piece : pieces) parts.push_back(Data(piece));
    return parts;
  }
};

template <class T>
using Variable = Data<T, 0>;
template <class T>
using Vector = Data<T, 1>;
template <class T>
using Matrix = Data<T, 2>;
template <class T>
using Block = Data<T, 3>;

// Working memory of a handle's shape, of which each worker has its own. It holds garbage when a task starts. It is
// both a parameter of a task type and its argument, and orders no tasks.
template <class Handle>
class Scratch {
 public:
  template <std::integral... Extents>
  explicit Scratch(Extents... extents) : data_(static_cast<std::size_t>(extents)...) {}

  friend detail::Argument argument_of(const Scratch& scratch) { return {&piece_of(scratch.data_)}; }

 private:
  friend struct detail::Traits<Scratch>;
  explicit Scratch(const Handle& data) : data_(data) {}

  Handle data_;
};

}  // namespace v1
}  // namespace heddle
