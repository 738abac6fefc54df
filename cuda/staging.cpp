#include "cuda/staging.h"

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "cuda/pinning.h"
#include "support/attempt.h"

namespace heddle::cuda {
namespace {

using runtime::BoxPlace;
using runtime::BoxSize;

constexpr std::size_t chunk_bytes = std::size_t{8} << 20;
// The link idles while the first chunk is packed, so chunks start small and double.
constexpr std::size_t first_chunk_bytes = std::size_t{512} << 10;

// One core copies about 10 GB/s, and PCIe 5 carries five times that.
constexpr std::size_t max_staging_helpers = 5;
constexpr std::size_t min_helpers_share = std::size_t{512} << 10;  // Ten times as long as waking a thread.

BoxCopy::End on_host(const std::byte* start, std::size_t pitch) {
  return {.memory_type = CU_MEMORYTYPE_HOST, .host = start, .row_pitch = pitch};
}

BoxCopy::End on_device(CUdeviceptr start, std::size_t pitch) {
  return {.memory_type = CU_MEMORYTYPE_DEVICE, .device = start, .row_pitch = pitch};
}

CUdeviceptr device_start(const BoxPlace& place) {
  return static_cast<CUdeviceptr>(std::get<runtime::DeviceAddress>(place.start));
}

}  // namespace

Staging::Staging(Context& context) : context_(context), stream_(context.make_stream()), ended_(context.make_event()) {
  void* pinned = nullptr;
  context.call(&Driver::allocate_pinned, &pinned, slots_.size() * chunk_bytes, 0U);
  for (std::size_t index = 0; index < slots_.size(); ++index)
    slots_[index] = {static_cast<std::byte*>(pinned) + index * chunk_bytes, context.make_event()};
}

void Staging::upload(const std::byte* from, CUdeviceptr to, Ranges ranges) {
  move(Direction::upload, const_cast<std::byte*>(from), to, ranges);
}

void Staging::download(CUdeviceptr from, std::byte* to, Ranges ranges) { move(Direction::download, to, from, ranges); }

void Staging::fetch(Context& other, CUdeviceptr from, CUdeviceptr to, Ranges ranges) {
  context_.require_intact();
  other.require_intact();
  run_to_end([&] {
    for (const Range range : ranges)
      context_.call(&Driver::copy_from_peer, to + range.begin, context_.handle(), from + range.begin, other.handle(),
                    range.size(), stream_);
  });
}

void Staging::copy(const BoxPlace& from, const BoxPlace& to, BoxSize size) {
  const auto is_host = [](const BoxPlace& place) { return std::holds_alternative<std::byte*>(place.start); };
  // Slices of one row each are rows.
  const bool are_slices_rows = size[1] == 1;
  if (are_slices_rows) std::swap(size[1], size[2]);
  const auto pitch = [&](const BoxPlace& place) {
    return size[1] == 1 ? size[0] : are_slices_rows ? place.slice_pitch : place.row_pitch;
  };
  if (!is_host(from) && !is_host(to)) {
    context_.require_intact();
    return run_to_end([&] {
      for (std::size_t slice = 0; slice < size[2]; ++slice) {
        const BoxCopy box{on_device(device_start(from) + slice * from.slice_pitch, pitch(from)),
                          on_device(device_start(to) + slice * to.slice_pitch, pitch(to)),
                          {size[0], size[1], 1}};
        context_.call(&Driver::copy_box, &box, stream_);
      }
    });
  }
  const BoxPlace& host = is_host(from) ? from : to;
  const BoxPlace& device = is_host(from) ? to : from;
  std::vector<Rows> all;
  all.reserve(size[2]);
  for (std::size_t slice = 0; slice < size[2]; ++slice)
    all.push_back({std::get<std::byte*>(host.start) + slice * host.slice_pitch,
                   device_start(device) + slice * device.slice_pitch, size[0], size[1], pitch(host), pitch(device)});
  move(is_host(from) ? Direction::upload : Direction::download, all);
}

void Staging::move(Direction direction, std::byte* host, CUdeviceptr device, Ranges ranges) {
  std::vector<Rows> all;
  for (const Range range : ranges)
    if (!range.empty()) all.push_back({host + range.begin, device + range.begin, range.size()});
  move(direction, all);
}

std::vector<Staging::Chunk> Staging::into_chunks(std::span<const Rows> all) {
  std::vector<Chunk> chunks;
  std::size_t capacity = first_chunk_bytes / 2;
  std::size_t space = 0;
  const auto begin_chunk = [&] {
    chunks.emplace_back();
    space = capacity = std::min(2 * capacity, chunk_bytes);
  };
  for (Rows rows : all) {
    while (rows.count != 0) {
      if (space < std::min(rows.bytes, first_chunk_bytes)) begin_chunk();
      Rows taken = rows;
      taken.count = std::clamp<std::size_t>(space / rows.bytes, 1, rows.count);
      // A long row is cut.
      for (; taken.bytes > space; begin_chunk()) {
        chunks.back().push_back({taken.host, taken.device, space});
        taken = {taken.host + space, taken.device + space, taken.bytes - space};
      }
      chunks.back().push_back(taken);
      space -= taken.bytes * taken.count;
      rows.count -= taken.count;
      rows.host += rows.count == 0 ? 0 : taken.count * rows.host_pitch;
      rows.device += taken.count * rows.device_pitch;
    }
  }
  return chunks;
}

void Staging::move(Direction direction, std::span<const Rows> all) {
  context_.require_intact();
  const auto is_pinned = [&](const Rows& rows) {
    return Pinnable::pin(context_, rows.host, (rows.count - 1) * rows.host_pitch + rows.bytes);
  };
  if (std::ranges::all_of(all, is_pinned)) {
    return run_to_end([&] {
      for (const Rows& rows : all) ask(direction, rows, rows.host, rows.host_pitch);
    });
  }

  const std::vector<Chunk> chunks = into_chunks(all);
  const auto ask_for = [&](std::size_t turn) {
    std::byte* pinned = slot(turn).memory;
    for (const Rows& rows : chunks[turn])
      ask(direction, rows, std::exchange(pinned, pinned + rows.bytes * rows.count), rows.bytes);
    if (direction == Direction::download || turn + slots_.size() < chunks.size())
      context_.call(&Driver::record_event, slot(turn).copied, stream_);
  };
  if (direction == Direction::upload) {
    return run_to_end([&] {
      for (std::size_t turn = 0; turn < chunks.size(); ++turn) {
        if (turn >= slots_.size()) context_.await(slot(turn).copied, stream_);
        pack(direction, chunks[turn], slot(turn).memory);
        ask_for(turn);
      }
    });
  }
  leave_none_in_flight([&] {
    for (std::size_t asked = 0, received = 0; received < chunks.size(); ++received) {
      for (; asked < std::min(chunks.size(), received + slots_.size()); ++asked) ask_for(asked);
      context_.await(slot(received).copied, stream_);
      pack(direction, chunks[received], slot(received).memory);
    }
  });
}

void Staging::ask(Direction direction, const Rows& rows, std::byte* pinned, std::size_t pinned_pitch) {
  const bool is_upload = direction == Direction::upload;
  if (rows.count > 1) {
    const BoxCopy::End host = on_host(pinned, pinned_pitch);
    const BoxCopy::End device = on_device(rows.device, rows.device_pitch);
    const BoxCopy box{is_upload ? host : device, is_upload ? device : host, {rows.bytes, rows.count, 1}};
    context_.call(&Driver::copy_box, &box, stream_);
  } else if (is_upload) {
    context_.call(&Driver::copy_to_device, rows.device, pinned, rows.bytes, stream_);
  } else {
    context_.call(&Driver::copy_to_host, pinned, rows.device, rows.bytes, stream_);
  }
}

// Or unpacks.
void Staging::pack(Direction direction, const Chunk& chunk, std::byte* pinned) {
  for (const Rows& rows : chunk)
    for (std::size_t row = 0; row < rows.count; ++row, pinned += rows.bytes)
      if (std::byte* host = rows.host + row * rows.host_pitch; direction == Direction::upload)
        copy_bytes(host, pinned, rows.bytes);
      else
        copy_bytes(pinned, host, rows.bytes);
}

void Staging::copy_bytes(const std::byte* from, std::byte* to, std::size_t bytes) {
  if (bytes >= 2 * min_helpers_share && !helpers_) {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const std::size_t count = std::min(static_cast<std::size_t>(CPU_COUNT(&allowed)) / 2, max_staging_helpers);
    std::deque<SerialThread>& made = helpers_.emplace();
    attempt([&] {
      while (made.size() < count) made.emplace_back("heddle-staging");
    });
  }
  const std::size_t helpers =
      bytes < 2 * min_helpers_share ? 0 : std::min(helpers_->size(), bytes / min_helpers_share - 1);
  const std::size_t share = bytes / (helpers + 1);
  std::size_t posted = 0;
  attempt([&] {
    for (; posted < helpers; ++posted)
      (*helpers_)[posted].post([=] { std::memcpy(to + posted * share, from + posted * share, share); });
  });
  std::memcpy(to + posted * share, from + posted * share, bytes - posted * share);
  for (std::size_t helper = 0; helper < posted; ++helper) (*helpers_)[helper].drain();
}

void Staging::run_to_end(const std::function<void()>& copies) {
  leave_none_in_flight([&] {
    copies();
    context_.call(&Driver::record_event, ended_, stream_);
    context_.await(ended_, stream_);
  });
}

// Even if a call fails.
void Staging::leave_none_in_flight(const std::function<void()>& copies) {
  try {
    copies();
  } catch (const DriverError&) {
    context_.synchronize(stream_);
    throw;
  }
}

}  // namespace heddle::cuda
