// Turns an exception into a value, for a thread that must carry it to the task that it belongs to.
#pragma once

#include <exception>
#include <optional>
#include <string>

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

// Nothing for null.
inline std::optional<std::string> message_of(const std::exception_ptr& error) try {
  if (error) std::rethrow_exception(error);
  return std::nullopt;
} catch (const std::exception& exception) {
  return exception.what();
} catch (...) {
  return "unknown exception";
}

}  // namespace heddle
