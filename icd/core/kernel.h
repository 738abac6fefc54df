// A kernel object: one kernel of a program, with the arguments set so far.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "icd/core/command.h"
#include "icd/core/nd_range.h"
#include "icd/core/program.h"

namespace heddle::icd {

class Kernel final : public ContextObject<cl_kernel> {
 public:
  // Refuses a name that the program lacks, or whose kernel differs between its devices.
  Kernel(Program& program, std::string_view name);
  Ref<Kernel> clone() const;

  Program& program() const { return *program_; }
  const compiler::KernelInfo& info() const { return *variants_.front().info; }
  // As built for the device, if it has been.
  const compiler::KernelInfo& info(const Device& device) const;
  const compiler::ArgumentInfo& parameter(cl_uint index) const;

  void set_argument(cl_uint index, std::size_t bytes, const void* value);
  void set_svm_argument(cl_uint index, const void* pointer);
  // Whether the program has listed allocations that it reaches through pointers that are stored in memory.
  void set_follows_svm_pointers(bool follows) { settings_.follows_svm_pointers = follows; }
  void set_follows_usm_pointers(bool follows) { settings_.follows_usm_pointers = follows; }

  // Its variables and the local arguments set so far, without padding.
  std::size_t local_bytes(const compiler::KernelInfo& kernel) const;

  compiler::Extent local_size_for(const Device& device, const NdRange& range) const;  // That a launch would have.
  void enqueue(Command& command, const NdRange& range) const;

 private:
  // The kernel in one device's executable.
  struct Variant {
    const Device* device;
    Ref<commands::Program> executable;
    compiler::KernelId id;
    const compiler::KernelInfo* info;
  };
  // What an argument needs beside its bytes in the launch block. The specification forbids a reference to the memory.
  struct Argument {
    bool is_set = false;
    bool is_svm = false;
    Weak<Memory> memory;
    std::size_t local_bytes = 0;
  };
  struct Settings {
    std::vector<std::byte> block;
    std::vector<Argument> arguments;
    bool follows_svm_pointers = false;
    bool follows_usm_pointers = false;
  };

  const Variant* variant_for(const Device& device) const;
  const Variant& launchable_variant(const Device& device) const;  // Refuses it if an argument is not set.
  Argument buffer_argument(const compiler::ArgumentInfo& parameter, const void* value);
  Argument image_argument(const compiler::ArgumentInfo& parameter, const void* value);
  template <class T>
  void store(const compiler::ArgumentInfo& parameter, const T& value);

  Ref<Program> program_;
  std::shared_ptr<const int> program_use_;
  std::vector<Variant> variants_;
  Settings settings_;
};

}  // namespace heddle::icd
