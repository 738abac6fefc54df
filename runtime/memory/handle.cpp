#include "runtime/memory/handle.h"

#include <algorithm>

#include "runtime/memory/replicas.h"

namespace heddle::runtime {
namespace {

std::atomic<std::uint64_t> handles_made = 0;

}  // namespace

Handle::Handle(HostBlock block, std::span<std::byte> memory, Contents contents)
    : block_(std::move(block)), memory_(memory), contents_(contents), serial_(++handles_made) {}

Handle::~Handle() {
  // First, since the hook may free the host's copy, which a transfer may be using.
  if (replicas) replicas->on_release(*replicas);
  if (release_hook_) release_hook_();
}

Ref<Handle> Handle::allocate(std::size_t bytes, Contents contents) {
  HostBlock block(bytes);
  const std::span memory(block.data(), bytes);
  return Ref<Handle>::adopt(new Handle(std::move(block), memory, contents));
}

Ref<Handle> Handle::allocate_copy(std::span<const std::byte> contents) {
  Ref<Handle> handle = allocate(contents.size(), Contents::defined);
  std::ranges::copy(contents, handle->host());
  return handle;
}

Ref<Handle> Handle::wrap(std::span<std::byte> memory) {
  return Ref<Handle>::adopt(new Handle({}, memory, Contents::defined));
}

void Handle::end_write_mapping() {
  for (std::int32_t count = write_mappings_; count > 0 && !write_mappings_.compare_exchange_weak(count, count - 1);) {
  }
}

void Handle::expose(Exposure exposure) {
  for (Exposure before = exposure_; before < exposure;)
    if (exposure_.compare_exchange_weak(before, exposure) && before == Exposure::none) hold_host();
}

}  // namespace heddle::runtime
