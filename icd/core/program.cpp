#include "icd/core/program.h"

#include "platform/platform.h"

#include <algorithm>
#include <cstring>
#include <optional>

namespace heddle::icd {
namespace {

using compiler::Outcome;
using Made = compiler::Result<std::shared_ptr<const Binary>>;

template <class Product>
Made as_binary(compiler::Result<Product>& result, cl_program_binary_type type, compiler::Unit& unit) {
  Made made{result.outcome, std::move(result.log)};
  if (made.outcome == Outcome::success) made.product = std::make_shared<Binary>(Binary{type, std::move(unit)});
  return made;
}

// Remembers the last executable, for further devices with the same binary.
class Loader {
 public:
  // Fills in the executable, and adds to the log.
  Outcome load(Build& build, const std::shared_ptr<const Binary>& binary) {
    // Each device has its own program-scope variables.
    if (binary != binary_ || (program_ && program_->executable().program_variable_bytes() != 0)) {
      result_ = compiler::compiler().load(binary->unit);
      program_ = result_.outcome == Outcome::success ? platform::make_program(result_.product, &binary->unit)
                                                     : Ref<commands::Program>();
      binary_ = binary;
    }
    build.log += result_.log;
    if (program_ && !build.device->description().has_gpu)
      for (const compiler::KernelInfo& kernel : program_->executable().kernels())
        if (kernel.has_assembly)
          throw compiler::Error("kernel '" + kernel.name + "' has inline assembly, which only a GPU can run");
    build.executable = program_;
    if (program_ && build.device->description().has_cpu()) program_->executable().expect_launches();
    return result_.outcome;
  }

