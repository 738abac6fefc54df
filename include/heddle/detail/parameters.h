// For each kind of parameter of a task type: what a submission gives, and what the implementations get.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "heddle/data.h"
#include "heddle/detail/library.h"

namespace heddle {
inline namespace v1 {
namespace detail {

template <Mode mode, class Handle>
struct Access;

// Specialised to true for what stands for data.
template <class T>
inline constexpr bool is_handle = false;
template <class T, std::size_t Rank>
inline constexpr bool is_handle<Data<T, Rank>> = true;

// A value.
template <class T>
struct Traits {
  static_assert(!is_handle<T>, "a handle needs an access mode: Read, Write, ReadWrite or Commute");
  static_assert(std::is_same_v<T, std::decay_t<T>>, "a value is copied; to share an object, pass a pointer");

  using Given = T;
  static constexpr Parameter describe() {
    if constexpr (std::is_trivially_copyable_v<T>) return {Mode::value, element_of<T>};
    return {Mode::value, element_of<T>, 0,
            [](void* from, void* to) { std::construct_at(static_cast<T*>(to), std::move(*static_cast<T*>(from))); },
            [](void* value) { std::destroy_at(static_cast<T*>(value)); }};
  }
  static Argument argument(T& given) { return {nullptr, nullptr, static_cast<void*>(std::addressof(given))}; }
  static T&& on_cpu(const Slot& slot) { return std::move(*static_cast<T*>(slot.address)); }
  static T&& on_cuda(const Slot& slot) { return on_cpu(slot); }
  static T&& on_split(const Lent& lent) { return std::move(*static_cast<T*>(lent.value)); }
  static const T& for_range(const Slot& slot) { return *static_cast<T*>(slot.address); }
};

template <Mode mode, class Cpu, class Gpu = Cpu>
struct Views;

template <Mode mode, class T, std::size_t Rank, class U, std::size_t GpuRank>
struct Views<mode, Data<T, Rank>, Data<U, GpuRank>> {
  static_assert(mode == Mode::read || !std::is_const_v<T>, "const data can only be read");
  template <class Element>
  using Seen = std::conditional_t<mode == Mode::read, const Element, Element>;

  static constexpr Parameter describe() { return {mode, element_of<U>, GpuRank}; }
  static HostView<Seen<T>, Rank> on_cpu(const Slot& slot) {
    return host_view<Seen<T>, Rank>(slot.address, slot.geometry);
  }
  static DeviceView<Seen<U>, GpuRank> on_cuda(const Slot& slot) {
    return {static_cast<U*>(slot.address), slot.geometry};
  }
  static Shape<GpuRank> for_range(const Slot& slot) { return Shape<GpuRank>(slot.geometry); }
};

template <Mode mode, class T, std::size_t Rank>
struct Traits<Access<mode, Data<T, Rank>>> : Views<mode, Data<T, Rank>> {
  struct Given {
    Given(const Data<std::remove_const_t<T>, Rank>& data) : piece(&piece_of(data)) {}
    Given(const Data<const T, Rank>& data)
      requires(mode == Mode::read)
        : piece(&piece_of(data)) {}

    const Piece* piece;
  };
  static Argument argument(Given given) { return {given.piece}; }
  static Data<T, Rank> on_split(const Lent& lent) { return Data<T, Rank>(lent.piece); }
};

// For an object that makes its own Argument.
template <class Object, class ItsViews>
struct ObjectTraits : ItsViews {
  using Given = const Object&;
  static Argument argument(Given given) { return argument_of(given); }
};

template <class Handle>
struct Traits<Scratch<Handle>> : ObjectTraits<Scratch<Handle>, Views<Mode::scratch, Handle>> {
  static Scratch<Handle> on_split(const Lent& lent) { return Scratch<Handle>(Handle(lent.piece)); }
};

template <class P>
using OnCpu = decltype(Traits<P>::on_cpu(std::declval<const Slot&>()));
template <class P>
using OnCuda = decltype(Traits<P>::on_cuda(std::declval<const Slot&>()));
template <class P>
using OnSplit = decltype(Traits<P>::on_split(std::declval<const Lent&>()));
template <class P>
using ForRange = decltype(Traits<P>::for_range(std::declval<const Slot&>()));

}  // namespace detail
}  // namespace v1
}  // namespace heddle
