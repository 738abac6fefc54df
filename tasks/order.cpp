#include "tasks/order.h"

#include <algorithm>
#include <utility>

namespace heddle::tasks {
namespace {

using runtime::State;

constexpr std::size_t max_group = 16;
constexpr std::size_t min_wide_cells = 8;

// A failed task matters until the program has been told of it.
bool is_gone(const TaskRef& task) {
  const State state = task->state();
  return state == State::complete || (state == State::failed && task->failure().report != 0);
}

template <class Tasks>
void prune(Tasks& tasks) {
  tasks.erase(std::remove_if(tasks.begin(), tasks.end(), is_gone), tasks.end());
}

template <class Tasks>
bool has(const Tasks& tasks, const runtime::Task& task) {
  return std::ranges::find(tasks, &task, &TaskRef::get) != tasks.end();
}

template <class Tasks>
void follow(Tasks& tasks, Constraints& constraints) {
  prune(tasks);
  constraints.follows.insert(constraints.follows.end(), tasks.begin(), tasks.end());
}

// The join never follows `task`, which has yet to be submitted and may follow the join. Nor does it follow an
// acquisition's gate, or wait_all would wait for that.
template <class Tasks>
void enlarge(Tasks& group, runtime::Task& task, Joiner& joiner) {
  if (has(group, task)) return;
  prune(group);
  if (group.size() >= max_group) {
    const auto is_gate = [](const TaskRef& one) { return dynamic_cast<runtime::Gate*>(one.get()) != nullptr; };
    const auto tasks = std::partition(group.begin(), group.end(), is_gate);
    if (const auto count = static_cast<std::size_t>(group.end() - tasks); count > 1) {
      *tasks = joiner.join({&*tasks, count});
      group.erase(tasks + 1, group.end());
    }
  }
  group.emplace_back(&task);
}

}  // namespace

void Order::Cell::add(runtime::Task& task, Role new_role, Constraints& constraints, Joiner& joiner) {
  if (new_role == role && role != Role::writes) {
    follow(previous, constraints);
    enlarge(current, task, joiner);
  } else {
    follow(current, constraints);
    previous.clear();
    if (new_role != Role::writes) previous = std::move(current);
    current.clear();
    current.emplace_back(&task);
    role = new_role;
    exclusion = {};
  }
  if (role != Role::commutes) return;
  auto& exclusions = constraints.exclusions;
  // The cells that one use starts share an exclusion, so that they can be joined.
  if (!exclusion && !constraints.fresh) constraints.fresh = make_ref<runtime::Exclusion>();
  if (!exclusion) exclusion = constraints.fresh;
  if (exclusions.empty() || exclusions.back() != exclusion) exclusions.push_back(exclusion);
}

void Order::add(runtime::Task& task, const Box& box, Role role, Constraints& constraints, Joiner& joiner) {
  if (wide_read_ && role == Role::reads && box == wide_read_->box) {
    if (wide_read_->before) constraints.follows.push_back(wide_read_->before);
    return enlarge(wide_read_->readers, task, joiner);
  }
  if (wide_read_ && role != Role::reads && overlap(box, wide_read_->box)) close_wide_read();

  constraints.fresh = {};
  const std::size_t known = constraints.follows.size();
  std::size_t visits = 0;
  cells_.update(box, [&](Cell& cell) {
    cell.add(task, role, constraints, joiner);
    ++visits;
  });

  const std::span<const TaskRef> found(constraints.follows.data() + known, constraints.follows.size() - known);
  if (role == Role::reads && visits >= min_wide_cells && !has(found, task)) {
    close_wide_read();
    wide_read_ = {box, found.empty() ? TaskRef() : joiner.join(found)};
  }
  visits_until_sweep_ -= std::min(visits, visits_until_sweep_);
  if (visits_until_sweep_ == 0) sweep();
}

void Order::add_beside(runtime::Task& task, const Box& box) {
  close_wide_read();
  cells_.update(box, [&](Cell& cell) { cell.current.emplace_back(&task); });
}

void Order::close_wide_read() {
  std::optional<WideRead> read = std::exchange(wide_read_, std::nullopt);
  if (read) prune(read->readers);
  if (!read || read->readers.empty()) return;
  cells_.update(read->box, [&](Cell& cell) {
    cell.role = Role::reads;  // It was, unless it has been swept.
    cell.current.insert(cell.current.end(), read->readers.begin(), read->readers.end());
  });
}

void Order::sweep() {
  close_wide_read();
  visits_until_sweep_ = min_sweep;
  cells_.erase_if([&](Cell& cell) {
    prune(cell.current);
    prune(cell.previous);
    if (cell.current.empty() && cell.previous.empty()) return true;
    visits_until_sweep_ += 2;
    return false;
  });
}

}  // namespace heddle::tasks
