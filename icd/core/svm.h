// A context's shared virtual memory, unified shared memory included. Each allocation is a handle, which a pointer finds
// through the registry. It moves between nodes as a buffer does, unless the program may use it at any time.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "icd/core/allocation_pacer.h"
#include "icd/core/device.h"
#include "runtime/graph/task.h"
#include "runtime/graph/users.h"
#include "runtime/memory/address_registry.h"

namespace heddle::icd {

// What a program can ask about an allocation of unified shared memory. The defaults are the answers for other memory.
struct Usm {
  cl_unified_shared_memory_type_intel type = CL_MEM_TYPE_UNKNOWN_INTEL;
  Device* device = nullptr;  // One of the context's.
  cl_mem_alloc_flags_intel flags = 0;
  void* start = nullptr;
  std::size_t bytes = 0;
};

class Svm {
 public:
  using Found = runtime::AddressRegistry::Found;

  struct Mapping {
    runtime::Slice slice;
    runtime::Mode mode;
  };

  // `alignment` is a power of two, or zero. Throws std::bad_alloc.
  void* allocate(std::size_t bytes, std::size_t alignment, cl_svm_mem_flags flags);
  void* allocate(std::size_t bytes, std::size_t alignment, Usm usm, bool is_used_by_host);
  // False if `start` is not what allocate gave. Commands that use it keep its memory until they have run.
  bool free(const void* start);

  runtime::AddressRegistry& registry() { return registry_; }
  std::optional<Found> find(const void* pointer) const {
    return registry_.find(static_cast<const std::byte*>(pointer));
  }

  Usm usm_at(const void* pointer) const;
  // Notes the task as a user of the USM that it accesses. With no list, it may use any.
  void note_user(runtime::Task& task, std::optional<runtime::Accesses> accesses);
  // Waits for the tasks that have been noted as possible users of the allocation that the pointer is into.
  void await_users(const void* pointer);

  // These give nothing for memory that needs no map, and for a pointer that has none.
  std::optional<Mapping> add_mapping(const void* pointer, std::size_t bytes, runtime::Mode mode);
  std::optional<Mapping> take_mapping(const void* pointer);

  // For a command that follows pointers, and so may reach any allocation. All stay on the host from now on. Gives a
  // task to wait for, unless they are there already.
  Ref<runtime::Task> fix_addresses();
  // Waits until the host has the allocation's bytes, if the pointer is into one.
  void prepare_host_read(const void* pointer) const;

 private:
  using Users = runtime::Users<Ref<runtime::Task>, 1>;

  struct Unified {  // NOLINT(bugprone-exception-escape): a small vector's move allocates nothing.
    Usm usm;
    Users users;
  };

  static Ref<runtime::Task> bring_home(const std::vector<Found>& allocations);

  std::once_flag fixing_;
  Ref<runtime::Task> homecoming_;
  runtime::AddressRegistry registry_;
  AllocationPacer pacer_;
  mutable std::mutex mutex_;  // Guards the rest.
  std::multimap<const std::byte*, Mapping> mappings_;
  std::unordered_map<const runtime::Handle*, Unified> unified_;
  Users users_of_any_;
};

}  // namespace heddle::icd
