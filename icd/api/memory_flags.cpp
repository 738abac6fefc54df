#include "icd/api/memory_flags.h"

#include <bit>

#include "icd/api/answer.h"

namespace heddle::icd {
namespace {

constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags host_access = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags storage = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
// CL_MEM_USE_PERSISTENT_MEM_AMD, which only says where a buffer had best lie.
constexpr cl_mem_flags placement_hint = 1 << 6;

// Only extensions define any.
std::vector<cl_mem_properties> checked_properties(const cl_mem_properties* properties) {
  return read_properties(properties, CL_INVALID_PROPERTY, [](auto, auto) { return false; });
}

}  // namespace

void check_memory_flags(cl_mem_flags flags) {
  require((flags & ~(kernel_access | host_access | storage | placement_hint)) == 0, CL_INVALID_VALUE,
          "memory flags {:#x} have unknown bits", flags);
  const bool uses_host_alone = (flags & CL_MEM_USE_HOST_PTR) == 0 || (flags & storage) == CL_MEM_USE_HOST_PTR;
  require(std::popcount(flags & kernel_access) <= 1 && std::popcount(flags & host_access) <= 1 && uses_host_alone,
          CL_INVALID_VALUE, "memory flags {:#x} exclude each other", flags);
}

MemorySetup checked_setup(const cl_mem_properties* properties, cl_mem_flags flags, void* host_pointer) {
  check_memory_flags(flags);
  require(((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0) == (host_pointer != nullptr),
          CL_INVALID_HOST_PTR, "host_ptr goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with them");
  return {flags, host_pointer, checked_properties(properties)};
}

MemorySetup inherited_setup(const Memory& parent, const cl_mem_properties* properties, cl_mem_flags flags) {
  check_memory_flags(flags);
  require((flags & storage) == 0, CL_INVALID_VALUE, "an object made from another takes no CL_MEM_*_HOST_PTR flag");
  for (const cl_mem_flags group : {kernel_access, host_access}) {
    const cl_mem_flags own = flags & group;
    const cl_mem_flags inherited = parent.flags() & group;
    const bool narrows = own == 0 || own == inherited || own == CL_MEM_HOST_NO_ACCESS || inherited == 0 ||
                         inherited == CL_MEM_READ_WRITE;
    require(narrows, CL_INVALID_VALUE, "flags {:#x} allow what the parent's flags {:#x} forbid", flags, parent.flags());
    if (own == 0) flags |= inherited;
  }
  return {flags | (parent.flags() & storage), nullptr, checked_properties(properties)};
}

}  // namespace heddle::icd
