// A memory object: some bytes of a runtime handle, which it shares with the objects made from it.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "commands/launch_builder.h"
#include "icd/core/context.h"
#include "icd/core/region.h"

namespace heddle::icd {

struct MemorySetup {
  cl_mem_flags flags = 0;
  void* host_pointer = nullptr;
  std::vector<cl_mem_properties> properties;
};

struct Mapping {
  Region region;
  runtime::Mode mode;
};

// A buffer, or the base of an Image.
class Memory : public ContextObject<cl_mem> {
 public:
  // With storage of its own, which the flags take or copy from the host pointer.
  Memory(Context& context, MemorySetup setup, std::size_t bytes);
  // With part of its parent's.
  Memory(Memory& parent, MemorySetup setup, std::size_t offset, std::size_t bytes);

  virtual cl_mem_object_type type() const { return CL_MEM_OBJECT_BUFFER; }
  bool is_buffer() const { return type() == CL_MEM_OBJECT_BUFFER; }
  cl_mem_flags flags() const { return flags_; }
  const std::vector<cl_mem_properties>& properties() const { return properties_; }
  Memory* parent() const { return parent_.get(); }
  std::size_t offset() const { return offset_; }  // In its parent.
  std::size_t size() const { return bytes_.bytes; }
  void* host_pointer() const { return (flags_ & CL_MEM_USE_HOST_PTR) != 0 ? bytes_.start.host() : nullptr; }
  commands::Sharing sharing() const { return sharing_; }
  bool is_in_svm() const { return sharing_ != commands::Sharing::none; }

  Slice whole() const { return bytes_; }
  // These refuse what is out of bounds.
  Slice slice(std::size_t offset, std::size_t bytes) const;
  Region region(const BoxSize& origin, const BoxSize& size, Pitches pitches) const;

  // These refuse what the CL_MEM_HOST_* flags forbid.
  const Memory& for_host_read() const;
  const Memory& for_host_write() const;

  // Mappings may overlap, even for writing: they are views of the same bytes.
  void add_mapping(const Mapping& mapping);
  // Refuses a pointer that is not mapped.
  Mapping take_mapping(const void* pointer);
  cl_uint map_count();

  // They are called once the object is released and no command uses it. For an object with a parent or in SVM, that
  // relies on its commands keeping it alive.
  CallbackStack& destructor_callbacks() { return *destructor_callbacks_; }

 protected:
  ~Memory() override;

 private:
  struct OwnedMapping : Mapping {
    const Memory* owner;
  };

  Memory& root() { return parent_ ? parent_->root() : *this; }

  cl_mem_flags flags_;
  std::vector<cl_mem_properties> properties_;
  Ref<Memory> parent_;
  std::size_t offset_ = 0;
  Ref<runtime::Handle> storage_;
  Slice bytes_;
  commands::Sharing sharing_ = commands::Sharing::none;
  std::shared_ptr<CallbackStack> destructor_callbacks_ = std::make_shared<CallbackStack>();
  std::mutex mutex_;                    // Guards mappings_.
  std::vector<OwnedMapping> mappings_;  // A root holds those of its descendants too.
};

}  // namespace heddle::icd
