// Many tasks contributing to one result at the same time.
#pragma once

#include <memory>
#include <utility>

#include "heddle/detail/parameters.h"
#include "heddle/task_type.h"

namespace heddle {
inline namespace v1 {

// Both a parameter of a task type and its argument. The task adds to a partial result that no other running task has,
// and that `identity` first set. Before the target is next used in any other way, `combine` adds the partial results
// to the value that it had, if any, in no fixed order. There are at most two partial results for each worker.
template <class Handle>
class Reduction {
 public:
  Reduction(const Handle& target, const TaskType<Write<Handle>>& identity,
            const TaskType<ReadWrite<Handle>, Read<Handle>>& combine)
      : target_(target), state_(detail::make_reduction(piece_of(target), type_of(identity), type_of(combine))) {}

  friend detail::Argument argument_of(const Reduction& self) { return {&piece_of(self.target_), self.state_.get()}; }

 private:
  friend struct detail::Traits<Reduction>;
  Reduction(const Handle& target, std::shared_ptr<detail::Attachment> state)
      : target_(target), state_(std::move(state)) {}

  Handle target_;
  std::shared_ptr<detail::Attachment> state_;
};

template <class Handle>
struct detail::Traits<Reduction<Handle>> : ObjectTraits<Reduction<Handle>, Views<Mode::reduce, Handle>> {
  static Reduction<Handle> on_split(const Lent& lent) { return {Handle(lent.piece), lent.attachment}; }
};

}  // namespace v1
}  // namespace heddle
