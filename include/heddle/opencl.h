// Kernels in OpenCL C as implementations of tasks, and OpenCL's buffers as their data.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "heddle/data.h"
#include "heddle/detail/library.h"

namespace heddle {
inline namespace v1 {

// `options` are those of clBuildProgram. Source that does not compile throws Error, with the compiler's log.
class OpenClProgram {
 public:
  static OpenClProgram from_source(std::string_view source, std::string_view options = {}) {
    return OpenClProgram(detail::build_source(source, options));
  }
  // It can include the files beside it.
  static OpenClProgram from_file(std::string_view path, std::string_view options = {}) {
    return OpenClProgram(detail::build_file(path, options));
  }

 private:
  template <class...>
  friend class TaskType;
  explicit OpenClProgram(std::shared_ptr<detail::Program> program) : program_(std::move(program)) {}

  std::shared_ptr<detail::Program> program_;
};

// A cl_mem of Heddle's platform as a handle's home. Tasks that use the handle are ordered among the commands of the
// cl_command_queue as if they had been enqueued there. The handle keeps both alive.
//
// clFinish waits for such a task. Its exception fails the commands behind it, as a failed command does, and only the
// task API gives the exception itself. In an in-order queue it waits only for the commands that it conflicts with. In
// an out-of-order queue, or in the queue of a second handle, it acts as a barrier.
template <class T>
Home<T> opencl_buffer(_cl_command_queue* queue, _cl_mem* buffer) {
  return Home<T>(detail::buffer_storage(queue, buffer));
}

}  // namespace v1
}  // namespace heddle
