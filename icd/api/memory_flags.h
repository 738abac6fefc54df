// The rules for the flags, properties and host pointer of a new buffer or image.
#pragma once

#include "icd/core/memory.h"

namespace heddle::icd {

// Refuses flags that are not known, or that exclude each other.
void check_memory_flags(cl_mem_flags flags);

// For an object with storage of its own.
MemorySetup checked_setup(const cl_mem_properties* properties, cl_mem_flags flags, void* host_pointer);

// For an object made from `parent`, whose flags it inherits and may narrow.
MemorySetup inherited_setup(const Memory& parent, const cl_mem_properties* properties, cl_mem_flags flags);

}  // namespace heddle::icd
