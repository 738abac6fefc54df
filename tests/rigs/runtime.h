// For tests: a runtime whose accelerators are made of host memory, and work that is a plain function.
#pragma once

#include <atomic>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/backend/accelerator.h"
#include "runtime/runtime.h"

namespace heddle::runtime {

// Queued operations run only when an event is awaited, so whoever relies on them too early gets garbage.
class FakeAccelerator final : public DeviceMemory, public Stream {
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

  std::uint64_t capacity() const override { return capacity_; }
  bool is_usable() const override { return is_usable_; }
  bool can_fetch_from(const DeviceMemory&) const override { return has_peers_; }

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

  struct Kernel final : DeviceKernel {
    void check(std::span<const std::byte>) const override {}
    std::function<void()> body;
  };

  void begin(std::span<const DeviceAccess>) override {}
  void launch(DeviceKernel& kernel, std::span<std::byte>) override { queue(static_cast<Kernel&>(kernel).body); }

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
  void fetch(DeviceMemory& other, DeviceAddress from, DeviceAddress to, Ranges ranges) override {
    static_cast<FakeAccelerator&>(other).check();
    carry(from, to, ranges);
  }

  std::unique_ptr<Event> record() override {
    queue(nullptr);
    return std::make_unique<FakeEvent>(*this);
  }

 private:
  struct FakeEvent final : Event {
    explicit FakeEvent(FakeAccelerator& owner) : owner(owner) {}

    std::optional<Duration> wait() override {
      const std::scoped_lock lock(owner.mutex_);
      for (; owner.queued_.front(); owner.queued_.pop_front()) owner.queued_.front()();
      owner.queued_.pop_front();
      owner.check();
      return std::nullopt;
    }

    FakeAccelerator& owner;
  };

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
  std::deque<std::function<void()>> queued_;  // An event is empty.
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
    traits.affinity = Affinity::compute;
    for (const Use& use : uses_) add_access(use.slice, use.mode);
  }

  bool suits(NodeId node) const override { return nodes[node.index()]; }
  std::optional<Duration> expected_on(NodeId node) const override {
    return node != host_node && expected_on_gpu ? expected_on_gpu : expected;
  }
  std::unique_ptr<CpuRun> on_cpu() const override { return std::make_unique<OnCpu>(*this); }
  std::unique_ptr<DeviceRun> on_device(NodeId, const Accelerator&) const override {
    return std::make_unique<OnDevice>(*this);
  }
  bool lacks_code_on(NodeId) const override { return lacks_code; }
  std::shared_ptr<const Cut> cut(CutGoal) const override {
    return make_piece ? std::make_shared<ByteCut>(*this) : nullptr;
  }

  std::function<WorkPtr(Range)> make_piece;  // If it is set, each byte of the uses, which are of one size, is a slab.
  std::optional<Duration> expected;
  std::optional<Duration> expected_on_gpu;  // If that differs.
  NodeSet nodes = ~NodeSet();
  bool declines = false;
  bool lacks_code = false;

 private:
  struct OnCpu final : CpuRun {
    explicit OnCpu(const FunctionWork& work) : work(work) {}

    CpuPlan plan() override { return {.parts = 1, .expected = work.expected}; }
    void run(Range, Core) override {
      work.body_(work.addresses([](const Location& location) { return location.host(); }));
    }

    const FunctionWork& work;
  };

  struct OnDevice final : DeviceRun {
    explicit OnDevice(const FunctionWork& work) : work(work) {}

    void issue(const DeviceView& device) override {
      if (work.declines) throw Declined("as asked");
      FakeAccelerator::Kernel kernel;
      kernel.body = std::bind_front(work.body_, work.addresses([&](const Location& location) {
        return FakeAccelerator::bytes_at(device.address(location));
      }));
      device.stream.launch(kernel, {});
    }

    const FunctionWork& work;
  };

  struct ByteCut final : Cut {
    explicit ByteCut(const FunctionWork& work) : work(work) {}

    std::uint64_t slabs() const override { return work.uses_.front().slice.bytes; }
    std::string key() const override { return std::to_string(reinterpret_cast<std::uintptr_t>(&work)) + ';'; }
    WorkPtr piece(Range slabs) const override { return work.make_piece(slabs); }
    Operands operands() const override {
      Operands operands;
      for (const Use& use : work.uses_) operands.push_back({use.slice, use.mode != Mode::read});
      return operands;
    }
    std::vector<OperandAccess> accesses(Range slabs) const override {
      std::vector<OperandAccess> found;
      found.reserve(work.uses_.size());
      for (const Use& use : work.uses_) found.push_back({static_cast<std::uint32_t>(found.size()), slabs, use.mode});
      return found;
    }

    const FunctionWork& work;
  };

  std::vector<std::byte*> addresses(const std::function<std::byte*(const Location&)>& find) const {
    std::vector<std::byte*> found;
    found.reserve(uses_.size());
    for (const Use& use : uses_) found.push_back(find(use.slice.start));
    return found;
  }

  std::vector<Use> uses_;
  Body body_;
};

inline Slice whole(Handle& handle) { return {{handle, 0}, handle.size()}; }

inline Ref<FunctionWork> touching(std::vector<Use> uses) {
  return make_ref<FunctionWork>(std::move(uses), [](const auto&) {});
}

// The first, third and so on can fetch from the others.
inline std::vector<Accelerator> fake_accelerators(std::size_t count, std::size_t capacity) {
  std::vector<Accelerator> accelerators(count);
  for (std::size_t index = 0; index < count; ++index) {
    const auto fake = std::make_shared<FakeAccelerator>(capacity, index % 2 == 0);
    accelerators[index] = {{.name = "fake"}, fake, fake};
  }
  return accelerators;
}

}  // namespace heddle::runtime
