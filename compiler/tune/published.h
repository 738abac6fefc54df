// A list that one thread at a time adds to, while any number read it without a lock.
#pragma once

#include <atomic>
#include <forward_list>
#include <utility>

namespace heddle::compiler {

template <class T>
class Published {
 public:
  template <class Test>
  T* find(Test test) const {
    for (Node* node = head_.load(std::memory_order_acquire); node; node = node->next)
      if (test(node->value)) return &node->value;
    return nullptr;
  }

  template <class... Arguments>
  T& add(Arguments&&... arguments) {
    Node& node = nodes_.emplace_front(head_.load(std::memory_order_relaxed), std::forward<Arguments>(arguments)...);
    head_.store(&node, std::memory_order_release);
    ++size_;  // Last, so that whatever is counted can be found.
    return node.value;
  }

  std::size_t size() const { return size_; }

 private:
  struct Node {
    template <class... Arguments>
    explicit Node(Node* next, Arguments&&... arguments) : next(next), value{std::forward<Arguments>(arguments)...} {}
    Node* next;
    T value;
  };

  std::forward_list<Node> nodes_;
  std::atomic<Node*> head_ = nullptr;
  std::atomic<std::size_t> size_ = 0;
};

}  // namespace heddle::compiler
