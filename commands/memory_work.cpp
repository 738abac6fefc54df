#include "commands/memory_work.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runtime/work/cut.h"
#include "support/arithmetic.h"

namespace heddle::commands {
namespace {

using runtime::Affinity;
using runtime::DeviceView;
using runtime::Mode;
using runtime::Work;

constexpr std::size_t max_pattern_bytes = 128;

// Less than this goes by way of the host's copy, where many small writes become one transfer.
constexpr std::size_t min_direct_span = 64 << 10;

std::size_t volume(BoxSize size) { return size[0] * size[1] * size[2]; }

bool is_dense(const Box& box, BoxSize size) {
  return (size[1] == 1 || box.row_pitch == size[0]) && (size[2] == 1 || box.slice_pitch == size[0] * size[1]);
}

std::size_t offset_of(const Box& box, BoxSize at) { return at[0] + at[1] * box.row_pitch + at[2] * box.slice_pitch; }

Slice bounds(const Box& box, BoxSize size) {
  return {box.start, volume(size) == 0 ? 0 : offset_of(box, {size[0], size[1] - 1, size[2] - 1})};
}

// Writes each byte of a box. The CPU shares it out by bytes, whatever its shape. A box with no gaps is one row, and
// only that can be cut, or put on an accelerator's stream.
class BoxWork : public Work {
 public:
  std::optional<Duration> expected_on(runtime::NodeId /*node*/) const override {
    // Roughly one core's rate through memory, and its cost to start a row.
    constexpr std::size_t bytes_per_nanosecond = 10;
    constexpr std::size_t nanoseconds_per_row = 5;
    return Duration(volume(size_) / bytes_per_nanosecond + size_[1] * size_[2] * nanoseconds_per_row);
  }

  std::unique_ptr<runtime::CpuRun> on_cpu() const override { return std::make_unique<OnCpu>(*this); }
  std::unique_ptr<runtime::DeviceRun> on_device(runtime::NodeId, const runtime::Accelerator&) const override {
    return std::make_unique<OnDevice>(*this);
  }
  Repeat repeat_on(runtime::NodeId /*node*/) const override {
    // A slow GPU's rate through memory, and its cost to start.
    constexpr std::size_t bytes_per_nanosecond = 100;
    if (traits.affinity != Affinity::data || traits.direct_bytes != 0) return {};
    return {std::make_unique<OnDevice>(*this),
            std::chrono::microseconds(2) + Duration(volume(size_) / bytes_per_nanosecond)};
  }
  std::shared_ptr<const runtime::Cut> cut(runtime::CutGoal /*goal*/) const override {
    return traits.divisible_items == 0 ? nullptr : std::make_shared<RowCut>(*this);
  }

 protected:
  // It can be cut at multiples of `unit` bytes in a row.
  BoxWork(const Box& to, BoxSize size, bool is_one_row, std::size_t unit)
      : to_(to), size_(is_one_row ? BoxSize{volume(size), 1, 1} : size), unit_(unit) {
    add_access(bounds(to, size), is_dense(to, size) ? Mode::overwrite : Mode::update);
    if (!is_one_row || volume(size) == 0) return;
    traits.affinity = Affinity::data;
    traits.divisible_items = static_cast<double>(volume(size));
  }

  // The bytes are counted along the rows, and may go past the last.
  virtual void write(Range bytes) const = 0;
  virtual void issue(const DeviceView& device) const = 0;
  virtual Ref<Work> part(std::size_t offset, std::size_t bytes) const = 0;  // Of one row.

  // Calls visit(position, bytes) for each run of a row among such bytes.
  template <class Visit>
  void for_each_run(Range range, Visit visit) const {
    const std::size_t stop = std::min(range.end, volume(size_));
    std::size_t done = range.begin;
    BoxSize at{done % size_[0], done / size_[0] % size_[1], done / size_[0] / size_[1]};
    while (done < stop) {
      const std::size_t bytes = std::min(size_[0] - at[0], stop - done);
      visit(at, bytes);
      done += bytes;
      at = at[1] + 1 < size_[1] ? BoxSize{0, at[1] + 1, at[2]} : BoxSize{0, 0, at[2] + 1};
    }
  }

  const Box to_;
  const BoxSize size_;

 private:
  struct OnCpu final : runtime::CpuRun {
    explicit OnCpu(const BoxWork& work) : work(work), part_bytes(round_up(16 << 10, work.unit_)) {}

    runtime::CpuPlan plan() override { return {divide_up(volume(work.size_), part_bytes), 0, work.pace()}; }
    void run(Range parts, runtime::Core /*core*/) override {
      work.write({parts.begin * part_bytes, parts.end * part_bytes});
    }

    const BoxWork& work;
    const std::size_t part_bytes;
  };

  struct OnDevice final : runtime::DeviceRun {
    explicit OnDevice(const BoxWork& work) : work(work) {}
    void issue(const DeviceView& device) override { work.issue(device); }

