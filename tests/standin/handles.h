// The objects behind one kind of handle. Handles are never reused, so a stale one is always noticed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "tests/standin/failure.h"

namespace heddle::standin {

inline std::uintptr_t new_handle_value() {
  static std::uintptr_t last = 0x1000;  // Guarded by the driver's mutex.
  return last += 16;
}

template <class Handle, class Object>
class Handles {
 public:
  Handle add(std::shared_ptr<Object> object) {
    const auto handle = reinterpret_cast<Handle>(new_handle_value());
    objects_[handle] = std::move(object);
    return handle;
  }

  const std::shared_ptr<Object>& operator[](Handle handle) const {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), CUDA_ERROR_INVALID_HANDLE, "{} is not a live handle of this kind",
            static_cast<const void*>(handle));
    return found->second;
  }

  bool contains(Handle handle) const { return objects_.contains(handle); }

  std::shared_ptr<Object> remove(Handle handle) {
    std::shared_ptr<Object> object = (*this)[handle];
    objects_.erase(handle);
    return object;
  }

  template <class Predicate>
  void remove_if(Predicate predicate) {
    std::erase_if(objects_, [&](const auto& entry) { return predicate(*entry.second); });
  }

 private:
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace heddle::standin
