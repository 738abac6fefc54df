#include "tasks/root.h"

#include <algorithm>

#include "runtime/stream.h"
#include "tasks/submission.h"

namespace heddle::inline v1::detail {

using runtime::Handle;
using runtime::Slice;
using tasks::Box;
using tasks::require;
using tasks::Submission;
using tasks::Use;
using Kind = Storage::Kind;

namespace {

// Copies between the program's memory on a GPU and the handle's, at the same offsets.
class DeviceCopy final : public runtime::Work {
 public:
  // Copies inward if it is given a place for the verdict on the program's memory.
  DeviceCopy(const Storage& storage, bool* is_device_memory) : storage_(storage), verdict_(is_device_memory) {
    affinity = Affinity::compute;
  }

  runtime::NodeSet ruled_out() const override { return ~runtime::NodeSet().set(storage_.node); }

  void issue(const runtime::Stream& stream) override {
    const runtime::DeviceAddress home{reinterpret_cast<std::uintptr_t>(storage_.address)};
    if (verdict_) *verdict_ = stream.device().holds(home, storage_.bytes);
    if (verdict_ && !*verdict_) return;
    for (const runtime::Access& access : accesses()) {
      const runtime::Range run = access.offsets();
      const runtime::DeviceAddress ours = stream.address({*access.handle, run.begin});
      stream.device().copy(verdict_ ? home + run.begin : ours, verdict_ ? ours : home + run.begin, run.size());
    }
  }

 private:
  Storage storage_;
  bool* verdict_;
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

}  // namespace

Root::Root(const Storage& storage, const Element& element, const Geometry& geometry)
    : storage(storage),
      element(element),
      geometry(geometry),
      whole{{{0, geometry.extent[0]}, {0, geometry.extent[1]}, {0, geometry.extent[2]}}},
      lists_accesses(storage.kind == Kind::buffer || (storage.kind != Kind::host && Library::get().gpus.any())) {
  Library& library = Library::get();  // Before this, so that its exit handler runs after a static handle's destructor.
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
    claim_memory(1);
    return;
  }

