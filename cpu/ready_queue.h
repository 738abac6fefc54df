// Tasks that are ready to run: the highest priority first, and of those the oldest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <queue>

#include "runtime/execute/processor.h"

namespace heddle::cpu {

// Most tasks have one priority, and come and go through a plain queue. Only those that would overtake go on a heap.
class ReadyQueue {
 public:
  struct Entry {
    runtime::CpuJob job;
    std::int64_t priority;
    std::uint64_t number;  // Rises with each push.

    // Whether it runs after the other.
    bool operator<(const Entry& other) const {
      return priority != other.priority ? priority < other.priority : number > other.number;
    }
  };

  bool empty() const { return in_order_.empty() && overtaking_.empty(); }
  std::size_t size() const { return in_order_.size() + overtaking_.size(); }
  const Entry& front() const { return is_heap_first() ? overtaking_.top() : in_order_.front(); }

  void push(const Entry& entry) {
    if (in_order_.empty() || entry < in_order_.back())
      in_order_.push_back(entry);
    else
      overtaking_.push(entry);
  }

  void pop() { is_heap_first() ? overtaking_.pop() : in_order_.pop_front(); }

 private:
  bool is_heap_first() const {
    return !overtaking_.empty() && (in_order_.empty() || in_order_.front() < overtaking_.top());
  }

  using Entries = std::deque<Entry, Recycler<Entry>>;

  Entries in_order_;
  std::priority_queue<Entry, Entries> overtaking_;
};

}  // namespace heddle::cpu
