#include "tasks/root.h"

#include <algorithm>
#include <atomic>

#include "cuda/gpus.h"
#include "tasks/failures.h"
#include "tasks/submission.h"

namespace heddle::inline v1::detail {

using runtime::Handle;
using runtime::Slice;
using tasks::Box;
using tasks::BoxAccess;
using tasks::require;
using tasks::Submission;
using Kind = Storage::Kind;

namespace {

// Copies between the program's memory on a GPU and the handle's, at the same offsets.
class DeviceCopy final : public runtime::Work {
 public:
  // Copies inward if it is given a place to say whether the program's memory is on that GPU.
  DeviceCopy(const Storage& storage, bool* is_device_memory) : storage_(storage), is_device_memory_(is_device_memory) {
    traits.affinity = runtime::Affinity::device;
  }

  bool suits(runtime::NodeId node) const override { return node.index() == storage_.node; }
  std::unique_ptr<runtime::DeviceRun> on_device(runtime::NodeId, const runtime::Accelerator&) const override {
    return std::make_unique<Run>(*this);
  }

 private:
  struct Run final : runtime::DeviceRun {
    explicit Run(const DeviceCopy& copy) : copy(copy) {}
    void issue(const runtime::DeviceView& device) override { copy.issue(device); }

    const DeviceCopy& copy;
  };

  void issue(const runtime::DeviceView& device) const {
    const runtime::DeviceAddress home{reinterpret_cast<std::uintptr_t>(storage_.address)};
    if (is_device_memory_)
      *is_device_memory_ = static_cast<cuda::SharedStream&>(device.stream).holds(home, storage_.bytes);
    if (is_device_memory_ && !*is_device_memory_) return;
    for (const runtime::Access& access : accesses()) {
      const Range run = access.offsets();
      const runtime::DeviceAddress ours = device.address({*access.handle, run.begin});
      device.stream.copy(is_device_memory_ ? home + run.begin : ours, is_device_memory_ ? ours : home + run.begin,
                         run.size());
    }
  }

