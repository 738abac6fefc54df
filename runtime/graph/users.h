// The last writers of some data, and those who have used it since. Every inferred edge comes from one of these, whether
// the data is a range of bytes, a box of an array or a part of a tiled chain's arrays.
#pragma once

#include <algorithm>
#include <array>

#include "support/small_vector.h"

namespace heddle::runtime {

enum class Role {
  writes,
  reads,
  commutes,  // Writes, in any order with others of its kind.
};

constexpr bool conflict(Role one, Role other) { return one == Role::writes || one != other; }

// Users that are gone are dropped lazily: `is_gone` says which those are, and `kept` how many of the latest to spare.
template <class User, std::size_t role_count = 2>
class Users {  // NOLINT(bugprone-exception-escape): a small vector's move allocates nothing.
 public:
  using List = SmallVector<User, 1>;

  List& of(Role role) { return lists_[static_cast<std::size_t>(role)]; }
  const List& of(Role role) const { return lists_[static_cast<std::size_t>(role)]; }

  // Calls visit(const User&) for each that a new user in this role must follow.
  template <class Visit>
  void for_each_conflict(Role role, Visit visit) const {
    for (std::size_t other = 0; other < role_count; ++other)
      if (conflict(role, static_cast<Role>(other)))
        for (const User& user : lists_[other]) visit(user);
  }

  // Takes constant time on average.
  template <class IsGone>
  void add(Role role, User user, IsGone is_gone, std::size_t kept = 0) {
    List& list = of(role);
    if (list.size() == list.capacity()) {
      prune(role, is_gone, kept);
      list.reserve(2 * list.size());  // So that the next pass is as far off as this one was long.
    }
    list.push_back(std::move(user));
  }

  template <class IsGone>
  void prune(Role role, IsGone is_gone, std::size_t kept = 0) {
    List& list = of(role);
    const auto end = list.end() - static_cast<std::ptrdiff_t>(std::min(kept, list.size()));
    list.erase(std::remove_if(list.begin(), end, is_gone), end);
  }

  // Returns how many are left.
  template <class IsGone>
  std::size_t prune(IsGone is_gone) {
    std::size_t left = 0;
    for (std::size_t role = 0; role < role_count; ++role) {
      prune(static_cast<Role>(role), is_gone);
      left += lists_[role].size();
    }
    return left;
  }

  // For a writer that has followed them all, and so stands for them.
  void clear() {
    for (List& list : lists_) list.clear();
  }

  bool operator==(const Users&) const = default;

 private:
  std::array<List, role_count> lists_;
};

}  // namespace heddle::runtime
