// One call of clEnqueue*, from the check of its wait list to the event that it hands out; or one of clCommand*.
#pragma once

#include <utility>

#include "commands/launch_builder.h"
#include "icd/core/image.h"
#include "icd/core/queue.h"
#include "support/small_vector.h"

namespace heddle::icd {

// The last three parameters of such a call.
struct Events {
  cl_uint wait_count = 0;
  const cl_event* waits = nullptr;
  cl_event* result = nullptr;
};

class Command {
 public:
  Command(Queue& queue, cl_command_type type, const Events& events, cl_int invalid_wait = CL_INVALID_EVENT_WAIT_LIST);
  // Its copy, fill or launch is recorded, and not submitted.
  explicit Command(CommandBuffer& recording);

  Queue& queue() const { return queue_; }
  Context& context() const { return queue_.context(); }

  // Each memory object that the command touches passes through one of these.
  Memory& use(Memory& memory);
  Memory& memory(cl_mem handle) { return use(checked_in(context(), handle)); }
  Memory& buffer(cl_mem handle) { return as_buffer(memory(handle)); }
  Image& image(cl_mem handle) { return as_image(memory(handle)); }
  // And so does each pointer. One into shared virtual memory finds its handle. If the program gives that as host
  // memory, the command runs on the host.
  Location host_pointer(const void* pointer);
  Location svm_pointer(const void* pointer);
  void reach_all_svm();  // By pointers that Heddle cannot see.
  // Releasing the context frees its SVM, so that has to wait for the command.
  void use_svm() {
    if (!std::exchange(uses_svm_, true)) kept_.push_back(&context());
  }

  // One of these ends the call. A blocking command that fails is refused with its status.
  void submit(Ref<runtime::Work> work, cl_bool blocking = CL_FALSE);
  void submit_nothing(cl_bool blocking = CL_FALSE);
  void submit_copy(Slice from, Location to, cl_bool blocking = CL_FALSE);
  void submit_copy(const Region& from, const Region& to, cl_bool blocking = CL_FALSE);
  // `position` is the offset or address that has to be a multiple of the pattern's size.
  void submit_fill(Slice to, std::size_t position, const void* pattern, std::size_t pattern_bytes);
  void submit_fill(const Region& to, std::span<const std::byte> pattern);
  void submit_launch(commands::LaunchBuilder& launch);
  void* submit_map(Memory& memory, const Region& region, cl_map_flags flags, cl_bool blocking);
  void submit_migration(std::span<const Slice> slices, cl_mem_migration_flags flags);
  void submit_marker();
  void submit_barrier();
  void replay(CommandBuffer& buffer);

 private:
  runtime::Waits waits() const { return {waits_.data(), waits_.size()}; }
  Ref<runtime::Task> submit_task(runtime::WorkPtr work);
  // As one command, whose worker is that of `work`.
  void submit_between(Ref<runtime::Work> before, Ref<runtime::Work> work, Ref<runtime::Work> after);
  void await(runtime::Task& task) const;
  void hand_out_event(Ref<runtime::Task> task);

  Queue& queue_;
  CommandBuffer* recording_ = nullptr;
  cl_command_type type_ = 0;
  cl_event* result_ = nullptr;
  bool needs_host_ = false;
  bool uses_svm_ = false;
  bool reaches_all_svm_ = false;
  SmallVector<runtime::Task*, 8> waits_;
  SmallVector<RefCounted*, 8> kept_;  // What must outlive the work, beside its storage.
};

runtime::Mode mode_of_map(cl_map_flags flags);

// These refuse flags that are not known, or that contradict each other.
void check_map_flags(cl_map_flags flags);
void check_migration_flags(cl_mem_migration_flags flags);

}  // namespace heddle::icd
