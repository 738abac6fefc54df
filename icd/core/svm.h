// A context's shared virtual memory. Each allocation is a handle, which a pointer finds through the registry. A
// coarse-grained one moves between nodes as a buffer does; a fine-grained one stays on the host.
#pragma once

#include <map>
#include <mutex>

#include "runtime/graph/task.h"
#include "runtime/memory/address_registry.h"

namespace heddle::icd {

class Svm {
 public:
  using Found = runtime::AddressRegistry::Found;

  struct Mapping {
    runtime::Slice slice;
    runtime::Mode mode;
  };

  // `alignment` is a power of two. Throws std::bad_alloc.
  void* allocate(std::size_t bytes, std::size_t alignment, bool is_fine_grained);
  // False if `start` is not what allocate gave. Commands that use it keep its memory until they have run.
  bool free(const void* start);

  runtime::AddressRegistry& registry() { return registry_; }
  std::optional<Found> find(const void* pointer) const {
    return registry_.find(static_cast<const std::byte*>(pointer));
  }

  // These give nothing for memory that needs no map, and for a pointer that has none.
  std::optional<Mapping> add_mapping(const void* pointer, std::size_t bytes, runtime::Mode mode);
  std::optional<Mapping> take_mapping(const void* pointer);

  // For a command that follows pointers, and so may reach any allocation. All stay on the host from now on. Gives a
  // task to wait for, unless they are there already.
  Ref<runtime::Task> fix_addresses();
  // Waits until the host has the allocation's bytes, if the pointer is into one.
  void prepare_host_read(const void* pointer) const;

 private:
  static Ref<runtime::Task> bring_home(const std::vector<Found>& allocations);

  std::once_flag fixing_;
  Ref<runtime::Task> homecoming_;
  runtime::AddressRegistry registry_;
  mutable std::mutex mutex_;  // Guards mappings_.
  std::multimap<const std::byte*, Mapping> mappings_;
};

}  // namespace heddle::icd
