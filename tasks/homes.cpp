#include "tasks/homes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tasks/library.h"

namespace heddle::tasks {

Runs::Runs(const void* first, const detail::Element& element, const detail::Geometry& geometry)
    : first_(reinterpret_cast<std::uintptr_t>(first)),
      run_bytes_(geometry.extent[2] * element.bytes),
      rows_(geometry.extent[1]),
      planes_(geometry.extent[0]),
      row_bytes_(geometry.stride[1] * element.bytes),
      plane_bytes_(geometry.stride[0] * element.bytes) {
  if (row_bytes_ == run_bytes_) run_bytes_ *= std::exchange(rows_, 1);
  if (rows_ == 1 && plane_bytes_ == run_bytes_) run_bytes_ *= std::exchange(planes_, 1);
  if (rows_ == 1) row_bytes_ = 0;
  if (planes_ == 1) plane_bytes_ = 0;
}

std::uint64_t Runs::start_of(std::uint64_t run) const {
  return first_ + run / rows_ * plane_bytes_ + run % rows_ * row_bytes_;
}

bool Runs::overlaps(Range bytes) const {
  if (bytes.end <= first_) return false;
  // Only the last run that starts before their end need be looked at.
  const std::uint64_t offset = bytes.end - 1 - first_;
  const std::uint64_t plane = planes_ == 1 ? 0 : std::min(offset / plane_bytes_, planes_ - 1);
  const std::uint64_t row = rows_ == 1 ? 0 : std::min((offset - plane * plane_bytes_) / row_bytes_, rows_ - 1);
  return start_of(plane * rows_ + row) + run_bytes_ > bytes.begin;
}

bool Runs::overlaps(const Runs& other) const {
  if (other.count() < count()) return other.overlaps(*this);
  for (std::uint64_t run = 0; run < count(); ++run)
    if (const std::uint64_t start = start_of(run); other.overlaps({start, start + run_bytes_})) return true;
  return false;
}

Box Runs::outline() const {
  const std::uint64_t period = std::gcd(row_bytes_, plane_bytes_);
  Range place{0, period + 1};
  if (period != 0 && first_ % period + run_bytes_ <= period) place = {first_ % period, first_ % period + run_bytes_};
  return {{{first_, start_of(count() - 1) + run_bytes_}, {period, period + 1}, place}};
}

Homes::Claim Homes::claim(const Runs& runs, bool is_const, Legacy& legacy) {
  if (--claims_until_sweep_ == 0) sweep();
  inherit(writable_, runs, legacy);
  if (!is_const) inherit(constant_, runs, legacy);
  Claim made;
  made.tree_ = is_const ? &constant_ : &writable_;
  made.leaf_ = &made.tree_->leaf(runs.outline());
  auto& wrappings = made.leaf_->value;
  // The new handle's release will follow these, and one failure says as much as many.
  if (!is_const)
    wrappings.remove_if(
        [&](const Wrapping& old) { return old.release && old.release != legacy.failed && old.runs == runs; });
  made.wrapping_ = wrappings.insert(wrappings.end(), {runs});
  return made;
}

void Homes::inherit(Tree& tree, const Runs& runs, Legacy& legacy) {
  const Box outline = runs.outline();
  const auto may_overlap = [&](const Bounds& bounds) {
    if (bounds.hull[1] == outline[1]) return overlap(bounds.hull, outline);
    return bounds.hull[0].begin < outline[0].end && outline[0].begin < bounds.hull[0].end;
  };
  tree.for_each(may_overlap, [&](Tree::Node& leaf) {
    for (const auto& [its_runs, release, was_written] : leaf.value) {
      if ((release && is_gone(release)) || !its_runs.overlaps(runs)) continue;
      require(static_cast<bool>(release), "another handle already wraps the memory at {:#x}; take a slice of that one",
              std::max(runs.first(), its_runs.first()));
      if (!is_done(release->state()))
        legacy.pending.push_back(release);
      else if (was_written && !legacy.failed && !is_gone(release))
        legacy.failed = release;
    }
  });
}

void Homes::give_up(Claim claim, TaskRef release, bool was_written) {
  if (!claim.leaf_) return;
  if (release && !is_gone(release)) {
    claim.wrapping_->release = std::move(release);
    claim.wrapping_->was_written = was_written;
    return;
  }
  claim.leaf_->value.erase(claim.wrapping_);
  if (claim.leaf_->value.empty()) claim.tree_->erase(*claim.leaf_);
}

void Homes::sweep() {
  claims_until_sweep_ = min_sweep;
  const auto is_unused = [&](Tree::Node& leaf) {
    leaf.value.remove_if([](const Wrapping& one) { return one.release && is_gone(one.release); });
    claims_until_sweep_ += leaf.value.size();
    return leaf.value.empty();
  };
  for (Tree* tree : {&writable_, &constant_}) tree->erase_if(is_unused, [](Tree::Node&) {});
}

}  // namespace heddle::tasks
