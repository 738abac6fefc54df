#include "runtime/sequence.h"

#include "runtime/runtime.h"

namespace heddle::runtime {

Sequence::Sequence(Runtime& runtime, const WorkerSet& workers, SequenceOptions options)
    : runtime_(runtime), workers_(workers), options_(options) {}

Ref<Task> Sequence::submit(WorkPtr work, Waits waits) {
  return runtime_.submit(*this, std::move(work), Graph::Role::work, waits);
}

Ref<Task> Sequence::marker(Waits waits) {
  return runtime_.submit(*this, std::make_unique<Work>(), Graph::Role::marker, waits);
}

Ref<Task> Sequence::barrier(Waits waits) {
  return runtime_.submit(*this, std::make_unique<Work>(), Graph::Role::barrier, waits);
}

void Sequence::finish() { runtime_.finish(*this); }

std::shared_ptr<const Failure> Sequence::take_failure(const Failure* only) {
  return has_untold_failure_.load(std::memory_order_acquire) ? runtime_.take_failure(*this, only) : nullptr;
}

void Sequence::go_on_after(const Failure& failure) { runtime_.go_on_after(*this, failure); }

void Sequence::set_options(SequenceOptions options) { runtime_.set_options(*this, options); }

}  // namespace heddle::runtime
