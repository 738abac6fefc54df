#include "runtime/task.h"

#include "runtime/runtime.h"

namespace heddle::runtime {

Task::Task(Runtime& runtime, State state) : runtime_(runtime), state_(state) {}

Task::~Task() = default;

State Task::wait() { return runtime_.wait(*this, false); }

void Task::notify(State state, Callback callback) { runtime_.notify(*this, state, std::move(callback)); }

const WorkerSet& Task::workers() const { return sequence_->workers(); }

bool Gate::open() { return runtime_.settle(*this, nullptr); }

bool Gate::cancel(std::string cause) {
  return runtime_.settle(*this, std::make_shared<Failure>(Failure{Failure::Cause::cancelled, std::move(cause)}));
}

}  // namespace heddle::runtime
