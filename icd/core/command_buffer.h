// A command-buffer of cl_khr_command_buffer: commands that have been checked once, to be enqueued many times.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "icd/core/queue.h"
#include "runtime/graph/recording.h"

namespace heddle::icd {

// The extension is provisional. The system's headers may be of an earlier revision, which lacks these two queries.
inline constexpr cl_version command_buffer_revision = CL_MAKE_VERSION(0, 9, 8);
inline constexpr cl_device_info command_buffer_queue_properties_query = 0x129A;
inline constexpr cl_command_buffer_info_khr command_buffer_context_query = 0x1299;

// Commands are replayed in the order of their recording, which meets every synchronisation point.
class CommandBuffer final : public ContextObject<cl_command_buffer_khr> {
 public:
  CommandBuffer(Queue& queue, std::vector<cl_properties> properties)
      : ContextObject(queue.context()), queue_(&queue), properties_(std::move(properties)) {}

  Queue& queue() const { return *queue_; }
  const std::vector<cl_properties>& properties() const { return properties_; }
  bool is_finalised() const { return is_finalised_; }

  void require_recording() const { require(!is_finalised_, CL_INVALID_OPERATION, "the command-buffer is finalised"); }
  bool has(cl_sync_point_khr point) const { return point != 0 && point <= last_point_; }
  cl_sync_point_khr new_sync_point() { return ++last_point_; }

  void add(runtime::WorkPtr work) {
    const std::lock_guard lock(mutex_);
    require_recording();
    recording_.add(std::move(work));
  }

  void finalise() {
    const std::lock_guard lock(mutex_);
    require_recording();
    recording_.close();
    is_finalised_ = true;
  }

  const runtime::Recording& recording() const {
    require(is_finalised_, CL_INVALID_OPERATION, "the command-buffer has not been finalised");
    return recording_;
  }

 private:
  Ref<Queue> queue_;
  std::vector<cl_properties> properties_;
  std::atomic<cl_sync_point_khr> last_point_ = 0;
  std::atomic<bool> is_finalised_ = false;
  std::mutex mutex_;  // Guards what follows, until that is finalised.
  runtime::Recording recording_;
};

}  // namespace heddle::icd
