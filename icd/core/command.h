// One call of clEnqueue*, from the check of its wait list to the event that it hands out; or one of clCommand*.
#pragma once

#include "icd/core/image.h"
#include "icd/core/queue.h"
#include "machine/launch.h"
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
  // Releasing the context frees its SVM, so that has to wait for the command.
  void use_svm() { kept_.push_back(&context()); }

  // One of these ends the call. A blocking command that fails is refused with its status.
  void submit(runtime::WorkPtr work, cl_bool blocking = CL_FALSE);
  void submit_nothing(cl_bool blocking = CL_FALSE);
  void submit_copy(Slice from, Location to, cl_bool blocking = CL_FALSE);
  void submit_copy(const Region& from, const Region& to, cl_bool blocking = CL_FALSE);
  // `position` is the offset or address that has to be a multiple of the pattern's size.
  void submit_fill(Slice to, std::size_t position, const void* pattern, std::size_t pattern_bytes);
  void submit_fill(const Region& to, std::span<const std::byte> pattern);
  void submit_launch(machine::Launch& launch);
  void* submit_map(Memory& memory, const Region& region, cl_map_flags flags, cl_bool blocking);
  void submit_marker();
  void submit_barrier();
  void replay(CommandBuffer& buffer);

 private:
  runtime::Sequence::Waits waits() const { return {waits_.data(), waits_.size()}; }
  void await(runtime::Task& task) const;
  void hand_out_event(Ref<runtime::Task> task);

  Queue& queue_;
  CommandBuffer* recording_ = nullptr;
  cl_command_type type_ = 0;
  cl_event* result_ = nullptr;
  SmallVector<runtime::Task*, 8> waits_;
  SmallVector<RefCounted*, 8> kept_;  // What must outlive the work, beside its storage.
};

// These refuse flags that are not known, or that contradict each other.
void check_map_flags(cl_map_flags flags);
void check_migration_flags(cl_mem_migration_flags flags);

}  // namespace heddle::icd