    const BoxWork& work;
  };

  // Each access is an operand, as long as the row.
  struct RowCut final : runtime::Cut {
    explicit RowCut(const BoxWork& work) : work(work) {}

    Range bytes_of(Range slabs) const { return {slabs.begin * work.unit_, slabs.end * work.unit_}; }
    std::uint64_t slabs() const override { return work.size_[0] / work.unit_; }
    runtime::Operands operands() const override {
      runtime::Operands operands;
      for (const runtime::Access& access : work.accesses()) operands.push_back({access.slice(), access.writes()});
      return operands;
    }
    std::vector<runtime::OperandAccess> accesses(Range slabs) const override {
      std::vector<runtime::OperandAccess> found;
      for (const runtime::Access& access : work.accesses())
        found.push_back({static_cast<std::uint32_t>(found.size()), bytes_of(slabs), access.mode});
      return found;
    }
    std::string key() const override {
      return fmt::format("row {} {} {};", work.accesses().size(), work.size_[0], work.unit_);
    }
    runtime::WorkPtr piece(Range slabs) const override {
      return work.part(bytes_of(slabs).begin, bytes_of(slabs).size());
    }
    void run(runtime::CpuRun& /*whole*/, Range slabs, runtime::Core /*core*/) const override {
      work.write(bytes_of(slabs));
    }

    const BoxWork& work;
  };

  const std::size_t unit_;
};

class Copy final : public BoxWork {
 public:
  Copy(const Box& from, const Box& to, BoxSize size)
      : BoxWork(to, size, is_dense(from, size) && is_dense(to, size), 1), from_(from) {
    add_access(bounds(from, size), Mode::read);
    const runtime::Handle* source = from.start.handle();
    const runtime::Handle* target = to.start.handle();
    // A program that lends a buffer its own memory may look there for what it has written.
    const bool may_be_direct = source && target ? traits.affinity == Affinity::host
                               : target         ? target->owns_host()
                                                : source != nullptr;
    if (!may_be_direct ||
        std::max(source ? bounds(from, size).bytes : 0, target ? bounds(to, size).bytes : 0) < min_direct_span)
      return;
    traits.affinity = Affinity::data;
    traits.direct_bytes = volume(size);
  }

  std::string_view name() const override {
    return !from_.start.handle() ? "write" : to_.start.handle() ? "copy" : "read";
  }

 private:
  void write(Range range) const override {
    for_each_run(range, [&](BoxSize at, std::size_t bytes) {
      const std::byte* from = from_.start.host() + offset_of(from_, at);
      std::byte* to = to_.start.host() + offset_of(to_, at);
      if (from != to) std::memcpy(to, from, bytes);
    });
  }

  void issue(const DeviceView& device) const override {
    if (device.boxes) {
      const auto place = [&](const Box& box) {
        runtime::BoxPlace made{box.start.host(), box.row_pitch, box.slice_pitch};
        if (box.start.handle()) made.start = device.address(box.start);
        return made;
      };
      if (!from_.start.handle() || !to_.start.handle() || from_.start.host() != to_.start.host())
        device.boxes->copy(place(from_), place(to_), size_);
      return;
    }
    const runtime::DeviceAddress from = device.address(from_.start);
    const runtime::DeviceAddress to = device.address(to_.start);
    if (from != to) device.stream.copy(from, to, size_[0]);
  }

  Ref<Work> part(std::size_t offset, std::size_t bytes) const override {
    return copy(from_.start + offset, to_.start + offset, bytes);
  }

  const Box from_;
};

class Fill final : public BoxWork {
 public:
  Fill(const Box& to, BoxSize size, std::span<const std::byte> pattern)
      : BoxWork(to, size, is_dense(to, size), pattern.size()) {
    const bool is_uniform = std::ranges::count(pattern, pattern[0]) == std::ssize(pattern);
    pattern_.assign(pattern.begin(), is_uniform ? pattern.begin() + 1 : pattern.end());
  }

  std::string_view name() const override { return "fill"; }

 private:
  std::span<const std::byte> pattern() const { return {pattern_.data(), pattern_.size()}; }

  void write(Range range) const override {
    if (pattern_.size() == 1) {
      return for_each_run(range, [&](BoxSize at, std::size_t bytes) {
        std::memset(to_.start.host() + offset_of(to_, at), std::to_integer<int>(pattern_[0]), bytes);
      });
    }
    std::array<std::byte, 8192> repeats;
    const std::size_t length = std::min(size_[0], repeats.size() / pattern_.size() * pattern_.size());
    std::ranges::copy(pattern_, repeats.begin());
    for (std::size_t done = pattern_.size(); done < length; done *= 2)
      std::memcpy(repeats.data() + done, repeats.data(), std::min(done, length - done));
    for_each_run(range, [&](BoxSize at, std::size_t bytes) {
      std::byte* to = to_.start.host() + offset_of(to_, at);
      for (std::size_t done = 0; done < bytes; done += length)
        std::memcpy(to + done, repeats.data(), std::min(length, bytes - done));
    });
  }

