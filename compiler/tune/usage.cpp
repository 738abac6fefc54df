#include "compiler/tune/usage.h"

#include <algorithm>
#include <tuple>

#include "compiler/cache/packer.h"
#include "compiler/service/fork.h"

namespace heddle::compiler {

static void transfer(Packer& packer, Usage& usage) {
  auto& [kernel, specialisation, refinement, launches, winner, shapes_tried] = usage;
  packer(kernel, specialisation, refinement, launches, winner, shapes_tried);
}

namespace {

// All that is recorded is loaded in every run, so the oldest make way.
constexpr std::ptrdiff_t most_usages_of_a_kernel = 16;
constexpr std::size_t most_launches_of_a_usage = 4;

std::string packed(std::vector<Usage>& usages) {
  Packer packer;
  packer(usages);
  return packer.packed;
}

void merge(const Usage& usage, Usage& into) {
  for (const LaunchHeader& launch : usage.launches) {
    const auto is_same = [&](const LaunchHeader& other) {
      return other.global_size == launch.global_size && other.local_size == launch.local_size &&
             other.cores == launch.cores;
    };
    if (std::ranges::any_of(into.launches, is_same)) continue;
    if (into.launches.size() == most_launches_of_a_usage) into.launches.erase(into.launches.begin());
    into.launches.push_back({.global_size = launch.global_size,
                             .local_size = launch.local_size,
                             .group_count = launch.group_count,
                             .cores = launch.cores});
  }
  if (usage.winner) std::tie(into.winner, into.shapes_tried) = std::tie(usage.winner, usage.shapes_tried);
}

}  // namespace

UsageRecord::UsageRecord(const CodeStore& store) : store_(store), key_(CacheKey(store.key).add("usage record")) {}

const std::vector<Usage>& UsageRecord::of_earlier_runs() {
  const BuildLock lock(mutex_);
  read();
  return *earlier_;
}

void UsageRecord::add(const Usage& usage) try {
  if (!store_.configuration.starts_early) return;
  const BuildLock lock(mutex_);
  read();
  const std::string before = packed(usages_);
  auto found = std::ranges::find_if(usages_, [&](const Usage& other) {
    return other.kernel == usage.kernel && other.specialisation == usage.specialisation &&
           other.refinement == usage.refinement;
  });
  if (found == usages_.end()) {
    if (std::ranges::count(usages_, usage.kernel, &Usage::kernel) >= most_usages_of_a_kernel)
      usages_.erase(std::ranges::find(usages_, usage.kernel, &Usage::kernel));
    found = usages_.insert(usages_.end(), {usage.kernel, usage.specialisation, usage.refinement});
  }
  merge(usage, *found);
  if (const std::string after = packed(usages_); after != before) store_.cache.store(key_, {after});
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later run starts with less.
}

void UsageRecord::read() {
  if (earlier_) return;
  earlier_.emplace();
  if (!store_.configuration.starts_early) return;
  if (const std::optional<DiskCache::Fields> entry = store_.cache.find(key_)) Packer(entry->at(0))(usages_);
  earlier_ = usages_;
}

}  // namespace heddle::compiler
