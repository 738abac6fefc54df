// How the API hands values to the program, and takes lists of properties from it.
#pragma once

#include <algorithm>
#include <cstring>
#include <iterator>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "icd/core/error.h"

namespace heddle::icd {

// The last three parameters of a clGet*Info call.
struct Answer {
  std::size_t capacity;
  void* value;
  std::size_t* size;

  // The type is the one in the specification's table, so it is always spelled out.
  template <class T>
  void as(std::type_identity_t<T> answer) const {
    bytes(static_cast<const void*>(&answer), sizeof answer);
  }
  template <class T>
  void list(std::type_identity_t<std::span<const T>> answer) const {
    bytes(static_cast<const void*>(answer.data()), answer.size_bytes());
  }
  void text(const std::string& answer) const { bytes(answer.c_str(), answer.size() + 1); }

  void bytes(const void* answer, std::size_t count) const {
    reserve(count);
    if (value && count != 0) std::memcpy(value, answer, count);
  }
  // Checks and reports the size, and writes nothing.
  void reserve(std::size_t count) const {
    require(!value || capacity >= count, CL_INVALID_VALUE, "the answer has {} bytes, and there is room for {}", count,
            capacity);
    if (size) *size = count;
  }
};

[[noreturn]] inline void refuse_query(cl_uint name) { refuse(CL_INVALID_VALUE, "{:#x} is not a known query", name); }

// For calls such as clGetDeviceIDs, which give as many entries as there is room for, and the number of all.
template <class T>
void give_entries(const std::vector<T>& entries, cl_uint capacity, T* out, cl_uint* count) {
  require(!out || capacity != 0, CL_INVALID_VALUE, "the list to fill has no entries");
  if (out) std::copy_n(entries.begin(), std::min<std::size_t>(capacity, entries.size()), out);
  if (count) *count = static_cast<cl_uint>(entries.size());
}

// Calls accept(name, value) for each property of a zero-terminated list, and returns a copy, which is empty for a null
// list. Refuses with `invalid` a name that is repeated, or for which `accept` returns false.
template <class Property, class Accept>
std::vector<Property> read_properties(const Property* list, cl_int invalid, Accept accept) {
  std::vector<Property> copy;
  if (!list) return copy;
  for (; list[0] != 0; list += 2) {
    for (std::size_t i = 0; i < copy.size(); i += 2)
      require(copy[i] != list[0], invalid, "property {:#x} is given twice", list[0]);
    require(accept(list[0], list[1]), invalid, "property {:#x} with value {:#x} is not supported", list[0], list[1]);
    copy.insert(copy.end(), list, list + 2);
  }
  copy.push_back(0);
  return copy;
}

}  // namespace heddle::icd
