#include "tasks/roots_in_use.h"

#include "tasks/root.h"

namespace heddle::tasks {

void RootsInUse::record(detail::Root& root, Order::Entry& entry, Role role, runtime::Task& task) {
  if (!root.is_linked()) roots_.push_back(root);
  Order::record(entry, role, task);
  ++records_;
}

void RootsInUse::sweep() {
  records_ = 0;
  for (auto at = roots_.begin(); at != roots_.end();) {
    const std::size_t left = static_cast<detail::Root&>(*at).order.sweep();
    records_ += left;
    at = left == 0 ? roots_.erase(at) : std::next(at);
  }
  sweep_at_ = min_sweep + 2 * records_;
}

}  // namespace heddle::tasks
