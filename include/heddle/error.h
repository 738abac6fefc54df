// What the task API throws.
#pragma once

#include <stdexcept>

#define HEDDLE_API __attribute__((visibility("default")))

namespace heddle {
inline namespace v1 {

// A call was refused and has changed nothing, or a task failed through no exception of its own. what() names the cause.
class HEDDLE_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// None of the workers that a task may use can run any of its implementations.
class HEDDLE_API NoWorker : public Error {
 public:
  using Error::Error;
};

}  // namespace v1
}  // namespace heddle
