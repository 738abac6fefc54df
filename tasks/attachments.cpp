// Reductions and second layouts: data that stands in for a box until the box itself is needed.
#include <algorithm>
#include <limits>

#include "tasks/type.h"

namespace heddle::tasks {
namespace {

using detail::Attachment;
using detail::Geometry;
using detail::Library;
using detail::Mode;
using detail::Root;

// Steps come first, since a task is about to wait for them.
Plan plan_step(std::shared_ptr<detail::Type> type, std::initializer_list<Geometry> shapes) {
  Plan plan(std::move(type), {.priority = std::numeric_limits<int>::max()});
  std::vector<detail::Slot> slots;
  for (const Geometry& shape : shapes) slots.push_back({nullptr, shape});
  plan.measure(slots.data());
  return plan;
}

// Tasks share a few partial results, each used commutatively. So they need not be placed before they are ready, and a
// partial result is moved, evicted and lost like any other data.
class Reduction final : public Attachment {
 public:
  Reduction(const detail::Piece& target, std::shared_ptr<detail::Type> identity, std::shared_ptr<detail::Type> combine)
      : Attachment(box_of(target)),
        identity_(plan_step(std::move(identity), {target})),
        combine_(plan_step(std::move(combine), {target, target})) {
    identity_.require_worker();
    combine_.require_worker();
  }
  Reduction(const detail::Piece& target, const Reduction& like)
      : Attachment(box_of(target)), identity_(like.identity_), combine_(like.combine_) {}

  std::shared_ptr<Attachment> repeat_on(const detail::Piece& target) const override {
    return std::make_shared<Reduction>(target, *this);
  }

  BoxAccess stand_in(Submission& submission, const BoxAccess& use, runtime::Task& task) override {
    if (partials_.empty()) {
      use.root->attach(submission, *this);
      use.root->note_out_of_date(*this);
      if (!use.root->has_values_in(box)) submit_step(submission, identity_, {{use.root, box, Mode::write}});
    }
    auto chosen = std::ranges::find_if(partials_, [](const Partial& one) { return is_done(one.last_task->state()); });
    // Twice the workers, so that one that is free seldom finds all the remaining tasks behind running ones.
    if (chosen == partials_.end() && partials_.size() < 2 * Library::get().workers.size()) {
      const Geometry dense{{box[0].size(), box[1].size(), box[2].size()},
                           {box[1].size() * box[2].size(), box[2].size()}};
      chosen = partials_.insert(chosen, {std::make_shared<Root>(detail::Storage{}, use.root->element, dense)});
      submit_step(submission, identity_, {chosen->use(Mode::write)});
    } else if (chosen == partials_.end()) {
      chosen = partials_.begin() + static_cast<std::ptrdiff_t>(turn_++ % partials_.size());
    }
    chosen->last_task = Ref(&task);
    return chosen->use(Mode::commute);
  }

  bool settle(Submission& submission, const BoxAccess& use) override {
    for (std::size_t step = 1; step < partials_.size(); step *= 2)
      for (std::size_t to = 0; to + step < partials_.size(); to += 2 * step)
        submit_step(submission, combine_, {partials_[to].use(Mode::read_write), partials_[to + step].use(Mode::read)});
    if (!partials_.empty())
      submit_step(submission, combine_, {{use.root, box, Mode::read_write}, partials_.front().use(Mode::read)});
    for (Partial& partial : partials_) submission.discard(std::move(partial.root));
    partials_.clear();
    return false;
  }

 private:
  struct Partial {
    std::shared_ptr<Root> root;
    TaskRef last_task;

    BoxAccess use(Mode mode) const { return {root.get(), root->whole, mode}; }
  };

  Plan identity_;
  Plan combine_;
  std::vector<Partial> partials_;  // Empty unless it is attached.
  std::size_t turn_ = 0;
};

// It is attached while the second layout is up to date. Conversions run even after a failure, which they pass on, so
// that this stays true.
class Layouts final : public Attachment {
 public:
  Layouts(const detail::Piece& first, const detail::Piece& second, std::shared_ptr<detail::Type> to_second,
          std::shared_ptr<detail::Type> to_first)
      : Attachment(box_of(first)),
        second(second),
        to_second_(plan_step(std::move(to_second), {first, second})),
        to_first_(plan_step(std::move(to_first), {second, first})) {}

  BoxAccess stand_in(Submission& submission, const BoxAccess& use, runtime::Task& /*task*/) override {
    if (!has_second_) {
      use.root->attach(submission, *this);
      if (use.mode != Mode::write)
        submit_step(submission, to_second_, {{use.root, box, Mode::read}, use_second(Mode::write)}, true);
      has_second_ = true;
    }
    if (use.mode != Mode::read && std::exchange(has_first_, false)) use.root->note_out_of_date(*this);
    return use_second(use.mode);
  }