 private:
  std::shared_ptr<const Binary> binary_;
  compiler::Result<std::shared_ptr<compiler::Executable>> result_;
  Ref<commands::Program> program_;
};

// The inputs' compiled objects and libraries for a device: one from each, or none at all.
std::vector<std::shared_ptr<const Binary>> linkable(std::span<const Program* const> inputs, const Device& device) {
  std::vector<std::shared_ptr<const Binary>> binaries;
  for (const Program* input : inputs)
    for (const Build& build : input->builds()) {
      if (build.device != &device) continue;
      require(build.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION, "an input is still being compiled");
      if (build.binary && build.binary->type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE) binaries.push_back(build.binary);
      break;
    }
  require(binaries.empty() || binaries.size() == inputs.size(), CL_INVALID_OPERATION,
          "only {} of the {} inputs hold a compiled object or a library", binaries.size(), inputs.size());
  return binaries;
}

}  // namespace

Program::Program(Context& context, Devices devices, Origin origin)
    : ContextObject(context), origin_(origin), devices_(std::move(devices)) {
  for (const Ref<Device>& device : devices_) builds_.push_back({.device = device.get()});
}

Program::Program(Context& context, std::string source) : Program(context, context.devices(), Origin::source) {
  source_ = std::move(source);
}

Program::Program(Context& context, SpirvModule module) : Program(context, context.devices(), Origin::spirv) {
  module_ = std::move(module);
}

Program::Program(Context& context, Devices devices, std::vector<Binary> binaries)
    : Program(context, std::move(devices), Origin::binary) {
  for (std::size_t i = 0; i < builds_.size(); ++i) builds_[i].binary = std::make_shared<Binary>(std::move(binaries[i]));
}

Program::Program(Context& context, Devices devices) : Program(context, std::move(devices), Origin::link) {}

void Program::specialise(compiler::SpecialisationId id, std::size_t size, const void* value) {
  require(origin_ == Origin::spirv, CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
  const auto constant = module_.constants.find(id);
  require(constant != module_.constants.end(), CL_INVALID_SPEC_ID, "the module has no constant with SpecId {}",
          static_cast<cl_uint>(id));
  std::uint64_t bits = 0;
  require(size == constant->second && size <= sizeof bits, CL_INVALID_VALUE, "the constant has {} bytes, not {}",
          constant->second, size);
  require(value != nullptr, CL_INVALID_VALUE, "spec_value is null");
  std::memcpy(&bits, value, size);
  const std::lock_guard lock(mutex_);
  specialisations_[id] = bits;
}

std::size_t Program::index_of(const Device& device) const {
  return static_cast<std::size_t>(std::ranges::find(devices_, &device, &Ref<Device>::get) - devices_.begin());
}

Build Program::snapshot(const Device& device) const {
  for (const Device* built = &device; built; built = built->parent()) {
    const std::size_t i = index_of(*built);
    if (i == builds_.size() || (builds_[i].status == CL_BUILD_NONE && !builds_[i].binary)) continue;
    Build build = builds_[i];
    build.device = &device;
    return build;
  }
  return {.device = &device};
}

std::vector<Build> Program::builds() const {
  std::vector<Build> all(devices_.size());
  const std::lock_guard lock(mutex_);
  std::ranges::transform(devices_, all.begin(), [&](const Ref<Device>& device) { return snapshot(*device); });
  return all;
}

Build Program::build_for(const Device& device) const {
  const std::lock_guard lock(mutex_);
  return snapshot(device);
}

Program::Executables Program::executables() const {
  Executables found;
  const std::lock_guard lock(mutex_);
  for (const Build& build : builds_)
    if (build.executable) found.builds.push_back({.device = build.device, .executable = build.executable});
  require(!found.builds.empty(), CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built successfully");
  found.use = use_;
  return found;
}

std::vector<std::string> Program::kernel_names() const {
  const Executables built = executables();
  std::vector<std::string> names;
  for (const compiler::KernelInfo& kernel : built.builds.front().executable->executable().kernels())
    names.push_back(kernel.name);
  return names;
}

std::vector<Build> Program::begin(const Devices& devices, const std::string& options) {
  const std::lock_guard lock(mutex_);
  require(use_.use_count() == 1, CL_INVALID_OPERATION, "the program still has kernel objects");
  for (const Ref<Device>& device : devices)
    require(builds_[index_of(*device)].status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION,
            "an earlier build of the program has not ended");
  std::vector<Build> begun;
  for (const Ref<Device>& device : devices) {
    Build& build = builds_[index_of(*device)];
    build = {.device = device.get(),
             .status = CL_BUILD_IN_PROGRESS,
             .options = options,
             .binary = is_compiled() ? nullptr : build.binary};
    begun.push_back(build);
  }
  return begun;
}

BuildResult Program::run(const Devices& devices, const std::string& options, const Step& make_binary) {
  BuildResult result;
  Loader loader;
  std::exception_ptr no_memory;
  for (Build& build : begin(devices, options)) {
    Outcome outcome = Outcome::failure;
    try {
      Made made = make_binary(build);
      build.log = std::move(made.log);
      const bool is_executable = made.product && made.product->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
      outcome = is_executable ? loader.load(build, made.product) : made.outcome;
      if (outcome == Outcome::success) build.binary = made.product;
    } catch (const std::bad_alloc&) {
      no_memory = std::current_exception();
    } catch (const std::exception& error) {
      build.log += error.what();
    }
    build.status = outcome == Outcome::success ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    if (result.outcome == Outcome::success && outcome != Outcome::success) result = {outcome, build.log};
    const std::lock_guard lock(mutex_);
    builds_[index_of(*build.device)] = std::move(build);
  }
  if (no_memory) std::rethrow_exception(no_memory);
  return result;
}

BuildResult Program::compile_to(cl_program_binary_type type, const Devices& devices, const std::string& options,
                                std::span<const compiler::Header> headers) {
  const compiler::Specialisations specialisations = [&] {
    const std::lock_guard lock(mutex_);
    return specialisations_;
  }();
  std::optional<Made> made;  // Once for all the devices.
  return run(devices, options, [&](const Build& /*build*/) {
    if (!made) {
      compiler::Result<compiler::Unit> result =
          origin_ == Origin::source ? compiler::compiler().compile(source_, options, headers)
                                    : compiler::compiler().compile_spirv(module_.bytes, options, specialisations);
      made = as_binary(result, type, result.product);
    }
    return *made;
  });
}

BuildResult Program::build(const Devices& devices, const std::string& options) {
  if (is_compiled()) return compile_to(CL_PROGRAM_BINARY_TYPE_EXECUTABLE, devices, options, {});
  for (const Ref<Device>& device : devices)
    require(build_for(*device).binary != nullptr, CL_INVALID_OPERATION,
            "the program has not been linked for the device");
  return run(devices, options, [](const Build& build) {
    return Made{Outcome::success, "",
                std::make_shared<Binary>(Binary{CL_PROGRAM_BINARY_TYPE_EXECUTABLE, build.binary->unit})};
  });
}

void Program::build_loaded_binaries() {
  if (origin_ != Origin::binary) return;
  std::call_once(built_loaded_binaries_, [&] {
    const auto is_only_loaded = [](const Build& build) {
      return build.status == CL_BUILD_NONE && build.binary && build.binary->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    };
    if (std::ranges::all_of(builds(), is_only_loaded)) build(devices_, "");
  });
}

BuildResult Program::compile(const Devices& devices, const std::string& options,
                             std::span<const compiler::Header> headers) {
  require(is_compiled(), CL_INVALID_OPERATION, "the program has no source and no SPIR-V");
  return compile_to(CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, devices, options, headers);
}

BuildResult Program::link(std::span<const Program* const> inputs, const std::string& options) {
  Devices linked;
  for (const Ref<Device>& device : devices_)
    if (!linkable(inputs, *device).empty()) linked.push_back(device);
  require(!linked.empty(), CL_INVALID_OPERATION, "no input holds a compiled object or a library");
  return run(linked, options, [&](const Build& build) {
    std::vector<compiler::Unit> units;
    for (const auto& binary : linkable(inputs, *build.device)) units.push_back(binary->unit);
    compiler::Result<compiler::Linked> result = compiler::compiler().link(units, options);
    return as_binary(result,
                     result.product.is_library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                     result.product.unit);
  });
}

}  // namespace heddle::icd
