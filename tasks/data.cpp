// The calls behind a handle: making, slicing, acquiring and releasing.
#include "tasks/root.h"
#include "tasks/submission.h"

namespace heddle {

using tasks::require;

tasks::Box tasks::box_of(const detail::Piece& piece) {
  Box box;
  for (std::size_t axis = 0; axis < box.size(); ++axis)
    box[axis] = {piece.origin[axis], piece.origin[axis] + piece.extent[axis]};
  return box;
}

detail::Root& tasks::root_of(const detail::Piece& piece) {
  require(piece.root != nullptr, "the handle has been moved from");
  return *piece.root;
}

inline namespace v1 {
namespace detail {

Piece make_data(const Storage& storage, const Element& element, const Geometry& geometry) {
  return {geometry, {}, std::make_shared<Root>(storage, element, geometry)};
}

Piece slice(const Piece& piece, std::size_t axis, std::size_t begin, std::size_t end) {
  require(begin <= end && end <= piece.extent[axis], "the slice from {} to {} does not lie within the extent of {}",
          begin, end, piece.extent[axis]);
  Piece part = piece;
  part.origin[axis] += begin;
  part.extent[axis] = end - begin;
  return part;
}

std::vector<Piece> split(const Piece& piece, std::size_t axis, std::size_t count) {
  constexpr std::size_t max_parts = std::size_t{1} << 26;
  require(count != 0 && count <= max_parts, "data can be split into 1 to {} parts, not {}", max_parts, count);
  std::vector<std::size_t> sizes(count, piece.extent[axis] / count);
  for (std::size_t part = 0; part < piece.extent[axis] % count; ++part) ++sizes[part];
  return split(piece, axis, sizes);
}

std::vector<Piece> split(const Piece& piece, std::size_t axis, std::span<const std::size_t> sizes) {
  std::vector<Piece> parts;
  parts.reserve(sizes.size());
  std::size_t done = 0;
  for (const std::size_t size : sizes) {
    require(size <= piece.extent[axis] - done, "the parts add up to more than the extent of {}", piece.extent[axis]);
    parts.push_back(slice(piece, axis, done, done + size));
    done += size;
  }
  require(done == piece.extent[axis], "the parts add up to {}, and not to the extent of {}", done, piece.extent[axis]);
  return parts;
}

void release(const Piece& piece) { tasks::root_of(piece).release(true); }

Hold::Hold(std::shared_ptr<Root> root) : root(std::move(root)) { ++Library::get().hold_count; }

Hold::~Hold() {
  std::unique_lock lock(Library::get().lock);
  unlink();
  --Library::get().hold_count;
  lock.unlock();
  runtime::attempt([&] { gate->open(); });  // It throws only in a forked child that cannot go on.
}

std::shared_ptr<Hold> acquire(const Piece& piece, Mode mode, void*& address) {
  require(tasks::may_wait(), "a task cannot acquire data; make it a parameter");
  Root& root = tasks::root_of(piece);
  const tasks::Use use{&root, tasks::box_of(piece), mode};
  auto hold = std::make_shared<Hold>(piece.root);
  tasks::TaskRef fetch;
  tasks::Submission::make([&](tasks::Submission& submission) {
    root.check({&root, use.box, mode == Mode::read ? mode : Mode::write});
    root.settle(submission, use);
    if (mode != Mode::read) root.note_written(use.box);
    address = root.hull(use.box).start.host();
    fetch = submission.add(std::make_unique<runtime::Work>(), {.uses = {&use, 1}, .runs_after_failure = true});
    if (tasks::volume(use.box) != 0) root.order.add_beside(*hold->gate, use.box);
    Library::get().holds.push_back(*hold);
  });
  tasks::await(*fetch);
  tasks::throw_failure_of(*fetch);
  return hold;
}

}  // namespace detail
}  // namespace v1
}  // namespace heddle
