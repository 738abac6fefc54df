#include "icd/core/kernel.h"

#include <algorithm>
#include <cstring>

#include "icd/core/sampler.h"

namespace heddle::icd {
namespace {

using compiler::ArgumentInfo;
using compiler::ArgumentKind;
using compiler::KernelInfo;

bool same_parameter(const ArgumentInfo& a, const ArgumentInfo& b) {
  return a.kind == b.kind && a.base_type_name == b.base_type_name && a.offset == b.offset && a.size == b.size;
}

void require_size(const ArgumentInfo& parameter, std::size_t given, std::size_t expected) {
  require(given == expected, CL_INVALID_ARG_SIZE, "argument '{} {}' takes {} bytes, not {}", parameter.type_name,
          parameter.name, expected, given);
}

// Whether the bytes are those of a float3 or the like, without the fourth that pads it.
bool is_three_components(const ArgumentInfo& parameter, std::size_t bytes) {
  return bytes == parameter.size / 4 * 3 && parameter.base_type_name.ends_with("ext_vector_type(3)))");
}

// A null `value` stands for a null handle.
template <class Handle>
Handle handle_at(const void* value) {
  Handle handle = nullptr;
  if (value) std::memcpy(static_cast<void*>(&handle), value, sizeof handle);
  return handle;
}

// Whether OpenCL C's name for an image type, such as "image2d_array_depth_t", fits the image.
bool has_type(const ImageShape& shape, std::string_view name) {
  const auto says = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return says("1d") == !shape.has_rows() && says("3d") == (shape.type == CL_MEM_OBJECT_IMAGE3D) &&
         says("array") == shape.is_array() && says("buffer") == (shape.type == CL_MEM_OBJECT_IMAGE1D_BUFFER);
}

}  // namespace

Kernel::Kernel(Program& program, std::string_view name) : ContextObject(program.context()), program_(&program) {
  Program::Executables executables = program.executables();
  program_use_ = std::move(executables.use);
  for (const Build& build : executables.builds) {
    const std::span<const KernelInfo> kernels = build.executable->executable().kernels();
    const auto found = std::ranges::find(kernels, name, &KernelInfo::name);
    if (found == kernels.end()) continue;
    const compiler::KernelId id(static_cast<std::uint32_t>(found - kernels.begin()));
    variants_.push_back({build.device, build.executable, id, &*found});
    if (build.device->description().has_cpu()) build.executable->executable().expect_launches(id);
    require(std::ranges::equal(found->parameters(), info().parameters(), same_parameter), CL_INVALID_KERNEL_DEFINITION,
            "kernel '{}' has different parameters on different devices", name);
  }
  require(!variants_.empty(), CL_INVALID_KERNEL_NAME, "the program has no kernel '{}'", name);
  require(variants_.size() == executables.builds.size(), CL_INVALID_KERNEL_DEFINITION,
          "kernel '{}' is missing on some devices", name);
  settings_.block.resize(info().block_bytes);
  settings_.arguments.resize(info().parameters().size());
}

Ref<Kernel> Kernel::clone() const {
  Ref<Kernel> copy = make_ref<Kernel>(*program_, info().name);
  copy->settings_ = settings_;
  return copy;
}

const Kernel::Variant* Kernel::variant_for(const Device& device) const {
  const auto found = std::ranges::find(variants_, &device, &Variant::device);
  if (found != variants_.end()) return &*found;
  return device.parent() ? variant_for(*device.parent()) : nullptr;
}

const KernelInfo& Kernel::info(const Device& device) const {
  const Variant* variant = variant_for(device);
  return variant ? *variant->info : info();
}

const ArgumentInfo& Kernel::parameter(cl_uint index) const {
  require(index < settings_.arguments.size(), CL_INVALID_ARG_INDEX,
          "kernel '{}' has {} arguments, so none has index {}", info().name, settings_.arguments.size(), index);
  return info().arguments[index];
}

template <class T>
void Kernel::store(const ArgumentInfo& parameter, const T& value) {
  std::memcpy(&settings_.block[parameter.offset], static_cast<const void*>(&value), sizeof value);
}

Kernel::Argument Kernel::buffer_argument(const ArgumentInfo& parameter, const void* value) {
  cl_mem handle = handle_at<cl_mem>(value);
  const Weak<Memory> memory = handle ? Weak(as_buffer(checked_in(context(), handle))) : Weak<Memory>();
  store(parameter, std::uint64_t{0});
  return {.is_set = true, .memory = memory};
}

Kernel::Argument Kernel::image_argument(const ArgumentInfo& parameter, const void* value) {
  Image& image = as_image(checked_in(context(), handle_at<cl_mem>(value)));
  require(has_type(image.shape(), parameter.base_type_name), CL_INVALID_MEM_OBJECT, "the image for '{}' is not an {}",
          parameter.name, parameter.base_type_name);
  const cl_mem_flags forbidden = parameter.image_access == compiler::ImageAccess::read_only    ? CL_MEM_WRITE_ONLY
                                 : parameter.image_access == compiler::ImageAccess::write_only ? CL_MEM_READ_ONLY
                                                                                               : 0;
  require((image.flags() & forbidden) == 0, CL_INVALID_ARG_VALUE,
          "the image's flags forbid the access that '{}' is declared with", parameter.name);
  store(parameter, image.argument());
  return {.is_set = true, .memory = Weak<Memory>(image)};
}

void Kernel::set_argument(cl_uint index, std::size_t bytes, const void* value) {
  const ArgumentInfo& declared = parameter(index);
  Argument argument{.is_set = true};
  switch (declared.kind) {
    case ArgumentKind::value:
      if (!is_three_components(declared, bytes)) require_size(declared, bytes, declared.size);
      require(value != nullptr, CL_INVALID_ARG_VALUE, "the value of '{}' is null", declared.name);
      std::memcpy(settings_.block.data() + declared.offset, value, bytes);
      break;
    case ArgumentKind::global_pointer:
    case ArgumentKind::constant_pointer:
      require_size(declared, bytes, sizeof(cl_mem));
      argument = buffer_argument(declared, value);
      break;
    case ArgumentKind::local_pointer:
      require(value == nullptr, CL_INVALID_ARG_VALUE, "local argument '{}' takes a size and no value", declared.name);
      argument.local_bytes = std::min<std::size_t>(bytes, UINT32_MAX);  // So that sums cannot overflow.
      break;
    case ArgumentKind::image:
      require_size(declared, bytes, sizeof(cl_mem));
      argument = image_argument(declared, value);
      break;
    case ArgumentKind::sampler:
      require_size(declared, bytes, sizeof(cl_sampler));
      store(declared, checked_in(context(), handle_at<cl_sampler>(value)).sampling.kernel_flags());
      break;
  }
  settings_.arguments[index] = argument;
}

void Kernel::set_svm_argument(cl_uint index, const void* pointer) {
  const ArgumentInfo& declared = parameter(index);
  require(declared.kind == ArgumentKind::global_pointer || declared.kind == ArgumentKind::constant_pointer,
          CL_INVALID_ARG_VALUE, "argument '{}' is not a global or constant pointer", declared.name);
  store(declared, pointer);
  settings_.arguments[index] = {.is_set = true, .is_svm = pointer != nullptr};
}

std::size_t Kernel::local_bytes(const KernelInfo& kernel) const {
  std::size_t bytes = kernel.local_bytes;
  for (const Argument& argument : settings_.arguments) bytes += argument.local_bytes;
  return bytes;
}

const Kernel::Variant& Kernel::launchable_variant(const Device& device) const {
  const Variant* variant = variant_for(device);
  require(variant != nullptr, CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for the queue's device");
  for (std::size_t i = 0; i < settings_.arguments.size(); ++i)
    require(settings_.arguments[i].is_set, CL_INVALID_KERNEL_ARGS, "argument {} ('{}') of kernel '{}' is not set", i,
            variant->info->arguments[i].name, variant->info->name);
  return *variant;
}

compiler::Extent Kernel::local_size_for(const Device& device, const NdRange& range) const {
  const auto header = checked_range(range, *launchable_variant(device).info, device.description());
  if (!header) refuse(CL_INVALID_GLOBAL_WORK_SIZE, "the global size is null, or is zero in a dimension");
  return header->local_size;
}

void Kernel::enqueue(Command& command, const NdRange& range) const {
  const Variant& variant = launchable_variant(command.queue().device());
  const KernelInfo& kernel = *variant.info;

  commands::LaunchBuilder launch(*variant.executable, variant.id, settings_.block);
  runtime::AddressRegistry& svm = context().svm().registry();
  launch.may_reach(svm, settings_.follows_svm_pointers || settings_.follows_usm_pointers);
  if (!svm.empty()) command.use_svm();
  for (std::size_t i = 0; i < settings_.arguments.size(); ++i) {
    const Argument& argument = settings_.arguments[i];
    const ArgumentInfo& declared = kernel.arguments[i];
    if (argument.memory.is_set()) {
      Memory* memory = argument.memory.get();
      require(memory != nullptr, CL_INVALID_KERNEL_ARGS, "argument {} ('{}') of kernel '{}' has been released", i,
              declared.name, kernel.name);
      launch.bind(i, command.use(*memory).whole(), memory->sharing());
      if ((memory->flags() & CL_MEM_READ_ONLY) != 0) launch.promise_read_only();
    } else if (argument.local_bytes != 0) {
      launch.set_local(i, argument.local_bytes);
    } else if (argument.is_svm) {
      launch.bind_pointer(i, handle_at<const std::byte*>(&settings_.block[declared.offset]), svm);
    }
  }

  const platform::Device& device = command.queue().device().description();
  const std::size_t local_limit = device.group_limits.local_bytes;
  require(launch.local_bytes() <= local_limit || local_bytes(kernel) <= local_limit, CL_OUT_OF_RESOURCES,
          "kernel '{}' needs {} bytes of local memory, and the limit is {}", kernel.name, launch.local_bytes(),
          local_limit);

  const std::optional<compiler::LaunchHeader> header = checked_range(range, kernel, device);
  if (!header) return command.submit_nothing();
  launch.set_range(*header);
  command.submit_launch(launch);
}

}  // namespace heddle::icd
