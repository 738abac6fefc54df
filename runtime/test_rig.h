// For tests: a runtime whose accelerators are made of host memory, and work that is a plain function.
#pragma once

#include <atomic>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/accelerator.h"
#include "runtime/runtime.h"
#include "runtime/stream.h"

namespace heddle::runtime {

// Queued operations run only when a mark is awaited, so whoever relies on them too early gets garbage.
class FakeAccelerator final : public Accelerator {
 public:
  FakeAccelerator(std::size_t capacity, bool has_peers)
      : capacity_(capacity), has_peers_(has_peers), free_bytes_(capacity) {}

  static std::byte* bytes_at(DeviceAddress address) { return reinterpret_cast<std::byte*>(address); }
  void break_down() { is_usable_ = false; }

  void queue(std::function<void()> operation) {
    check();
    const std::scoped_lock lock(mutex_);
    queued_.push_back(std::move(operation));
  }

  std::string name() const override { return "fake"; }
  std::uint64_t capacity() const override { return capacity_; }
  bool is_usable() const override { return is_usable_; }
  bool can_fetch_from(const Accelerator&) const override { return has_peers_; }

  std::optional<DeviceAddress> allocate(std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    if (bytes > free_bytes_) return std::nullopt;
    free_bytes_ -= bytes;
    std::vector<std::byte> block(bytes, std::byte{0xEE});
    const DeviceAddress address = address_of(block.data());
    blocks_[address] = std::move(block);
    return address;
  }

  void free(DeviceAddress address) override {
    const std::scoped_lock lock(mutex_);
    free_bytes_ += blocks_.extract(address).mapped().size();
  }

  std::unique_ptr<DeviceKernel> load(const std::string&, const std::string&) override { throw Declined("no code"); }

  void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    queue([=] { std::memcpy(bytes_at(to), bytes_at(from), bytes); });
  }

  void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) override {
    queue([=, kept = std::vector(pattern.begin(), pattern.end())] {
      for (std::size_t done = 0; done < bytes; done += kept.size()) std::ranges::copy(kept, bytes_at(to + done));
    });
  }

  void upload(const std::byte* from, DeviceAddress to, Ranges ranges) override { carry(address_of(from), to, ranges); }
  void download(DeviceAddress from, std::byte* to, Ranges ranges) override { carry(from, address_of(to), ranges); }
  void fetch(Accelerator& other, DeviceAddress from, DeviceAddress to, Ranges ranges) override {
    static_cast<FakeAccelerator&>(other).check();
    carry(from, to, ranges);
  }

  NativeStream native_stream() override { return {}; }

  void start_timing() override {}
  void mark() override { queue(nullptr); }

  std::optional<Duration> await_mark() override {
    const std::scoped_lock lock(mutex_);
    for (; queued_.front(); queued_.pop_front()) queued_.front()();
    queued_.pop_front();
    check();
    return std::nullopt;
  }

 private:
  static DeviceAddress address_of(const std::byte* bytes) {
    return DeviceAddress{reinterpret_cast<std::uintptr_t>(bytes)};
  }

  void carry(DeviceAddress from, DeviceAddress to, Ranges ranges) const {
    check();
    for (const Range range : ranges)
      std::memcpy(bytes_at(to + range.begin), bytes_at(from + range.begin), range.size());
  }

  void check() const {
    if (!is_usable_) throw std::runtime_error("the device has broken down");
  }

  const std::size_t capacity_;
  const bool has_peers_;
  std::atomic<bool> is_usable_ = true;
  std::mutex mutex_;  // Guards the rest.
  std::size_t free_bytes_;
  std::map<DeviceAddress, std::vector<std::byte>> blocks_;
  std::deque<std::function<void()>> queued_;  // A mark is empty.
};

struct Use {
  Slice slice;
  Mode mode;
};

// Calls a function with the address of each use on the node where it runs.
class FunctionWork final : public Work {
 public:
  using Body = std::function<void(const std::vector<std::byte*>&)>;

  FunctionWork(std::vector<Use> uses, Body body) : uses_(std::move(uses)), body_(std::move(body)) {
    affinity = Affinity::compute;
    for (const Use& use : uses_) add_access(use.slice, use.mode);
  }

  std::optional<Duration> expected_on(NodeId) const override { return expected; }
  CpuPlan plan_for_cpu() override { return {.parts = 1, .expected = expected}; }

  void run_parts(std::uint64_t, std::uint64_t, std::byte*) override {
    std::vector<std::byte*> addresses;
    addresses.reserve(uses_.size());
    for (const Use& use : uses_) addresses.push_back(use.slice.start.host());
    body_(addresses);
  }

  void issue(const Stream& stream) override {
    if (declines) throw Declined("as asked");
    std::vector<std::byte*> addresses;
    addresses.reserve(uses_.size());
    for (const Use& use : uses_) addresses.push_back(FakeAccelerator::bytes_at(stream.address(use.slice.start)));
    static_cast<FakeAccelerator&>(stream.device()).queue([body = body_, addresses] { body(addresses); });
  }

  std::uint64_t slabs() const override { return make_piece ? slab_count : 1; }
  WorkPtr piece(Range slabs) const override { return make_piece(slabs); }

  std::uint64_t slab_count = 1;
  std::function<WorkPtr(Range)> make_piece;
  std::optional<Duration> expected;
  bool declines = false;

 private:
  std::vector<Use> uses_;
  Body body_;
};

inline Slice whole(Handle& handle) { return {{handle, 0}, handle.size()}; }

inline std::unique_ptr<FunctionWork> touching(std::vector<Use> uses) {
  return std::make_unique<FunctionWork>(std::move(uses), [](const auto&) {});
}

// The first, third and so on can fetch from the others.
inline std::vector<std::unique_ptr<Accelerator>> fake_accelerators(std::size_t count, std::size_t capacity) {
  std::vector<std::unique_ptr<Accelerator>> accelerators(count);
  for (std::size_t index = 0; index < count; ++index)
    accelerators[index] = std::make_unique<FakeAccelerator>(capacity, index % 2 == 0);
  return accelerators;
}

}  // namespace heddle::runtime
