// The roots whose orders have tasks. They are swept together, so that the finished tasks of all of them never far
// outnumber the pending ones.
#pragma once

#include <boost/intrusive/list.hpp>
#include <cstddef>

#include "heddle/detail/library.h"
#include "tasks/order.h"

namespace heddle::tasks {

// Used under the library's lock.
class RootsInUse {
 public:
  using Hook = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

  // As Order::record, for an entry of the root's order.
  void record(detail::Root& root, Order::Entry& entry, Role role, runtime::Task& task);

  // Each may end the life of any entry.
  void sweep_if_due() {
    if (records_ >= sweep_at_) sweep();
  }
  void sweep_if_mostly_gone(std::size_t pending) {
    if (records_ > 2 * pending) sweep();
  }

 private:
  // Enough that the entries of a tiled matrix are mostly used again before they are erased.
  static constexpr std::size_t min_sweep = 4096;

  void sweep();

  boost::intrusive::list<Hook, boost::intrusive::constant_time_size<false>> roots_;
  std::size_t records_ = 0;  // At least as many as the orders have.
  std::size_t sweep_at_ = min_sweep;
};

}  // namespace heddle::tasks
