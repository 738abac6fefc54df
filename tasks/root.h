// The whole of some data, which handles and their pieces name.
#pragma once

#include <cstddef>
#include <memory>

#include "runtime/graph/queue.h"
#include "runtime/memory/handle.h"
#include "tasks/box_set.h"
#include "tasks/library.h"
#include "tasks/order.h"

namespace heddle::tasks {

class Submission;

// Neither is ever used again, as an address would be.
enum class DataId : std::uint64_t { none };
enum class ExpansionId : std::uint64_t { none };

ExpansionId current_expansion();  // That of the split function which this thread is in.

// A box of a root, as one task uses it.
struct BoxAccess {
  // What it does to the bytes, where that is less than its mode orders it for.
  enum class Bytes { as_mode, read, untouched };

  detail::Root* root = nullptr;
  Box box;
  detail::Mode mode = detail::Mode::value;
  Bytes bytes = Bytes::as_mode;
};

// What an OpenCL buffer brings to a root.
struct BufferHome {
  Ref<runtime::Handle> handle;
  std::size_t offset = 0;
  Ref<runtime::Queue> queue;
  bool is_in_order = false;
  std::vector<Ref<RefCounted>> owners;
};
BufferHome find_buffer(const detail::Storage& storage);

// What a recursive task keeps of a root, to lend to its children. To keep the root would put off its release.
struct Loan {
  DataId data = DataId::none;
  detail::Element element{};
  detail::Geometry geometry{};
  Ref<runtime::Handle> handle;
  std::size_t offset = 0;
  bool lists_accesses = false;
};

Box box_of(const detail::Piece& piece);
detail::Root& root_of(const detail::Piece& piece);  // Refuses a handle that has been moved from.

}  // namespace heddle::tasks

// State that stands between a box and its values. A box has at most one at a time. Used under the library's lock.
class heddle::detail::Attachment : public std::enable_shared_from_this<Attachment> {
 public:
  explicit Attachment(const tasks::Box& box) : box(box) {}
  virtual ~Attachment() = default;

  // What `task` uses in place of the box. Submits whatever must come first.
  virtual tasks::BoxAccess stand_in(tasks::Submission& submission, const tasks::BoxAccess& use,
                                    runtime::Task& task) = 0;
  // Brings the box's own values up to date for a use that overlaps it. Returns whether it stays attached, which it
  // does not if the use writes.
  virtual bool settle(tasks::Submission& submission, const tasks::BoxAccess& use) = 0;

  // Of a reduction: another with the same steps, for a new target of the same shape.
  virtual std::shared_ptr<Attachment> repeat_on(const Piece& /*target*/) const { return nullptr; }

  const tasks::Box box;
  const tasks::ExpansionId expansion = tasks::current_expansion();  // It serves only there.
};

// Destroying one takes the library's lock.
class heddle::detail::Root : public tasks::RootsInUse::Hook {
 public:
  Root(const Storage& storage, const Element& element, const Geometry& geometry);
  // The same bytes for the current expansion, which orders its children on them apart from all other tasks. It is like
  // data with no home, and has values where they have been noted as written.
  explicit Root(const tasks::Loan& loan);
  ~Root();

  Geometry geometry_of(const tasks::Box& box) const;
  runtime::Slice hull(const tasks::Box& box) const;  // From its first byte to its last.
  // Calls visit(runtime::Slice) for each run of adjacent bytes, in ascending order.
  void for_each_run(const tasks::Box& box, const std::function<void(runtime::Slice)>& visit) const;

  // These need the library's lock.
  void check(
      const tasks::BoxAccess& use) const;  // Refuses data that is released, or is read but has never been written.
  tasks::Loan lend();
  bool has_values_in(const tasks::Box& box) const;
  void note_written(const tasks::Box& box);
  void settle(tasks::Submission& submission, const tasks::BoxAccess& use);
  void attach(tasks::Submission& submission, Attachment& attachment);
  void note_out_of_date(Attachment& attachment);  // That is attached: readers too must now have it settle.

  void release(bool is_explicit);
  // If a task failed to write the home through an earlier handle, and the program has not been told, tells it.
  void throw_inherited_failure();

  const tasks::DataId id;  // A borrower has its lender's.
  const bool is_borrowed = false;
  const tasks::ExpansionId expansion;  // That it was made in. It serves only there.
  const Storage storage;
  const Element element;
  const Geometry geometry;
  const tasks::Box whole;
  tasks::BufferHome home;  // Only its handle, unless it is a buffer. Empty once released.
  tasks::Order order;
  // Until a task that may run on a GPU uses it, wrapped memory has no other copies, and its tasks list no bytes.
  bool lists_accesses;
  std::size_t hold_count = 0;

 private:
  using Attachments = tasks::BoxTree<std::shared_ptr<Attachment>>;

  void require_own_expansion() const;
  void claim_home(tasks::Submission& submission);
  void copy_from_device();
  tasks::TaskRef bring_home(tasks::Submission& submission);

  tasks::Homes::Claim claim_;
  tasks::TaskRef inherited_failure_;  // Set only by the constructor.
  tasks::BoxSet written_;             // Only with no home.
  Attachments attachments_;
  Attachments out_of_date_;  // Those of them whose box does not have the latest values.
  bool was_written_ = false;
  bool is_released_ = false;
  tasks::TaskRef releasing_;
};
