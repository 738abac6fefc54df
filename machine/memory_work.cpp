#include "machine/memory_work.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "machine/hardware.h"
#include "machine/tiled_work.h"
#include "runtime/host_hold.h"
#include "runtime/stream.h"
#include "support/arithmetic.h"

namespace heddle::machine {
namespace {

using compiler::Touch;
using runtime::Mode;
using runtime::Stream;
using runtime::Work;

constexpr std::size_t max_pattern_bytes = 128;

std::size_t volume(BoxSize size) { return size[0] * size[1] * size[2]; }

bool is_dense(const Box& box, BoxSize size) {
  return (size[1] == 1 || box.row_pitch == size[0]) && (size[2] == 1 || box.slice_pitch == size[0] * size[1]);
}

std::size_t offset_of(const Box& box, BoxSize at) { return at[0] + at[1] * box.row_pitch + at[2] * box.slice_pitch; }

Slice bounds(const Box& box, BoxSize size) {
  return {box.start, volume(size) == 0 ? 0 : offset_of(box, {size[0], size[1] - 1, size[2] - 1})};
}

// Writes each byte of a box. The CPU shares it out by bytes, whatever its shape; a box with no gaps is one row.
class BoxWork : public TiledWork {
 public:
  std::optional<Duration> expected_on(runtime::NodeId /*node*/) const override {
    // Roughly one core's rate through memory, and its cost to start a row.
    constexpr std::size_t bytes_per_nanosecond = 10;
    constexpr std::size_t nanoseconds_per_row = 5;
    return Duration(volume(size_) / bytes_per_nanosecond + size_[1] * size_[2] * nanoseconds_per_row);
  }

  // Only one row runs in tiles, and each access is then as long as that.
  Operands operands() const override {
    Operands operands;
    for (const runtime::Access& access : accesses())
      operands.push_back({operands.size(),
                          {Location(reinterpret_cast<const void*>(access.addresses.begin)), size_[0]},
                          access.writes()});
    return operands;
  }
  std::uint64_t cut_for_tiles() override { return divide_up(size_[0], slab_bytes_); }
  std::string tiling_key() const override {
    return fmt::format("row {} {} {};", accesses().size(), size_[0], slab_bytes_);
  }
  std::vector<Touch> touches(Range slabs) const override {
    std::vector<Touch> touches;
    for (std::uint32_t index = 0; index < accesses().size(); ++index)
      touches.push_back({index, accesses()[index].writes() ? Touch::Kind::write : Touch::Kind::read,
                         slabs.begin * slab_bytes_, slabs.end * slab_bytes_});
    return touches;
  }
  void run_slabs(Range slabs, std::byte* /*scratch*/) override {
    write({slabs.begin * slab_bytes_, slabs.end * slab_bytes_});
  }

 protected:
  // Pieces start at multiples of `unit` bytes in a row.
  BoxWork(const Box& to, BoxSize size, bool is_one_row, std::size_t unit)
      : to_(to),
        size_(is_one_row ? BoxSize{volume(size), 1, 1} : size),
        part_bytes_(round_up(16 << 10, unit)),
        slab_bytes_(unit) {
    add_access(bounds(to, size), is_dense(to, size) ? Mode::overwrite : Mode::update);
    if (is_one_row && volume(size) != 0) affinity = Affinity::data;
  }

  // Once it has all its accesses.
  void offer_for_tiles() { runs_in_tiles = affinity == Affinity::data && may_gain(); }

  // The bytes are counted along the rows, and may go past the last.
  virtual void write(Range bytes) = 0;

  // Calls visit(position, bytes) for each piece of a row among such bytes.
  template <class Visit>
  void for_each_piece(Range range, Visit visit) const {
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

  Box to_;
  BoxSize size_;

 private:
  runtime::CpuPlan plan_alone() override {
    return {divide_up(volume(size_), part_bytes_), 0, expected_on(runtime::host_node)};
  }
  void run_alone(std::uint64_t first, std::uint64_t end, std::byte* /*scratch*/) override {
    write({first * part_bytes_, end * part_bytes_});
  }

  std::size_t part_bytes_;
  std::size_t slab_bytes_;
};

class CopyWork final : public BoxWork {
 public:
  std::string_view name() const override {
    return !from_.start.handle() ? "write" : accesses().front().handle ? "copy" : "read";
  }

  CopyWork(const Box& from, const Box& to, BoxSize size)
      : BoxWork(to, size, is_dense(from, size) && is_dense(to, size), 1), from_(from) {
    add_access(bounds(from, size), Mode::read);
    offer_for_tiles();
  }

  WorkPtr again() const override { return std::make_unique<CopyWork>(from_, to_, size_); }

  void write(Range range) override {
    for_each_piece(range, [&](BoxSize at, std::size_t bytes) {
      const std::byte* from = from_.start.host() + offset_of(from_, at);
      std::byte* to = to_.start.host() + offset_of(to_, at);
      if (from != to) std::memcpy(to, from, bytes);
    });
  }

  void issue(const Stream& stream) override {
    const runtime::DeviceAddress from = stream.address(from_.start);
    const runtime::DeviceAddress to = stream.address(to_.start);
    if (from != to) stream.device().copy(from, to, size_[0]);
  }

