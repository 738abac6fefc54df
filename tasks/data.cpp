// The calls behind a handle: making, slicing and releasing.
#include "tasks/failures.h"
#include "tasks/root.h"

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
  tasks::destroy_forgotten_exceptions();  // One may have the last handle to the same memory.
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

}  // namespace detail
}  // namespace v1
}  // namespace heddle
