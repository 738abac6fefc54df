#include "runtime/handle.h"

#include <algorithm>

#include "runtime/data/coherence.h"
#include "runtime/trace/tracer.h"

namespace heddle::runtime {

Handle::Handle(HostBlock block, std::span<std::byte> memory, Origin origin)
    : block_(std::move(block)), memory_(memory), origin_(origin) {}

Handle::~Handle() {
  // First, since the hook may free the host's copy, which a transfer may be using.
  if (replicas_) replicas_->coherence.forget(*replicas_);
  if (const auto first = reinterpret_cast<std::uintptr_t>(host()); tracer && owns_host())
    tracer->forget({first, first + size()});
  if (release_hook_) release_hook_();
}

Ref<Handle> Handle::allocate(std::size_t bytes) {
  HostBlock block(bytes);
  const std::span memory(block.data(), bytes);
  return Ref<Handle>::adopt(new Handle(std::move(block), memory, Origin::undefined));
}

Ref<Handle> Handle::allocate_copy(std::span<const std::byte> contents) {
  Ref<Handle> handle = allocate(contents.size());
  std::ranges::copy(contents, handle->host());
  handle->origin_ = Origin::defined;
  return handle;
}

Ref<Handle> Handle::wrap(std::span<std::byte> memory) {
  return Ref<Handle>::adopt(new Handle({}, memory, Origin::defined));
}

Ref<Handle> Handle::wrap_shared(std::span<std::byte> memory) {
  return Ref<Handle>::adopt(new Handle({}, memory, Origin::shared));
}

}  // namespace heddle::runtime
