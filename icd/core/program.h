// A program, and the state of its build for each device. The IR is portable, so devices built together share it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "commands/program.h"
#include "icd/core/binary.h"
#include "icd/core/context.h"

namespace heddle::icd {

struct Build {
  const Device* device = nullptr;
  cl_build_status status = CL_BUILD_NONE;
  std::string options;
  std::string log;
  std::shared_ptr<const Binary> binary;
  Ref<commands::Program> executable;
};

// How a build, a compilation or a link went, on the first device where it did not succeed.
struct BuildResult {
  compiler::Outcome outcome = compiler::Outcome::success;
  std::string log;
};

// What clCreateProgramWithIL was given.
struct SpirvModule {
  std::string bytes;
  compiler::SpecialisationSizes constants;
};

class Program final : public ContextObject<cl_program> {
 public:
  Program(Context& context, std::string source);
  Program(Context& context, SpirvModule module);
  // A binary for each device.
  Program(Context& context, Devices devices, std::vector<Binary> binaries);
  // To be filled by link.
  Program(Context& context, Devices devices);

  const Devices& devices() const { return devices_; }
  bool has_source() const { return origin_ == Origin::source; }
  const std::string& source() const { return source_; }
  const std::string& spirv() const { return module_.bytes; }  // Empty unless it was made from that.

  // For the builds that follow.
  void specialise(compiler::SpecialisationId id, std::size_t size, const void* value);

  // Snapshots. The list is in the order of devices(). A sub-device with no build of its own has its parent's.
  std::vector<Build> builds() const;
  Build build_for(const Device& device) const;

  // These refuse with CL_INVALID_OPERATION what the program's origin or state does not allow.
  BuildResult build(const Devices& devices, const std::string& options);
  BuildResult compile(const Devices& devices, const std::string& options, std::span<const compiler::Header> headers);
  BuildResult link(std::span<const Program* const> inputs, const std::string& options);

  // Programs make kernels from a loaded executable binary without building it, though the specification asks them to.
  void build_loaded_binaries();

  // The builds that have an executable; refuses if there is none. While `use` lives, the program cannot be rebuilt.
  struct Executables {
    std::vector<Build> builds;
    std::shared_ptr<const int> use;
  };
  Executables executables() const;
  // Refuses likewise.
  std::vector<std::string> kernel_names() const;

 private:
  enum class Origin { source, spirv, binary, link };
  using Step = std::function<compiler::Result<std::shared_ptr<const Binary>>(const Build&)>;

  Program(Context& context, Devices devices, Origin origin);
  bool is_compiled() const { return origin_ == Origin::source || origin_ == Origin::spirv; }
  BuildResult compile_to(cl_program_binary_type type, const Devices& devices, const std::string& options,
                         std::span<const compiler::Header> headers);
  // Replaces each device's binary by what `make_binary` gives, and loads it if it is an executable.
  BuildResult run(const Devices& devices, const std::string& options, const Step& make_binary);
  std::vector<Build> begin(const Devices& devices, const std::string& options);
  std::size_t index_of(const Device& device) const;
  Build snapshot(const Device& device) const;  // Needs the lock.

  Origin origin_;
  Devices devices_;
  std::string source_;
  SpirvModule module_;
  std::once_flag built_loaded_binaries_;
  mutable std::mutex mutex_;  // Guards what follows.
  std::vector<Build> builds_;
  compiler::Specialisations specialisations_;
  const std::shared_ptr<const int> use_ = std::make_shared<int>();  // Each kernel holds a copy.
};

}  // namespace heddle::icd
