#include "cuda/staging.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace heddle::cuda {
namespace {

// The ranges, cut and grouped so that each group fills one buffer.
std::vector<std::vector<Range>> into_chunks(Staging::Ranges ranges, std::size_t chunk_bytes) {
  std::vector<std::vector<Range>> chunks;
  std::size_t room = 0;
  for (Range range : ranges) {
    while (!range.empty()) {
      if (room == 0) {
        chunks.emplace_back();
        room = chunk_bytes;
      }
      const std::size_t bytes = std::min(room, range.size());
      chunks.back().push_back({range.begin, range.begin + bytes});
      range.begin += bytes;
      room -= bytes;
    }
  }
  return chunks;
}

}  // namespace

Staging::Staging(Context& context) : context_(context), stream_(context.make_stream()) {
  void* pinned = nullptr;
  context.call(&Driver::allocate_pinned, &pinned, slot_count * chunk_bytes, 0U);
  for (std::size_t index = 0; index < slot_count; ++index)
    slots_[index] = {static_cast<std::byte*>(pinned) + index * chunk_bytes, context.make_event()};
}

void Staging::leave_none_in_flight(const std::function<void()>& copy) {
  try {
    copy();
  } catch (const DriverError&) {
    context_.synchronize(stream_);
    throw;
  }
}

void Staging::upload(const std::byte* from, CUdeviceptr to, Ranges ranges) {
  const auto chunks = into_chunks(ranges, chunk_bytes);
  leave_none_in_flight([&] {
    for (std::size_t turn = 0; turn < chunks.size(); ++turn) {
      auto [memory, copied] = slot(turn);
      if (turn >= slot_count) context_.await(copied, stream_);
      for (const Range range : chunks[turn]) {
        std::memcpy(memory, from + range.begin, range.size());
        context_.call(&Driver::copy_to_device, to + range.begin, memory, range.size(), stream_);
        memory += range.size();
      }
      context_.call(&Driver::record_event, copied, stream_);
      if (turn + 1 == chunks.size()) context_.await(copied, stream_);
    }
  });
}

void Staging::download(CUdeviceptr from, std::byte* to, Ranges ranges) {
  const auto chunks = into_chunks(ranges, chunk_bytes);
  leave_none_in_flight([&] {
    for (std::size_t asked = 0, received = 0; received < chunks.size(); ++received) {
      for (; asked < std::min(chunks.size(), received + slot_count); ++asked) {
        auto [memory, copied] = slot(asked);
        for (const Range range : chunks[asked]) {
          context_.call(&Driver::copy_to_host, memory, from + range.begin, range.size(), stream_);
          memory += range.size();
        }
        context_.call(&Driver::record_event, copied, stream_);
      }
      auto [memory, copied] = slot(received);
      context_.await(copied, stream_);
      for (const Range range : chunks[received]) {
        std::memcpy(to + range.begin, memory, range.size());
        memory += range.size();
      }
    }
  });
}

void Staging::fetch(Context& other, CUdeviceptr from, CUdeviceptr to, Ranges ranges) {
  leave_none_in_flight([&] {
    for (const Range range : ranges)
      context_.call(&Driver::copy_from_peer, to + range.begin, context_.handle(), from + range.begin, other.handle(),
                    range.size(), stream_);
    context_.call(&Driver::record_event, slot(0).copied, stream_);
    context_.await(slot(0).copied, stream_);
  });
}

}  // namespace heddle::cuda
