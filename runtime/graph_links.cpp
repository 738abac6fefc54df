// The graph's rules for linked tasks: named dependencies, exclusions, and failures that last until they are reported.
#include <iterator>
#include <utility>

#include "runtime/graph.h"

#include "runtime/trace/tracer.h"

namespace heddle::runtime {

void Graph::add(Sequence& sequence, Task& task, const Links& links, Effects& effects) {
  task.is_linked_ = true;
  task.is_inferred_ = links.is_also_inferred;
  task.runs_after_failure_ = links.runs_after_failure;
  task.reports_seen_ = reports_;
  enter(sequence, task);
  if (links.cores) task.cores_ = *links.cores;
  if (!links.exclusions.empty()) {
    task.exclusions_.assign(links.exclusions.begin(), links.exclusions.end());
    task.following_ = Task::Following::ruled_out;
  }

  for (const Ref<Task>& earlier : links.follows) {
    if (tracer) tracer->wait(task.traced_, earlier->traced_);
    if (earlier->has_ended() || is_done(earlier->state())) {
      if (!task.failure_ && passes_failure(*earlier, task)) task.failure_ = earlier->failure_;
    } else if (earlier->sequence_ == &sequence) {
      follow(task, *earlier);
    } else {
      wait_for(task, *earlier);  // Held, since that one may depend on the program.
    }
  }
  append(sequence, task, Role::work, false, effects);
}

bool Graph::passes_failure(const Task& earlier, const Task& later) {
  if (!earlier.failure_ || !later.is_linked_) return false;
  return earlier.failure_->report == 0 || later.reports_seen_ < earlier.failure_->report;
}

bool Graph::take_exclusions(Task& task) {
  for (const Ref<Exclusion>& exclusion : task.exclusions_) {
    if (!exclusion->holder_) continue;
    exclusion->waiting_.emplace(task.priority_, &task);
    return false;
  }
  for (const Ref<Exclusion>& exclusion : task.exclusions_) exclusion->holder_ = &task;
  return true;
}

void Graph::pass_on_exclusions(Task& task, Effects& effects) {
  const std::vector<Ref<Exclusion>> exclusions = std::exchange(task.exclusions_, {});
  for (const Ref<Exclusion>& exclusion : exclusions)
    if (exclusion->holder_ == &task) exclusion->holder_ = nullptr;
  for (const Ref<Exclusion>& exclusion : exclusions)
    while (!exclusion->holder_ && !exclusion->waiting_.empty())
      make_ready(*exclusion->waiting_.extract(exclusion->waiting_.begin()).mapped(), effects);
}

void Graph::list_failure(const FailurePtr& failure) {
  if (failure->report != 0 || std::exchange(failure->is_listed, true)) return;
  failure->place_in_list = unreported_.insert(unreported_.end(), failure);
}

void Graph::note_reported(const Failure& failure) {
  if (failure.report != 0) return;
  failure.report = ++reports_;
  if (std::exchange(failure.is_listed, false)) unreported_.erase(failure.place_in_list);
}

std::list<FailurePtr> Graph::report_all() {
  ++reports_;
  for (const FailurePtr& failure : unreported_) failure->report = reports_;
  return std::exchange(unreported_, {});
}

Task* Graph::dependant(Task& task, std::size_t index) {
  if (is_done(task.state())) return nullptr;
  if (task.ordered_ && &task != &task.sequence_->tasks_.back() && index-- == 0)
    return &*std::next(task.sequence_->tasks_.iterator_to(task));
  if (index < task.waiting_.size()) return task.waiting_[index].get();
  index -= task.waiting_.size();
  return !task.has_ended() && index < task.conflicting_.size() ? task.conflicting_[index] : nullptr;
}

}  // namespace heddle::runtime
