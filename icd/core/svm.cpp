#include "icd/core/svm.h"

#include <algorithm>
#include <thread>

#include "commands/memory_work.h"
#include "platform/hardware.h"
#include "platform/platform.h"

namespace heddle::icd {
namespace {

bool has_ended(const Ref<runtime::Task>& task) { return is_done(task->state()); }

// Another node aligns its copy less, but a kernel that can tell runs on the host.
runtime::AddressRegistry::Entry aligned_entry(std::size_t bytes, std::size_t alignment, runtime::Contents contents) {
  alignment = std::max(alignment, runtime::HostBlock::alignment);
  const auto handle = runtime::Handle::allocate(bytes + alignment - runtime::HostBlock::alignment, contents);
  return {handle, {{*handle, -reinterpret_cast<std::uintptr_t>(handle->host()) & (alignment - 1)}, bytes}};
}

}  // namespace

// The contents are defined, since some programs fill a new allocation without mapping it.
void* Svm::allocate(std::size_t bytes, std::size_t alignment, cl_svm_mem_flags flags) {
  runtime::AddressRegistry::Entry entry = aligned_entry(bytes, alignment, runtime::Contents::defined);
  entry.is_shared = (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0;
  entry.is_read_only = (flags & CL_MEM_READ_ONLY) != 0;
  registry_.add(entry);
  return entry.slice.start.host();
}

void* Svm::allocate(std::size_t bytes, std::size_t alignment, Usm usm, bool is_used_by_host) {
  if (platform::hardware().nodes() == 1)
    pacer_.before_allocating(bytes, [](Duration time) { std::this_thread::sleep_for(time); });
  runtime::AddressRegistry::Entry entry =
      aligned_entry(bytes, alignment, is_used_by_host ? runtime::Contents::defined : runtime::Contents::undefined);
  entry.is_shared = entry.may_be_copied = is_used_by_host;
  usm.start = entry.slice.start.host();
  usm.bytes = bytes;
  registry_.add(entry);
  try {
    const std::scoped_lock lock(mutex_);
    unified_[entry.handle.get()].usm = usm;
  } catch (...) {
    registry_.remove(entry.slice.start.host());
    throw;
  }
  return usm.start;
}

bool Svm::free(const void* start) {
  const std::optional<Found> found = find(start);
  if (!found || found->offset != 0) return false;
  const std::byte* first = found->slice.start.host();
  std::unique_lock lock(mutex_);
  mappings_.erase(mappings_.lower_bound(first), mappings_.lower_bound(first + found->slice.bytes));
  const auto unified = unified_.extract(found->handle.get());
  lock.unlock();
  pacer_.note_free(found->slice.bytes);
  return registry_.remove(first);
}

Usm Svm::usm_at(const void* pointer) const {
  const std::optional<Found> found = find(pointer);
  if (!found) return {};
  const std::scoped_lock lock(mutex_);
  const auto unified = unified_.find(found->handle.get());
  return unified == unified_.end() ? Usm() : unified->second.usm;
}

void Svm::note_user(runtime::Task& task, std::optional<runtime::Accesses> accesses) {
  if (is_done(task.state())) return;
  pacer_.note_command(task);
  const std::scoped_lock lock(mutex_);
  if (unified_.empty()) return;
  const auto add_to = [&](Users& users) { users.add(runtime::Role::writes, Ref(&task), has_ended); };
  if (!accesses) return add_to(users_of_any_);
  for (const runtime::Access& access : *accesses)
    if (const auto unified = unified_.find(access.handle.get()); unified != unified_.end())
      add_to(unified->second.users);
}

void Svm::await_users(const void* pointer) {
  const std::optional<Found> found = find(pointer);
  if (!found) return;
  std::vector<Ref<runtime::Task>> pending;
  const auto take_from = [&](Users& users) {
    users.prune(has_ended);
    users.for_each_conflict(runtime::Role::writes, [&](const Ref<runtime::Task>& user) { pending.push_back(user); });
  };
  std::unique_lock lock(mutex_);
  if (const auto unified = unified_.find(found->handle.get()); unified != unified_.end())
    take_from(unified->second.users);
  take_from(users_of_any_);
  lock.unlock();
  for (const Ref<runtime::Task>& task : pending) platform::runtime().wait(*task);
}

std::optional<Svm::Mapping> Svm::add_mapping(const void* pointer, std::size_t bytes, runtime::Mode mode) {
  const std::optional<Found> found = find(pointer);
  if (!found || found->is_shared) return std::nullopt;
  const Mapping mapping{{found->location(), std::min(bytes, found->bytes_left())}, mode};
  const std::scoped_lock lock(mutex_);
  return mappings_.emplace(mapping.slice.start.host(), mapping)->second;
}

// If the pointer is mapped several times, the mapping for writing goes last, so that no write is missed.
std::optional<Svm::Mapping> Svm::take_mapping(const void* pointer) {
  const std::scoped_lock lock(mutex_);
  const auto [first, end] = mappings_.equal_range(static_cast<const std::byte*>(pointer));
  if (first == end) return std::nullopt;
  const auto reading =
      std::find_if(first, end, [](const auto& entry) { return entry.second.mode == runtime::Mode::read; });
  return mappings_.extract(reading == end ? first : reading).mapped();
}

Ref<runtime::Task> Svm::fix_addresses() {
  if (platform::hardware().nodes() == 1) return {};
  std::call_once(fixing_, [&] { homecoming_ = bring_home(registry_.fix_addresses()); });
  return homecoming_->state() == runtime::State::complete ? Ref<runtime::Task>() : homecoming_;
}

Ref<runtime::Task> Svm::bring_home(const std::vector<Found>& allocations) {
  std::vector<runtime::Slice> slices;
  slices.reserve(allocations.size());
  for (const Found& allocation : allocations) slices.push_back(allocation.slice);
  return platform::submit_alone(commands::migrate(slices, {}, true));
}

void Svm::prepare_host_read(const void* pointer) const {
  const std::optional<Found> found = find(pointer);
  if (found && !found->is_shared && platform::hardware().nodes() > 1) platform::runtime().wait(*bring_home({*found}));
}

}  // namespace heddle::icd
