// Turns an exception into a value, for a thread that must carry it to the task that it belongs to.
#pragma once

#include <exception>

namespace heddle {

// What `action` threw, or null.
template <class Action>
std::exception_ptr attempt(Action&& action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace heddle
