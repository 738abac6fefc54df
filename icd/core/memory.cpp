#include "icd/core/memory.h"

#include "platform/platform.h"

#include <algorithm>

namespace heddle::icd {
namespace {

Ref<runtime::Handle> make_storage(const MemorySetup& setup, std::size_t bytes) try {
  const std::span host(static_cast<std::byte*>(setup.host_pointer), setup.host_pointer ? bytes : 0);
  if ((setup.flags & CL_MEM_COPY_HOST_PTR) != 0) return runtime::Handle::allocate_copy(host);
  if ((setup.flags & CL_MEM_USE_HOST_PTR) == 0) return runtime::Handle::allocate(bytes);
  return runtime::Handle::wrap(host);
} catch (const std::bad_alloc&) {
  refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot allocate {} bytes", bytes);
}

}  // namespace

Memory::Memory(Context& context, MemorySetup setup, std::size_t bytes)
    : ContextObject(context), flags_(setup.flags), bytes_{Location(nullptr), bytes} {
  const auto svm = (flags_ & CL_MEM_USE_HOST_PTR) != 0 ? context.svm().find(setup.host_pointer) : std::nullopt;
  properties_ = std::move(setup.properties);
  if (svm && bytes <= svm->bytes_left()) {
    sharing_ = svm->is_shared ? commands::Sharing::contents : commands::Sharing::address;
    storage_ = svm->handle;
    if (svm->is_shared) storage_->expose(runtime::Handle::Exposure::fixed_address);
    bytes_.start = svm->location();
    return;
  }
  if ((flags_ & CL_MEM_COPY_HOST_PTR) != 0) context.svm().prepare_host_read(setup.host_pointer);
  storage_ = make_storage(setup, bytes);
  bytes_.start = Location(*storage_, 0);
  // Commands keep only the storage alive, so it takes a share in the callbacks, and makes the context's follow them.
  storage_->on_release(
      [callbacks = destructor_callbacks_, owner = Ref(&context),
       pin = (flags_ & CL_MEM_ALLOC_HOST_PTR) != 0 ? platform::pin_for_gpus(*storage_) : nullptr]() mutable {
        pin.reset();
        callbacks.reset();
      });
  platform::let_other_hosts_keep(*storage_);
}

Memory::Memory(Memory& parent, MemorySetup setup, std::size_t offset, std::size_t bytes)
    : ContextObject(parent.context()),
      flags_(setup.flags),
      properties_(std::move(setup.properties)),
      parent_(&parent),
      offset_(offset),
      storage_(parent.storage_),
      bytes_(parent.slice(offset, bytes)),
      sharing_(parent.sharing_) {}

Memory::~Memory() {
  Memory& holder = root();
  const std::lock_guard lock(holder.mutex_);
  std::erase_if(holder.mappings_, [&](const OwnedMapping& mapping) { return mapping.owner == this; });
}

Slice Memory::slice(std::size_t offset, std::size_t bytes) const {
  require(offset <= size() && bytes <= size() - offset, CL_INVALID_VALUE,
          "{} bytes at offset {} do not lie within the object's {}", bytes, offset, size());
  return {bytes_.start + offset, bytes};
}

Region Memory::region(const BoxSize& origin, const BoxSize& size, Pitches pitches) const {
  return {slice(pitches.offset(origin), pitches.span(size)).start, pitches, size};
}

const Memory& Memory::for_host_read() const {
  require((flags_ & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0, CL_INVALID_OPERATION,
          "the object's flags forbid the host to read it");
  return *this;
}

const Memory& Memory::for_host_write() const {
  require((flags_ & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0, CL_INVALID_OPERATION,
          "the object's flags forbid the host to write it");
  return *this;
}

void Memory::add_mapping(const Mapping& mapping) {
  Memory& holder = root();
  const std::lock_guard lock(holder.mutex_);
  holder.mappings_.push_back({mapping, this});
}

Mapping Memory::take_mapping(const void* pointer) {
  Memory& holder = root();
  const std::lock_guard lock(holder.mutex_);
  // If the pointer is mapped several times, the mapping for writing goes last, so that no write is missed.
  auto taken = holder.mappings_.end();
  for (auto mapping = holder.mappings_.begin(); mapping != holder.mappings_.end(); ++mapping)
    if (mapping->owner == this && mapping->region.start.host() == pointer &&
        (taken == holder.mappings_.end() || mapping->mode == runtime::Mode::read))
      taken = mapping;
  require(taken != holder.mappings_.end(), CL_INVALID_VALUE, "{} is not a mapped pointer of this object", pointer);
  const Mapping mapping{taken->region, taken->mode};
  holder.mappings_.erase(taken);
  return mapping;
}

cl_uint Memory::map_count() {
  Memory& holder = root();
  const std::lock_guard lock(holder.mutex_);
  return static_cast<cl_uint>(std::ranges::count(holder.mappings_, this, &OwnedMapping::owner));
}

}  // namespace heddle::icd