  void issue(const DeviceView& device) const override {
    device.stream.fill(device.address(to_.start), size_[0], pattern());
  }
  Ref<Work> part(std::size_t offset, std::size_t bytes) const override {
    return fill({to_.start + offset, bytes}, pattern());
  }

  SmallVector<std::byte, max_pattern_bytes> pattern_;
};

class HostFunction final : public Work {
 public:
  explicit HostFunction(std::function<void()> function) : function_(std::move(function)) {
    traits = {.is_fence = true, .may_block = true};
  }

  std::string_view name() const override { return "host function"; }
  std::unique_ptr<runtime::CpuRun> on_cpu() const override { return std::make_unique<Call>(function_); }

 private:
  struct Call final : runtime::CpuRun {
    explicit Call(const std::function<void()>& function) : function(function) {}

    runtime::CpuPlan plan() override { return {.parts = 1}; }
    void run(Range /*parts*/, runtime::Core /*core*/) override { function(); }

    const std::function<void()>& function;
  };

  const std::function<void()> function_;
};

// Pinned to some nodes, and does nothing there.
class Migration final : public Work {
 public:
  explicit Migration(const runtime::NodeSet& nodes) : nodes_(nodes) {
    traits.affinity = nodes.any() ? Affinity::compute : Affinity::host;
  }

  std::string_view name() const override { return "migrate"; }
  bool suits(runtime::NodeId node) const override { return nodes_[node.index()]; }

 private:
  const runtime::NodeSet nodes_;
};

// Of a handle that has pointers.
class WriteMap final : public Work {
 public:
  std::unique_ptr<runtime::CpuRun> on_cpu() const override { return std::make_unique<Begin>(*accesses()[0].handle); }

 private:
  struct Begin final : runtime::CpuRun {
    explicit Begin(runtime::Handle& handle) : handle(handle) {}

    runtime::CpuPlan plan() override { return {.expected = Duration{}}; }
    void run(Range /*parts*/, runtime::Core /*core*/) override {}
    void finish() override { handle.begin_write_mapping(); }

    runtime::Handle& handle;
  };
};

// Ends the hold that a map began, once the unmap has run or failed.
class HostHold final : public RefCounted {
 public:
  HostHold(runtime::Handle& handle, Mode mode) : handle_(&handle), mode_(mode) {}
  ~HostHold() override {
    if (mode_ != Mode::read) handle_->end_write_mapping();
    handle_->let_go_of_host();
  }

 private:
  Ref<runtime::Handle> handle_;
  Mode mode_;
};

Ref<Work> with_accesses(Ref<Work> work, std::span<const Slice> slices, Mode mode) {
  for (const Slice& slice : slices) work->add_access(slice, mode);
  return work;
}

}  // namespace

Ref<Work> copy(Location from, Location to, std::size_t bytes) { return copy({from, 0, 0}, {to, 0, 0}, {bytes, 1, 1}); }

Ref<Work> copy(const Box& from, const Box& to, BoxSize size) { return make_ref<Copy>(from, to, size); }

Ref<Work> fill(Slice to, std::span<const std::byte> pattern) {
  return fill({to.start, 0, 0}, {to.bytes, 1, 1}, pattern);
}

Ref<Work> fill(const Box& to, BoxSize size, std::span<const std::byte> pattern) {
  return make_ref<Fill>(to, size, pattern);
}

Ref<Work> map(Slice slice, Mode mode) {
  runtime::Handle* handle = slice.start.handle();
  if (handle) handle->hold_host();
  const bool keeps_home = handle && handle->has_pointers() && mode != Mode::read;
  return with_accesses(keeps_home ? Ref<Work>(make_ref<WriteMap>()) : make_ref<Work>(), {&slice, 1}, mode);
}

// What the program has written replaces any copy that a kernel took while the slice was mapped.
Ref<Work> unmap(Slice slice, Mode mode) {
  const Slice written{slice.start, mode == Mode::read ? 0 : slice.bytes};
  Ref<Work> work = with_accesses(make_ref<Work>(), {&written, 1}, mode == Mode::read ? mode : Mode::overwrite);
  if (slice.start.handle()) work->keep_alive(make_ref<HostHold>(*slice.start.handle(), mode));
  return work;
}

Ref<Work> migrate(std::span<const Slice> slices, const runtime::NodeSet& accelerators, bool keep_contents) {
  return with_accesses(make_ref<Migration>(accelerators), slices, keep_contents ? Mode::read : Mode::overwrite);
}

Ref<Work> host_function(std::function<void()> function, std::span<const Slice> slices) {
  return with_accesses(make_ref<HostFunction>(std::move(function)), slices, Mode::update);
}

}  // namespace heddle::commands
