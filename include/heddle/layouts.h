// One array in two layouts.
#pragma once

#include <memory>
#include <utility>

#include "heddle/detail/parameters.h"
#include "heddle/task_type.h"

namespace heddle {
inline namespace v1 {

// For Read, Write, ReadWrite and Commute in place of a handle. C++ functions see the first layout; CUDA functions and
// OpenCL kernels see the second. A conversion runs only when a task needs a layout that is out of date.
//
// If a type has implementations for both layouts, one is chosen when the task is submitted. The choice changes once the
// time that tasks have lost to the slower one would have paid for converting.
template <class First, class Second>
class Layouts {
 public:
  // `first` has the values, and can still be used, sliced, acquired and released on its own. `second` is a new handle,
  // which the program gives up.
  Layouts(const First& first, Second&& second, const TaskType<Read<First>, Write<Second>>& to_second,
          const TaskType<Read<Second>, Write<First>>& to_first)
      : first_(first),
        state_(detail::make_layouts(piece_of(first), piece_of(Second(std::move(second))), type_of(to_second),
                                    type_of(to_first))) {}

  friend detail::Argument argument_of(const Layouts& self) { return {&piece_of(self.first_), self.state_.get()}; }

 private:
  First first_;
  std::shared_ptr<detail::Attachment> state_;
};

template <class First, class Second>
inline constexpr bool detail::is_handle<Layouts<First, Second>> = true;

template <detail::Mode mode, class First, class Second>
struct detail::Traits<detail::Access<mode, Layouts<First, Second>>>
    : ObjectTraits<Layouts<First, Second>, Views<mode, First, Second>> {};

}  // namespace v1
}  // namespace heddle