  require(storage.node != runtime::host_node.index(), "device_memory needs a GPU's node, and was given the host's");
  home.handle = Handle::allocate(bytes);
  if (bytes == 0) return;
  bool is_device_memory = false;
  tasks::TaskRef copy;
  Submission::make([&](Submission& submission) {
    copy = submission.add(std::make_unique<DeviceCopy>(storage, &is_device_memory),
                          {std::array{Use{this, whole, Mode::write}}, {}, runtime::NodeSet().set(storage.node)});
    unlink();  // In case this throws.
  });
  tasks::await_anyway(*copy);
  tasks::throw_failure_of(*copy);
  require(is_device_memory, "the {} bytes at {} are not an allocation on {}; is that a host pointer?", storage.bytes,
          storage.address, library.worker_of(runtime::NodeId(static_cast<std::uint32_t>(storage.node))).name());
  claim_memory(1);
}

Root::~Root() {
  if (storage.kind != Kind::none) runtime::attempt([&] { release(false); });
  const std::scoped_lock lock(Library::get().lock);
  unlink();
}

// Counts the handles that wrap each byte: const ones as 1, and any other as -1. Refuses a count that would be mixed.
// CUDA gives the host and every GPU addresses of their own.
void Root::claim_memory(int change) {
  struct Claims {
    runtime::RangeMap<int> counts;
    std::size_t sweep_at = 0;
  };
  static Claims& claims = *new Claims;
  const auto for_each_range = [&](auto visit) {
    for_each_run(whole, [&](Slice run) {
      const auto first = reinterpret_cast<std::uintptr_t>(storage.address) + run.start.offset();
      visit(runtime::Range{first, first + run.bytes});
    });
  };
  const std::scoped_lock lock(Library::get().lock);
  if (change > 0) {
    for_each_range([&](runtime::Range range) {
      claims.counts.for_each(range, [&](runtime::Range shared, int count) {
        require(count == 0 || (count > 0 && element.is_const),
                "another handle already wraps the memory at {:#x}; take a slice of that one", shared.begin);
      });
    });
  }
  for_each_range([&](runtime::Range range) {
    claims.counts.update(range, [&](int& count) { count += element.is_const ? change : -change; });
  });
  if (claims.counts.segment_count() < claims.sweep_at) return;
  claims.counts.erase_if([](int count) { return count == 0; });
  claims.sweep_at = 2 * claims.counts.segment_count() + 1;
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

void Root::check(const Use& use) const {
  require(!is_released_, "the data has been released");
  const bool reads = use.mode == Mode::read || use.mode == Mode::read_write || use.mode == Mode::commute;
  require(!reads || has_values_in(use.box),
          "the data has no home and has never been written, so its first use must be a Write");
  if (use.mode != Mode::reduce || storage.kind != Kind::none || tasks::volume(use.box) == 0) return;
  if (!has_values_in(use.box)) return;
  // Updating a copy also visits the elements that were never set.
  tasks::BoxMap<bool>(written_).update(use.box, [](bool is_written) {
    require(is_written, "only part of the reduction's target has been written; it must have all its values, or none");
  });
}

bool Root::has_values_in(const Box& box) const {
  if (storage.kind != Kind::none || tasks::volume(box) == 0) return true;
  bool has_values = false;
  written_.for_each(box, [&](bool is_written) { has_values |= is_written; });
  return has_values;
}

void Root::note_written(const Box& box) {
  was_written_ = true;
  if (storage.kind == Kind::none && tasks::volume(box) != 0) written_.set(box, true);
}

void Root::settle(Submission& submission, const Use& use) {
  if (attachment_count_ == 0 || tasks::volume(use.box) == 0) return;
  std::vector<std::shared_ptr<Attachment>> found;
  attachments_.for_each(use.box, [&](const std::shared_ptr<Attachment>& attachment) {
    if (attachment) found.push_back(attachment);
  });
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  for (std::shared_ptr<Attachment>& attachment : found) {
    if (!attachment->settle(submission, use)) {
      attachments_.set(attachment->box, nullptr);
      --attachment_count_;
    }
    submission.discard(std::move(attachment));
  }
}

void Root::attach(Submission& submission, Attachment& attachment) {
  if (tasks::volume(attachment.box) == 0) return;
  settle(submission, {this, attachment.box, Mode::read_write});
  attachments_.set(attachment.box, attachment.shared_from_this());
  ++attachment_count_;
}

// Only an explicit release throws a task's failure, or waits for what has no memory of the program's to give back.
void Root::release(bool is_explicit) {
  const bool may_wait = tasks::may_wait();
  require(may_wait || !is_explicit, "a task cannot release data, since it cannot wait");
  tasks::TaskRef last;
  Submission::make(
      [&](Submission& submission) {
        for (const tasks::ListHook& hold : Library::get().holds)
          require(static_cast<const Hold&>(hold).root.get() != this,
                  "the data cannot be released while it is acquired");
        if (!is_released_) releasing_ = bring_home(submission);
        is_released_ = true;
        last = releasing_;
      },
      storage.kind != Kind::buffer);
  if (!last) return;
  if (is_explicit)
    tasks::await(*last);
  else if (may_wait && storage.kind != Kind::buffer)
    tasks::await_anyway(*last);

  std::unique_lock lock(Library::get().lock);
  if (!std::exchange(releasing_, {})) return;  // Another thread has done the rest.
  order = {};
  lock.unlock();
  if (storage.kind == Kind::host || storage.kind == Kind::device) claim_memory(-1);
  home = {};
  if (is_explicit) tasks::throw_failure_of(*last);
}

tasks::TaskRef Root::bring_home(Submission& submission) {
  settle(submission, {this, whole, Mode::read_write});
  tasks::Request request{.runs_after_failure = true};
  runtime::WorkPtr work;
  if (storage.kind == Kind::device && was_written_ && tasks::volume(whole) != 0) {
    work = std::make_unique<DeviceCopy>(storage, nullptr);
    request.nodes = ~work->ruled_out();
  } else {
    work = std::make_unique<runtime::Work>();
  }
  // It follows readers too, as a write would.
  const bool has_own_memory = storage.kind == Kind::host || !request.nodes[0];
  const std::array uses{Use{this, whole, Mode::write, has_own_memory ? Use::Bytes::read : Use::Bytes::untouched}};
  request.uses = uses;
  return submission.add(std::move(work), request);
}

}  // namespace heddle::inline v1::detail
