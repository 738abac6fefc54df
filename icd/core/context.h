// A context, and the objects that belong to one.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "icd/core/callback_stack.h"
#include "icd/core/device.h"
#include "icd/core/svm.h"

namespace heddle::icd {

class Context final : public ApiObject<cl_context> {
 public:
  using ErrorCallback = std::function<void(const char* message)>;

  Context(Devices devices, std::vector<cl_context_properties> properties, ErrorCallback on_error)
      : devices_(std::move(devices)),
        properties_(std::move(properties)),
        on_error_(std::make_shared<ErrorCallback>(std::move(on_error))) {}

  const Devices& devices() const { return devices_; }
  const std::vector<cl_context_properties>& properties() const { return properties_; }
  Svm& svm() { return svm_; }
  CallbackStack& destructor_callbacks() { return destructor_callbacks_; }

  std::uint64_t max_allocation_bytes() const {
    return std::ranges::max(devices_, {}, &Device::max_allocation_bytes)->max_allocation_bytes();
  }

  const Context* listener() const override { return this; }
  void report(const std::string& message) const { reporter()(message); }
  // The same, for as long as the context exists, which it does not prolong.
  std::function<void(const std::string&)> reporter() const {
    return [weak = std::weak_ptr(on_error_)](const std::string& message) {
      if (const auto callback = weak.lock(); callback && *callback) (*callback)(message.c_str());
    };
  }

 private:
  Devices devices_;
  std::vector<cl_context_properties> properties_;
  std::shared_ptr<ErrorCallback> on_error_;
  Svm svm_;
  CallbackStack destructor_callbacks_;
};

// Keeps its context alive.
template <class Handle>
class ContextObject : public ApiObject<Handle> {
 public:
  Context& context() const { return *context_; }
  const Context* listener() const override { return context_.get(); }

 protected:
  explicit ContextObject(Context& context) : context_(&context) {}

 private:
  Ref<Context> context_;
};

template <class Handle>
ObjectOf<Handle>& checked_in(const Context& context, Handle handle, cl_int invalid = HandleTraits<Handle>::invalid) {
  ObjectOf<Handle>& object = checked(handle, invalid);
  require(&object.context() == &context, CL_INVALID_CONTEXT, "the {} belongs to another context",
          HandleTraits<Handle>::name);
  return object;
}

}  // namespace heddle::icd
