#include "tasks/expansion.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include "tasks/type.h"

namespace heddle::tasks {
namespace {

using detail::Library;
using detail::Mode;

ExpansionId new_expansion_id() {
  static std::atomic<std::uint64_t> made = 0;
  return ExpansionId{++made};
}

// The orders of an expansion's borrowed roots, which change no more.
class ChildOrders final : public runtime::ChildIndex {
 public:
  // A later task shares no exclusion with the children, so even if it commutes it must follow them as a writer does.
  bool find_conflicts(const runtime::Work& later, Tasks& found) const override {
    const auto& work = static_cast<const TypedWork&>(later);
    for (std::size_t index = 0; index < work.slots.size(); ++index) {
      const Role role = work.mode_of(index) == Mode::read ? Role::reads : Role::writes;
      const auto root = std::ranges::find(roots, work.data_of(index), &OfRoot::data);
      if (root == roots.end()) continue;
      const Box box = work.box_at(index, root->geometry);
      if (volume(box) != 0 && !root->order.find_conflicts(box, role, found)) return false;
    }
    return true;
  }

  struct OfRoot {
    DataId data;
    detail::Geometry geometry;
    Order order;
  };

  std::vector<OfRoot> roots;
};

}  // namespace

Bequest::Bequest(const detail::Type& type, std::span<const detail::Argument> given, const detail::Options& its_options)
    : arguments(given.size()), options{its_options.priority, its_options.kind, its_options.node, its_options.worker} {
  for (std::size_t index = 0; index < given.size(); ++index) {
    const Mode mode = type.parameters[index].mode;
    if (mode == Mode::scratch) arguments[index].scratch = *given[index].piece;
    if (mode == Mode::reduce) arguments[index].reduction = given[index].attachment->shared_from_this();
  }
}

Expansion::Expansion(const TypedWork& work, const Bequest& bequest)
    : id_(new_expansion_id()), work_(work), bequest_(bequest) {}

Expansion* Expansion::current() {
  const RunningTask* running = RunningTask::current();
  return running ? running->expansion : nullptr;
}

ExpansionId current_expansion() {
  const Expansion* expansion = Expansion::current();
  return expansion ? expansion->id() : ExpansionId::none;
}

runtime::Task& Expansion::task() const { return work_.task(); }

void Expansion::run(const Worker& worker) {
  const auto split = [this](CudaStream, const detail::Slot*) {
    const std::exception_ptr error = attempt([&] {
      std::vector<detail::Lent> arguments;
      arguments.reserve(work_.slots.size());
      for (std::size_t index = 0; index < work_.slots.size(); ++index) arguments.push_back(borrow(index));
      work_.plan.type->split(arguments.data());
    });
    give_back();
    if (error) std::rethrow_exception(error);
  };
  RunningTask(worker, task(), this).call(split, nullptr, nullptr);
}

// No other thread can name the root yet, so this needs no lock.
detail::Lent Expansion::borrow(std::size_t index) {
  const Mode mode = work_.mode_of(index);
  const auto& [loan, reduction, scratch] = bequest_.arguments[index];
  if (mode == Mode::value) return {.value = work_.slots[index].address};
  if (mode == Mode::scratch) return {.piece = scratch};

  auto borrowed = std::ranges::find(borrowed_, loan.data, [](const Borrowed& one) { return one.root->id; });
  if (borrowed == borrowed_.end()) borrowed = borrowed_.insert(borrowed, {std::make_shared<detail::Root>(loan)});
  const Box box = work_.box_at(index, loan.geometry);
  if (volume(box) != 0) {
    borrowed->declared.insert(box);
    if (mode != Mode::read) borrowed->writable.insert(box);
    if (mode != Mode::write) borrowed->root->note_written(box);
  }
  const detail::Piece piece{work_.slots[index].geometry, {box[0].begin, box[1].begin, box[2].begin}, borrowed->root};
  return {.piece = piece, .attachment = reduction ? reduction->repeat_on(piece) : nullptr};
}

detail::Options Expansion::options_for_child(const detail::Options& given) const {
  for (const Task& earlier : given.after)
    require(Library::unwrap(earlier).is_child_of(task()),
            "a child of task '{}' can follow only its other children; give `after` to that task itself", work_.name());
  const detail::Options& ours = bequest_.options;
  detail::Options options = given.kind || given.node || given.worker ? given : ours;
  options.after = given.after;
  options.priority = static_cast<int>(std::clamp<std::int64_t>(
      std::int64_t{ours.priority} + given.priority, std::numeric_limits<int>::min(), std::numeric_limits<int>::max()));
  return options;
}

void Expansion::admit(BoxAccess& use, const detail::Type& child, std::size_t index) const {
  if (use.mode == Mode::scratch || (use.root->expansion == id_ && !use.root->is_borrowed)) return;
  const auto borrowed = std::ranges::find(borrowed_, use.root->id, [](const Borrowed& one) { return one.root->id; });
  const bool is_empty = volume(use.box) == 0;
  require(borrowed != borrowed_.end() && (is_empty || borrowed->declared.has_all_of(use.box)),
          "argument {} of task '{}' has data that its parent '{}' did not declare", index + 1, child.name,
          work_.name());
  require(use.mode == Mode::read || is_empty || borrowed->writable.has_all_of(use.box),
          "argument {} of task '{}' writes data that its parent '{}' may only read", index + 1, child.name,
          work_.name());
  use.root = borrowed->root.get();
}

// Later tasks know nothing of attachments that were made here, so the last children settle them.
void Expansion::give_back() {
  auto index = std::make_unique<ChildOrders>();
  const auto close = [&](Submission& submission) {
    for (const Borrowed& borrowed : borrowed_)
      borrowed.root->settle(submission, {borrowed.root.get(), borrowed.root->whole, Mode::read_write});
    for (const Borrowed& borrowed : borrowed_)
      index->roots.push_back({borrowed.root->id, borrowed.root->geometry, std::exchange(borrowed.root->order, {})});
  };
  Submission::make(close, false, &task());
  for (const Borrowed& borrowed : borrowed_) borrowed.root->home = {};  // The program may have kept a piece.
  borrowed_.clear();
  Library::get().runtime.graph()->index_children(task(), std::move(index));
}

}  // namespace heddle::tasks