  Storage storage_;
  bool* is_device_memory_;
};

// From the first byte to the last. Refuses rows or planes that overlap.
std::size_t span_bytes(const Geometry& geometry, const Element& element) {
  const auto& [extent, stride] = geometry;
  if (std::ranges::count(extent, 0U) != 0) return 0;
  std::size_t span = extent[2];
  bool overflows = false;
  for (const std::size_t axis : {1U, 0U}) {
    if (extent[axis] == 1) continue;
    require(overflows || stride[axis] >= span, "the {0} stride of {1} elements is less than the {2} that a {0} spans",
            axis == 1 ? "row" : "plane", stride[axis], span);
    std::size_t last = 0;
    overflows |=
        __builtin_mul_overflow(extent[axis] - 1, stride[axis], &last) || __builtin_add_overflow(span, last, &span);
  }
  require(!overflows && !__builtin_mul_overflow(span, element.bytes, &span),
          "{} x {} x {} elements are more than memory can hold", extent[0], extent[1], extent[2]);
  return span;
}

tasks::DataId new_data_id() {
  static std::atomic<std::uint64_t> made = 0;
  return tasks::DataId{++made};
}

Box box_of_all(const Geometry& geometry) {
  return {{{0, geometry.extent[0]}, {0, geometry.extent[1]}, {0, geometry.extent[2]}}};
}

}  // namespace

Root::Root(const Storage& storage, const Element& element, const Geometry& geometry)
    : id(new_data_id()),
      expansion(storage.kind == Kind::none ? tasks::current_expansion() : tasks::ExpansionId::none),
      storage(storage),
      element(element),
      geometry(geometry),
      whole(box_of_all(geometry)),
      lists_accesses(storage.kind == Kind::buffer || (storage.kind != Kind::host && Library::get().gpus.any())) {
  Library::get();  // Before this, so that its exit handler runs after a static handle's destructor.
  const std::size_t bytes = span_bytes(geometry, element);
  require(element.alignment <= runtime::HostBlock::alignment, "elements may be aligned to at most {} bytes, not {}",
          runtime::HostBlock::alignment, element.alignment);
  if (storage.kind == Kind::none) {
    require(!element.is_const, "const data needs a home, since nothing can write it");
    home.handle = Handle::allocate(bytes);
    return;
  }
  require(bytes <= storage.bytes, "the data spans {} bytes, but its home has only {}", bytes, storage.bytes);
  require(storage.address || bytes == 0, "the data's home is a null pointer");
  if (storage.kind == Kind::buffer) {
    home = tasks::find_buffer(storage);
    return;
  }
  require(tasks::may_wait(), "a task cannot give data a home, since it cannot wait for its release");
  if (storage.kind == Kind::host) {
    home.handle = Handle::wrap({static_cast<std::byte*>(const_cast<void*>(storage.address)), bytes});
    Submission::make([&](Submission& submission) { claim_home(submission); }, false);
    return;
  }

  require(storage.node != runtime::host_node.index(), "device_memory needs a GPU's node, and was given the host's");
  home.handle = Handle::allocate(bytes);
  if (bytes == 0) return;
  try {
    copy_from_device();
  } catch (...) {
    const std::scoped_lock lock(Library::get().lock);
    Library::get().homes.give_up(claim_, {}, false);
    unlink();
    throw;
  }
}

Root::Root(const tasks::Loan& loan)
    : id(loan.data),
      is_borrowed(true),
      expansion(tasks::current_expansion()),
      element(loan.element),
      geometry(loan.geometry),
      whole(box_of_all(geometry)),
      home{loan.handle, loan.offset},
      lists_accesses(loan.lists_accesses) {}

// Children may take it to a GPU after later tasks have been submitted.
tasks::Loan Root::lend() {
  lists_accesses |= Library::get().gpus.any();
  return {id, element, geometry, home.handle, home.offset, lists_accesses};
}

Root::~Root() {
  if (storage.kind != Kind::none) attempt([&] { release(false); });
  const std::scoped_lock lock(Library::get().lock);
  unlink();
}

// A handle that is destroyed where nothing can wait leaves tasks that still use its home.
void Root::claim_home(Submission& submission) {
  if (tasks::volume(whole) == 0) return;
  tasks::Homes::Legacy legacy;
  claim_ = Library::get().homes.claim({storage.address, element, geometry}, element.is_const, legacy);
  for (const tasks::TaskRef& release : legacy.pending) submission.record(*release, {this, whole, Mode::write});
  inherited_failure_ = std::move(legacy.failed);
}

void Root::copy_from_device() {
  const runtime::NodeId node(static_cast<std::uint32_t>(storage.node));
  bool is_device_memory = false;
  tasks::TaskRef copy;
  Submission::make([&](Submission& submission) {
    claim_home(submission);
    copy = submission.add(make_ref<DeviceCopy>(storage, &is_device_memory),
                          {std::array{BoxAccess{this, whole, Mode::write}}, {}, runtime::NodeSet().set(node.index())});
  });
  tasks::await_anyway(*copy, "a handle's constructor");
  tasks::throw_failure_of(*copy);
  require(is_device_memory, "the {} bytes at {} are not an allocation on {}; is that a host pointer?", storage.bytes,
          storage.address, Library::get().worker_of(node).name());
}

void Root::throw_inherited_failure() {
  if (!inherited_failure_) return;
  std::unique_lock lock(Library::get().lock);
  if (tasks::is_gone(inherited_failure_)) return;
  lock.unlock();
  tasks::throw_failure_of(*inherited_failure_);
}

Geometry Root::geometry_of(const Box& box) const {
  return {{box[0].size(), box[1].size(), box[2].size()}, {geometry.stride[0], geometry.stride[1]}};
}

Slice Root::hull(const Box& box) const {
  if (tasks::volume(box) == 0) return {{*home.handle, home.offset}, 0};
  const auto offset = [&](std::size_t plane, std::size_t row, std::size_t column) {
    return (plane * geometry.stride[0] + row * geometry.stride[1] + column) * element.bytes;
  };
  return {{*home.handle, home.offset + offset(box[0].begin, box[1].begin, box[2].begin)},
          offset(box[0].size() - 1, box[1].size() - 1, box[2].size())};
}

void Root::for_each_run(const Box& box, const std::function<void(Slice)>& visit) const {
  if (tasks::volume(box) == 0) return;
  const Slice bytes = hull(box);
  if (bytes.bytes == tasks::volume(box) * element.bytes) return visit(bytes);
  const std::size_t axis = box[0].size() > 1 ? 0 : 1;
  Box part = box;
  for (std::uint64_t at = box[axis].begin; at < box[axis].end; ++at) {
    part[axis] = {at, at + 1};
    for_each_run(part, visit);
  }
}

void Root::require_own_expansion() const {
  require(expansion == tasks::ExpansionId::none || expansion == tasks::current_expansion(),
          "a handle that a split function is given, or makes, can be used only in that function");
}

void Root::check(const BoxAccess& use) const {
  require(!is_released_, "the data has been released");
  if (use.mode != Mode::scratch) require_own_expansion();
  const bool reads = use.mode == Mode::read || use.mode == Mode::read_write || use.mode == Mode::commute;
  require(!reads || has_values_in(use.box), "{}, so its first use must be a Write",
          is_borrowed ? "the parent task has the data as a Write" : "the data has no home and has never been written");
  if (use.mode != Mode::reduce || storage.kind != Kind::none || tasks::volume(use.box) == 0) return;
  require(!written_.has_any_of(use.box) || written_.has_all_of(use.box),
          "only part of the reduction's target has been written; it must have all its values, or none");
}

bool Root::has_values_in(const Box& box) const {
  return storage.kind != Kind::none || tasks::volume(box) == 0 || written_.has_any_of(box);
}

void Root::note_written(const Box& box) {
  was_written_ = true;
  if (storage.kind == Kind::none && tasks::volume(box) != 0) written_.insert(box);
}

void Root::settle(Submission& submission, const BoxAccess& use) {
  if (attachments_.empty() || tasks::volume(use.box) == 0) return;
  std::vector<std::shared_ptr<Attachment>> found;
  const Attachments& affected = use.mode == Mode::read ? out_of_date_ : attachments_;
  affected.for_each(tasks::overlapping(use.box), [&](const Attachments::Node& leaf) { found.push_back(leaf.value); });
  for (std::shared_ptr<Attachment>& attachment : found) {
    if (!attachment->settle(submission, use)) attachments_.erase(attachments_.leaf(attachment->box));
    out_of_date_.erase(out_of_date_.leaf(attachment->box));
    submission.discard(std::move(attachment));
  }
}

void Root::attach(Submission& submission, Attachment& attachment) {
  if (tasks::volume(attachment.box) == 0) return;
  settle(submission, {this, attachment.box, Mode::read_write});
  attachments_.leaf(attachment.box).value = attachment.shared_from_this();
}

void Root::note_out_of_date(Attachment& attachment) {
  if (tasks::volume(attachment.box) != 0) out_of_date_.leaf(attachment.box).value = attachment.shared_from_this();
}

// Only an explicit release throws a task's failure, or waits for what has no memory of the program's to give back.
void Root::release(bool is_explicit) {
  const bool may_wait = tasks::may_wait();
  require(may_wait || !is_explicit, "a task cannot release data, since it cannot wait");
  require_own_expansion();
  tasks::TaskRef last;
  Submission::make(
      [&](Submission& submission) {
        require(hold_count == 0, "the data cannot be released while it is acquired");
        if (!is_released_) releasing_ = bring_home(submission);
        is_released_ = true;
        last = releasing_;
      },
      storage.kind != Kind::buffer);
  if (!last) return;
  if (is_explicit)
    tasks::await(*last);
  else if (may_wait && storage.kind != Kind::buffer)
    tasks::await_anyway(*last, "a handle's destructor");

  std::unique_lock lock(Library::get().lock);
  if (!std::exchange(releasing_, {})) return;  // Another thread has done the rest.
  order = {};
  Library::get().homes.give_up(claim_, last, was_written_);
  lock.unlock();
  home = {};
  if (!is_explicit) return;
  tasks::throw_failure_of(*last);
  throw_inherited_failure();
}

tasks::TaskRef Root::bring_home(Submission& submission) {
  settle(submission, {this, whole, Mode::read_write});
  tasks::Request request{.runs_after_failure = true};
  Ref<runtime::Work> work;
  if (storage.kind == Kind::device && was_written_ && tasks::volume(whole) != 0) {
    work = make_ref<DeviceCopy>(storage, nullptr);
    request.nodes = runtime::NodeSet().set(storage.node);
  } else {
    work = make_ref<runtime::Work>();
  }
  // It follows readers too, as a write would.
  const bool has_own_memory = storage.kind == Kind::host || !request.nodes[0];
  const std::array uses{
      BoxAccess{this, whole, Mode::write, has_own_memory ? BoxAccess::Bytes::read : BoxAccess::Bytes::untouched}};
  request.uses = uses;
  return submission.add(std::move(work), request);
}

}  // namespace heddle::inline v1::detail
