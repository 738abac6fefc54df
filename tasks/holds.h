// Acquisitions, and which thread has each.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "heddle/detail/library.h"
#include "runtime/graph/task.h"
#include "tasks/box.h"

namespace heddle::tasks {

// Used under the library's lock, but for `size`.
class Holds {
 public:
  // A hold and its thread. The holds of threads that have ended are under `nobody`.
  using Key = std::pair<std::thread::id, detail::Hold*>;
  static inline const std::thread::id nobody;

  std::size_t size() const { return size_.load(std::memory_order_relaxed); }
  bool contains(const Key& key) const { return keys_.contains(key); }
  // The same thread's next hold, or null. Its first follows null.
  detail::Hold* next(const Key& key) const;

  void add(detail::Hold& hold);  // As this thread's.
  void remove(detail::Hold& hold);

  // Each gives holds to `nobody`. The first returns whether there were any.
  bool orphan(std::thread::id thread);
  void orphan_all_but(std::thread::id thread);

 private:
  std::set<Key> keys_;
  std::atomic<std::size_t> size_ = 0;
};

// Fails the tasks that are waiting for `event`, if that is still the hold's. Later tasks wait for the hold as before.
void cancel_tasks_behind(const Holds::Key& key, runtime::Task& event, std::string cause);

}  // namespace heddle::tasks

// An acquisition. Tasks that conflict with it wait for its event.
class heddle::detail::Hold {
 public:
  Hold(const Piece& piece, Mode mode);
  ~Hold();

  const std::shared_ptr<Root> root;
  const tasks::Box box;
  const Mode mode;
  // These are guarded by the library's lock.
  Ref<runtime::Task> event;
  std::thread::id thread;
};