 private:
  Box from_;
};

class FillWork final : public BoxWork {
 public:
  std::string_view name() const override { return "fill"; }

  FillWork(const Box& to, BoxSize size, std::span<const std::byte> pattern)
      : BoxWork(to, size, is_dense(to, size), pattern.size()) {
    const bool is_uniform = std::ranges::count(pattern, pattern[0]) == std::ssize(pattern);
    pattern_.assign(pattern.begin(), is_uniform ? pattern.begin() + 1 : pattern.end());
    offer_for_tiles();
  }

  WorkPtr again() const override {
    return std::make_unique<FillWork>(to_, size_, std::span(pattern_.data(), pattern_.size()));
  }

  void write(Range range) override {
    if (pattern_.size() == 1) {
      return for_each_piece(range, [&](BoxSize at, std::size_t bytes) {
        std::memset(to_.start.host() + offset_of(to_, at), std::to_integer<int>(pattern_[0]), bytes);
      });
    }
    std::array<std::byte, 8192> tile;
    const std::size_t tile_bytes = std::min(size_[0], tile.size() / pattern_.size() * pattern_.size());
    std::ranges::copy(pattern_, tile.begin());
    for (std::size_t done = pattern_.size(); done < tile_bytes; done *= 2)
      std::memcpy(tile.data() + done, tile.data(), std::min(done, tile_bytes - done));
    for_each_piece(range, [&](BoxSize at, std::size_t bytes) {
      std::byte* to = to_.start.host() + offset_of(to_, at);
      for (std::size_t done = 0; done < bytes; done += tile_bytes)
        std::memcpy(to + done, tile.data(), std::min(tile_bytes, bytes - done));
    });
  }

  void issue(const Stream& stream) override {
    stream.device().fill(stream.address(to_.start), size_[0], {pattern_.data(), pattern_.size()});
  }

 private:
  SmallVector<std::byte, max_pattern_bytes> pattern_;
};

class FunctionWork final : public Work {
 public:
  std::string_view name() const override { return "host function"; }

  explicit FunctionWork(std::function<void()> function) : function_(std::move(function)) {
    is_fence = true;
    may_block = true;
  }

  runtime::CpuPlan plan_for_cpu() override { return {.parts = 1}; }
  void run_parts(std::uint64_t /*first*/, std::uint64_t /*end*/, std::byte* /*scratch*/) override { function_(); }

 private:
  std::function<void()> function_;
};

// Does nothing, and says that this is slow on the CPU: so its data goes to a GPU, if its sequence has one.
class MigrationWork final : public Work {
 public:
  std::string_view name() const override { return "migrate"; }

  MigrationWork() { affinity = Affinity::compute; }

  std::optional<Duration> expected_on(runtime::NodeId node) const override {
    return node == runtime::host_node && !hardware().gpus.empty() ? std::chrono::hours(1) : Duration{};
  }
  // Which of the other hosts will need which bytes is not known yet.
  runtime::NodeSet ruled_out() const override {
    return ~(runtime::NodeSet().set() << hardware().remote_nodes.size()) << hardware().local_nodes();
  }
};

WorkPtr with_accesses(WorkPtr work, std::span<const Slice> slices, Mode mode) {
  for (const Slice& slice : slices) work->add_access(slice, mode);
  return work;
}

}  // namespace

WorkPtr copy(Location from, Location to, std::size_t bytes) { return copy({from, 0, 0}, {to, 0, 0}, {bytes, 1, 1}); }

WorkPtr copy(const Box& from, const Box& to, BoxSize size) { return std::make_unique<CopyWork>(from, to, size); }

WorkPtr fill(Slice to, std::span<const std::byte> pattern) { return fill({to.start, 0, 0}, {to.bytes, 1, 1}, pattern); }

WorkPtr fill(const Box& to, BoxSize size, std::span<const std::byte> pattern) {
  return std::make_unique<FillWork>(to, size, pattern);
}

WorkPtr map(Slice slice, Mode mode) {
  if (slice.start.handle()) slice.start.handle()->hold_host();
  return with_accesses(std::make_unique<Work>(), {&slice, 1}, mode);
}

// What the program has written replaces any copy that a kernel took while the slice was mapped.
WorkPtr unmap(Slice slice, Mode mode) {
  const Slice written{slice.start, mode == Mode::read ? 0 : slice.bytes};
  WorkPtr work = with_accesses(std::make_unique<Work>(), {&written, 1}, mode == Mode::read ? mode : Mode::overwrite);
  if (slice.start.handle()) work->keep_alive(make_ref<runtime::HostHold>(*slice.start.handle()));
  return work;
}

WorkPtr migrate(std::span<const Slice> slices, Destination destination, bool keep_contents) {
  WorkPtr work = destination == Destination::workers ? std::make_unique<MigrationWork>() : std::make_unique<Work>();
  return with_accesses(std::move(work), slices, keep_contents ? Mode::read : Mode::overwrite);
}

WorkPtr host_function(std::function<void()> function, std::span<const Slice> slices) {
  return with_accesses(std::make_unique<FunctionWork>(std::move(function)), slices, Mode::update);
}

}  // namespace heddle::machine
