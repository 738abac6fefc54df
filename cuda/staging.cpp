#include "cuda/staging.h"

#include <algorithm>
#include <cstring>

#include "support/arithmetic.h"

namespace heddle::cuda {

Staging::Staging(Context& context) : context_(context), stream_(context.make_stream()) {
  void* pinned = nullptr;
  context.call(&Driver::allocate_pinned, &pinned, slot_count * chunk_bytes, 0U);
  for (std::size_t index = 0; index < slot_count; ++index)
    slots_[index] = {static_cast<std::byte*>(pinned) + index * chunk_bytes, context.make_event()};
}

void Staging::upload(std::span<const std::byte> from, CUdeviceptr to, CUstream consumer) {
  try {
    upload_chunks(from, to, consumer);
  } catch (const DriverError&) {
    context_.synchronize(stream_);  // Leaves no copy in flight that nothing waits for.
    throw;
  }
}

void Staging::upload_chunks(std::span<const std::byte> from, CUdeviceptr to, CUstream consumer) {
  for (std::size_t done = 0; done < from.size(); done += chunk_bytes) {
    const std::size_t bytes = std::min(chunk_bytes, from.size() - done);
    const auto [memory, copied] = slot(uploads_++);
    context_.await(copied, stream_);  // An event that was never recorded counts as reached.
    std::memcpy(memory, from.data() + done, bytes);
    context_.call(&Driver::copy_to_device, to + done, memory, bytes, stream_);
    context_.call(&Driver::record_event, copied, stream_);
    if (done + bytes == from.size()) context_.call(&Driver::stream_wait, consumer, copied, 0U);
  }
}

void Staging::download(CUdeviceptr from, std::span<std::byte> to) {
  const std::size_t chunks = divide_up(to.size(), chunk_bytes);
  const auto size_of = [&](std::size_t chunk) { return std::min(chunk_bytes, to.size() - chunk * chunk_bytes); };
  for (std::size_t asked = 0, received = 0; received < chunks; ++received) {
    for (; asked < std::min(chunks, received + slot_count); ++asked) {
      context_.call(&Driver::copy_to_host, slot(asked).memory, from + asked * chunk_bytes, size_of(asked), stream_);
      context_.call(&Driver::record_event, slot(asked).copied, stream_);
    }
    context_.await(slot(received).copied, stream_);
    std::memcpy(to.data() + received * chunk_bytes, slot(received).memory, size_of(received));
  }
}

}  // namespace heddle::cuda