  bool settle(Submission& submission, const BoxAccess& use) override {
    if (!has_first_ && !(use.mode == Mode::write && use.box == box))
      submit_step(submission, to_first_, {use_second(Mode::read), {use.root, box, Mode::write}}, true);
    has_first_ = true;
    has_second_ = use.mode == Mode::read;
    return has_second_;
  }

  bool can_convert() const { return to_second_.nodes().any() && to_first_.nodes().any(); }
  void require_workers() const {
    to_second_.require_worker();
    to_first_.require_worker();
  }
  bool has(bool second_layout) const { return second_layout ? has_second_ : has_first_; }
  Duration time_to_make(bool second_layout) const {
    return (second_layout ? to_second_ : to_first_).best_time().value_or(Duration{});
  }

  const detail::Piece second;
  Duration lost{};  // By tasks that kept to the slower layout, since it last changed.

 private:
  BoxAccess use_second(Mode mode) const { return {second.root.get(), box_of(second), mode}; }

  Plan to_second_;
  Plan to_first_;
  bool has_first_ = true;
  bool has_second_ = false;
};

// Keeps to the layout that needs fewer conversions. The other is tried once, and wins once keeping has lost as much
// time as converting takes.
bool second_is_better(const std::array<Plan, 2>& plans, std::span<Layouts* const> needed) {
  const auto missing = [&](bool second) {
    return std::ranges::count_if(needed, [&](const Layouts* layouts) { return !layouts->has(second); });
  };
  const bool kept = missing(true) < missing(false);
  const std::optional<Duration> kept_time = plans[kept].best_time();
  const std::optional<Duration> other_time = plans[!kept].best_time();
  if (!kept_time) return kept;
  if (!other_time) return plans[0].type->has_tried_other_layout.exchange(true) ? kept : !kept;

  Duration balance = *kept_time - *other_time;
  if (balance <= Duration{}) return kept;
  for (Layouts* layouts : needed) {
    if (layouts->has(!kept)) continue;
    balance += layouts->lost - layouts->time_to_make(!kept);
    layouts->lost += (*kept_time - *other_time) / missing(!kept);
  }
  if (balance < Duration{}) return kept;
  for (Layouts* layouts : needed) layouts->lost = {};
  return !kept;
}

}  // namespace

const Geometry& second_geometry(const Attachment& layouts) { return static_cast<const Layouts&>(layouts).second; }

bool choose_layout(Plan& plan, std::span<const detail::Argument> arguments) {
  const Library& library = Library::get();
  std::array plans{plan, plan};
  plans[0].function_nodes &= ~library.gpus;
  plans[0].kernel_nodes = {};
  plans[1].function_nodes &= library.gpus;

  bool may_use_second = plans[1].nodes().any();
  std::vector<Layouts*> needed;  // Those whose values the task reads.
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Mode mode = plan.type->parameters[index].mode;
    if (!arguments[index].attachment || mode == Mode::reduce) continue;
    auto& layouts = static_cast<Layouts&>(*arguments[index].attachment);
    if (plans[0].nodes().none()) layouts.require_workers();
    may_use_second = may_use_second && layouts.can_convert();
    if (mode != Mode::write) needed.push_back(&layouts);
  }
  const bool gpus_come_first = !library.device.workers.nodes[0] && (plans[1].nodes() & library.gpus).any();
  const bool second = may_use_second && (plans[0].nodes().none() || gpus_come_first || second_is_better(plans, needed));
  plan = plans[second];
  return second;
}

}  // namespace heddle::tasks

namespace heddle::inline v1::detail {

std::shared_ptr<Attachment> make_reduction(const Piece& target, std::shared_ptr<Type> identity,
                                           std::shared_ptr<Type> combine) {
  return std::make_shared<tasks::Reduction>(target, std::move(identity), std::move(combine));
}

std::shared_ptr<Attachment> make_layouts(const Piece& first, const Piece& second, std::shared_ptr<Type> to_second,
                                         std::shared_ptr<Type> to_first) {
  tasks::require(tasks::root_of(second).storage.kind == Storage::Kind::none && second.root.use_count() == 1,
                 "the second layout must be a new handle with no home, and no copies or pieces");
  return std::make_shared<tasks::Layouts>(first, second, std::move(to_second), std::move(to_first));
}

}  // namespace heddle::inline v1::detail
