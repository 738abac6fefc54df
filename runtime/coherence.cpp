#include "runtime/coherence.h"

#include <algorithm>
#include <exception>
#include <limits>

#include "runtime/attempt.h"

namespace heddle::runtime {

Coherence::Coherence(std::span<const std::unique_ptr<Accelerator>> accelerators) {
  for (const auto& accelerator : accelerators) memories_.emplace_back(*accelerator);
}

Replicas& Coherence::replicas_of(Handle& handle) {
  if (!handle.replicas_) {
    handle.replicas_ =
        std::make_unique<Replicas>(Replicas{*this, {handle.host(), handle.size()}, handle.block_.data() != nullptr});
    handle.replicas_->copies.resize(memories_.size() + 1);
    if (!handle.starts_undefined()) handle.replicas_->validity.record_write({0, handle.size()}, host_node);
  }
  return *handle.replicas_;
}

std::vector<Coherence::Move> Coherence::moves(const Access& access, NodeId node) {
  std::vector<Move> moves;
  if (!access.handle || access.mode == Mode::overwrite) return moves;
  Replicas& replicas = replicas_of(*access.handle);
  for (const Validity::Gap& gap : replicas.validity.gaps(access.offsets(), node)) moves.push_back({&replicas, gap});
  return moves;
}

Coherence::Locality Coherence::locality(const Work& work, NodeId node) {
  const std::scoped_lock lock(mutex_);
  Locality locality{.reuse = std::numeric_limits<std::uint32_t>::max()};
  for (const Access& access : work.accesses()) {
    if (access.handle) locality.bytes_held += replicas_of(*access.handle).validity.bytes_held(access.offsets(), node);
    for (const auto& [replicas, gap] : moves(access, node)) {
      locality.bytes_to_move += gap.range.size() * (node != host_node && gap.source != host_node ? 2 : 1);
      locality.reuse = std::min(locality.reuse, replicas->reuse);
    }
  }
  return locality;
}

Coherence::Traffic Coherence::traffic(NodeId node) const {
  const Memory& memory = memories_[node.index() - 1];
  return {memory.uploaded, memory.downloaded};
}

bool Coherence::pin(const Work& work, NodeId node) {
  std::unique_lock lock(mutex_);
  // All are pinned first, so that making room for one does not evict another.
  for (const Access& access : work.accesses()) ++replicas_of(*access.handle).copies[node.index()].pins;
  const auto has_room = [&](const Access& access) { return make_room(replicas_of(*access.handle), node, lock); };
  bool fits = false;
  const std::exception_ptr error = attempt([&] { fits = std::ranges::all_of(work.accesses(), has_room); });
  if (fits) return true;
  if (lock) lock.unlock();
  unpin(work, node);
  if (error) std::rethrow_exception(error);
  return false;
}

bool Coherence::make_room(Replicas& replicas, NodeId node, std::unique_lock<std::mutex>& lock) {
  Replicas::Copy& copy = replicas.copies[node.index()];
  std::list<Replicas*>& residents = memory(node).residents;
  if (copy.address) {
    residents.splice(residents.end(), residents, copy.in_residents);
    return true;
  }
  lock.unlock();
  std::optional<DeviceAddress> address;
  do address = memory(node).device.allocate(replicas.host.size());
  while (!address && evict_one(node));
  lock.lock();
  copy.address = address;
  if (address) copy.in_residents = residents.insert(residents.end(), &replicas);
  return address.has_value();
}

bool Coherence::evict_one(NodeId node) {
  const std::scoped_lock download_lock(memory(node).download_mutex);
  std::unique_lock lock(mutex_);
  const std::list<Replicas*>& residents = memory(node).residents;
  const auto victim = std::ranges::find_if(residents, [&](const Replicas* resident) {
    return resident->copies[node.index()].pins == 0 && !resident->is_being_evicted;
  });
  if (victim == residents.end()) return false;

  write_back(**victim, node, lock);
  drop(**victim, node);
  return true;
}

// Needs the node's download mutex too. The handle cannot be forgotten until the caller releases the lock.
void Coherence::write_back(Replicas& replicas, NodeId node, std::unique_lock<std::mutex>& lock) {
  replicas.is_being_evicted = true;
  const std::exception_ptr error = attempt([&] {
    for (const Validity::Gap& gap : replicas.validity.gaps({0, replicas.host.size()}, host_node))
      if (gap.source == node) carry({&replicas, gap}, host_node, lock);
  });
  if (!lock) lock.lock();
  replicas.is_being_evicted = false;
  eviction_ended_.notify_all();
  if (error) std::rethrow_exception(error);
}

std::uint64_t Coherence::evacuate(NodeId node) {
  Memory& far = memory(node);
  const std::scoped_lock download_lock(far.download_mutex);
  std::unique_lock lock(mutex_);
  const std::uint64_t downloaded = far.downloaded;
  for (auto resident = far.residents.begin(); resident != far.residents.end();) {
    if ((*resident)->is_being_evicted) {  // From another node. The list may change meanwhile.
      eviction_ended_.wait(lock);
      resident = far.residents.begin();
      continue;
    }
    if ((*resident)->owns_host) write_back(**resident, node, lock);
    ++resident;
  }
  return far.downloaded.exchange(downloaded) - downloaded;
}

void Coherence::drop(Replicas& replicas, NodeId node) {
  Replicas::Copy& copy = replicas.copies[node.index()];
  if (!copy.address) return;
  replicas.validity.record_drop({0, replicas.host.size()}, node);
  memory(node).residents.erase(copy.in_residents);
  memory(node).device.free(*std::exchange(copy.address, std::nullopt));
}

void Coherence::unpin(const Work& work, NodeId node) {
  const std::scoped_lock lock(mutex_);
  for (const Access& access : work.accesses()) --replicas_of(*access.handle).copies[node.index()].pins;
}

DeviceAddress Coherence::address(const Location& location, NodeId node) {
  const std::scoped_lock lock(mutex_);
  return *replicas_of(*location.handle()).copies[node.index()].address + location.offset();
}

std::optional<NodeId> Coherence::next_source(const Work& work, NodeId node) {
  const std::scoped_lock lock(mutex_);
  for (const Access& access : work.accesses())
    for (const Move& move : moves(access, node))
      if (move.gap.source != host_node) return move.gap.source;
  return std::nullopt;
}

// One side is the host. The lock is released meanwhile, and stays so if the device throws.
void Coherence::carry(const Move& move, NodeId to, std::unique_lock<std::mutex>& lock) {
  const auto& [range, source] = move.gap;
  const NodeId accelerator = to == host_node ? source : to;
  Memory& far = memory(accelerator);
  const DeviceAddress address = *move.replicas->copies[accelerator.index()].address + range.begin;
  const std::span<std::byte> host = move.replicas->host.subspan(range.begin, range.size());
  lock.unlock();
  if (to == host_node) {
    far.device.download(address, host);
    far.downloaded += range.size();
  } else {
    far.device.upload(host, address);
    far.uploaded += range.size();
  }
  lock.lock();
  move.replicas->validity.record_copy(range, to);
  move.replicas->reuse = 0;
}

void Coherence::download(const Work& work, NodeId node, NodeId source) {
  const std::scoped_lock download_lock(memory(source).download_mutex);
  std::unique_lock lock(mutex_);
  for (const Access& access : work.accesses())
    for (const Move& move : moves(access, node))
      if (move.gap.source == source) carry(move, host_node, lock);
}

void Coherence::upload(const Work& work, NodeId node) {
  std::unique_lock lock(mutex_);
  for (const Access& access : work.accesses())
    for (const Move& move : moves(access, node)) carry(move, node, lock);
}

void Coherence::record_use(const Work& work, NodeId node) {
  std::unique_lock lock(mutex_);
  for (const Access& access : work.accesses()) {
    if (!access.handle) continue;
    Replicas& replicas = replicas_of(*access.handle);
    replicas.reuse = work.affinity == Work::Affinity::compute ? replicas.reuse + 1 : 0;
    if (!access.writes()) continue;
    // An eviction writes old values to the host, and must not do so after the new ones.
    eviction_ended_.wait(lock, [&] { return !replicas.is_being_evicted; });
    replicas.validity.record_write(access.offsets(), node);
  }
}

void Coherence::forget(Replicas& replicas) {
  if (is_abandoned_) return;
  std::unique_lock lock(mutex_);
  eviction_ended_.wait(lock, [&] { return !replicas.is_being_evicted; });
  for (std::uint32_t node = 1; node < replicas.copies.size(); ++node) drop(replicas, NodeId{node});
}

}  // namespace heddle::runtime
