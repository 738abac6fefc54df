// Kernels in OpenCL C as implementations, and OpenCL's buffers as homes.
#include <algorithm>
#include <cstring>
#include <filesystem>

#include "commands/launch_builder.h"
#include "icd/core/memory.h"
#include "icd/core/nd_range.h"
#include "icd/core/queue.h"
#include "tasks/type.h"

// Building looks at no hardware, so that it may come before set_worker_count.
class heddle::detail::Program {
 public:
  Program(std::string_view source, std::string_view options, std::string_view name) try {
    compiler::Result<compiler::Unit> compiled = compiler::compiler().compile(source, options, {});
    tasks::require(compiled.outcome == compiler::Outcome::success, "{} does not compile:\n{}", name, compiled.log);
    auto linked = compiler::compiler().load(compiled.product);
    tasks::require(linked.outcome == compiler::Outcome::success, "the program does not link:\n{}", linked.log);
    executable_ = std::move(linked.product);
  } catch (const compiler::Error& error) {
    throw Error(error.what());
  }

  std::span<const compiler::KernelInfo> kernels() const { return executable_->kernels(); }

  commands::Program& loaded() {
    std::call_once(loading_, [&] { loaded_ = platform::make_program(executable_); });
    return *loaded_;
  }

 private:
  std::shared_ptr<compiler::Executable> executable_;
  std::once_flag loading_;
  Ref<commands::Program> loaded_;
};

namespace heddle::tasks {
namespace {

using compiler::ArgumentInfo;
using compiler::ArgumentKind;
using detail::Element;
using detail::Mode;

std::size_t stride_count(const detail::Parameter& parameter) { return std::max<std::size_t>(parameter.rank, 1) - 1; }

// Only two scalars can be seen to differ. Signs do not count, and a pointer to char may point to anything.
bool types_differ(std::string_view name, const Element& element) {
  if (name.ends_with('*')) name.remove_suffix(1);
  if (name.starts_with('u')) name.remove_prefix(1);
  for (const auto& [scalar, its] : {std::pair{"short", detail::element_of<std::int16_t>},
                                    {"int", detail::element_of<std::int32_t>},
                                    {"long", detail::element_of<std::int64_t>},
                                    {"float", detail::element_of<float>},
                                    {"double", detail::element_of<double>}})
    if (name == scalar)
      return element.kind != Element::Kind::other && (element.kind != its.kind || element.bytes != its.bytes);
  return false;
}

// Clang spells out the base type of a vector as an attribute.
bool is_pointer_to_vector(std::string_view name) {
  return name.ends_with('*') && name.find("ext_vector_type") != std::string_view::npos;
}

// What is wrong with the kernel's argument for the parameter, or null.
const char* mismatch(const ArgumentInfo& argument, const detail::Parameter& parameter) {
  if (parameter.mode == Mode::value) {
    if (parameter.move) return "a kernel can take only values that are trivially copyable";
    if (argument.kind != ArgumentKind::value || argument.size != parameter.element.bytes)
      return "it must be a value of the same size";
  } else {
    if (argument.kind != ArgumentKind::global_pointer && argument.kind != ArgumentKind::constant_pointer)
      return "it must be a global or constant pointer";
    if (parameter.mode == Mode::read && argument.writes && !argument.is_const)
      return "the kernel may write it, but the parameter is a Read";
  }
  return types_differ(argument.base_type_name, parameter.element) ? "their types differ" : nullptr;
}

void check_signature(const detail::Type& type, const compiler::KernelInfo& kernel, bool has_range) {
  std::size_t count = 0;
  for (const detail::Parameter& parameter : type.parameters) count += 1 + stride_count(parameter);
  require(kernel.parameters().size() == count,
          "kernel '{}' has {} arguments, but task '{}' gives {}: each value, and each handle's pointer and strides",
          kernel.name, kernel.parameters().size(), type.name, count);
  auto argument = kernel.arguments.begin();
  for (std::size_t index = 0; index < type.parameters.size(); ++index) {
    const auto refuse_if = [&](const char* reason) {
      require(!reason, "argument '{} {}' of kernel '{}' does not fit parameter {} of task '{}': {}",
              argument->type_name, argument->name, kernel.name, index + 1, type.name, reason);
      ++argument;
    };
    const bool overruns = !has_range && type.parameters[index].element.kind != Element::Kind::other &&
                          is_pointer_to_vector(argument->base_type_name);
    refuse_if(overruns ? "there is a work-item for each scalar, so a pointer to vectors needs a range function"
                       : mismatch(*argument, type.parameters[index]));
    for (std::size_t stride = 0; stride < stride_count(type.parameters[index]); ++stride)
      refuse_if(mismatch(*argument, {Mode::value, detail::element_of<std::uint64_t>}) ? "a stride is a ulong"
                                                                                      : nullptr);
  }
}

std::size_t first_handle(const detail::Type& type) {
  const auto is_handle = [](const detail::Parameter& parameter) { return parameter.mode != Mode::value; };
  return static_cast<std::size_t>(std::ranges::find_if(type.parameters, is_handle) - type.parameters.begin());
}

template <class Handle>
auto& opencl_object(Handle handle, const char* name) {
  auto* object = icd::find(handle);
  require(object != nullptr, "{} is not a live {} of Heddle's platform", static_cast<const void*>(handle), name);
  return *object;
}

}  // namespace

Kernel::Kernel(const detail::Type& type, std::shared_ptr<detail::Program> program, std::string_view name,
               detail::RangeFunction range)
    : type_(type), program_(std::move(program)), range_(std::move(range)) {
  require(program_ != nullptr, "the OpenClProgram has been moved from");
  const auto kernels = program_->kernels();
  const auto found = std::ranges::find(kernels, name, &compiler::KernelInfo::name);
  require(found != kernels.end(), "the program has no kernel '{}'", name);
  id_ = compiler::KernelId(static_cast<std::uint32_t>(found - kernels.begin()));
  check_signature(type, *found, range_ != nullptr);
  require(range_ || first_handle(type) < type.parameters.size(),
          "task '{}' has no handle to take its work-items from, so it needs a range function", type.name);
  const std::size_t local_limit = detail::Library::get().device.group_limits.local_bytes;
  require(found->local_bytes <= local_limit, "kernel '{}' needs {} bytes of local memory, and the limit is {}", name,
          found->local_bytes, local_limit);
  require(!found->has_assembly, "kernel '{}' has inline assembly, but a task's kernel must run on the CPU too", name);
  // Their memory is among no task's data.
  fits_gpus_ = !found->prints && !found->uses_program_variables;
}

const compiler::KernelInfo& Kernel::info() const { return program_->loaded().executable().kernels()[id_.index()]; }

std::shared_ptr<const compiler::LaunchHeader> Kernel::header(const detail::Slot* slots) const try {
  NdRange range;
  if (range_) {
    range = range_(slots);
  } else {
    const std::size_t index = first_handle(type_);
    const auto& extent = slots[index].geometry.extent;
    range.global = {extent[2], extent[1], extent[0]};
    range.global.resize(std::max<std::size_t>(type_.parameters[index].rank, 1));
  }
  require(range.local.empty() || range.local.size() == range.global.size(),
          "the range of task '{}' has {} global sizes, but {} local ones", type_.name, range.global.size(),
          range.local.size());
  std::optional<compiler::LaunchHeader> header =
      icd::checked_range({static_cast<cl_uint>(range.global.size()), nullptr, range.global.data(),
                          range.local.empty() ? nullptr : range.local.data()},
                         info(), detail::Library::get().device);
  return header ? std::make_shared<compiler::LaunchHeader>(*header) : nullptr;
} catch (const icd::ApiError& error) {
  refuse("the range of task '{}' is not valid: {}", type_.name, error.what());
}

runtime::WorkPtr Kernel::launch(const compiler::LaunchHeader& header, const detail::Slot* slots,
                                std::span<const runtime::Slice> slices) const {
  commands::LaunchBuilder launch(program_->loaded(), id_);
  std::size_t next = 0;
  const auto store = [&](const void* value) {
    launch.set_value(next, {static_cast<const std::byte*>(value), info().arguments[next].size});
    ++next;
  };
  for (std::size_t index = 0; index < slices.size(); ++index) {
    const detail::Parameter& parameter = type_.parameters[index];
    if (parameter.mode == Mode::value) {
      store(slots[index].address);
      continue;
    }
    if (slices[index].bytes != 0) launch.bind(next, slices[index]);
    ++next;
    for (const std::size_t& stride : std::span(slots[index].geometry.stride).last(stride_count(parameter)))
      store(&stride);
  }
  launch.set_range(header);
  return std::move(launch).build();
}

BufferHome find_buffer(const detail::Storage& storage) {
  icd::Queue& queue = opencl_object(storage.queue, "cl_command_queue");
  icd::Memory& buffer = opencl_object(static_cast<cl_mem>(const_cast<void*>(storage.address)), "cl_mem");
  require(buffer.is_buffer(), "the cl_mem is an image, and not a buffer");
  require(&buffer.context() == &queue.context(), "the cl_mem and the cl_command_queue belong to different contexts");
  const runtime::Location start = buffer.whole().start;
  start.handle()->hold_host();  // For good: the program may acquire it.
  return {Ref(start.handle()),
          start.offset(),
          Ref(&queue.tasks()),
          (queue.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
          {Ref<RefCounted>(&queue), Ref<RefCounted>(&buffer)}};
}

}  // namespace heddle::tasks

namespace heddle::inline v1::detail {

Storage buffer_storage(cl_command_queue queue, cl_mem buffer) {
  return {Storage::Kind::buffer, buffer, tasks::opencl_object(buffer, "cl_mem").size(), 0, queue};
}

std::shared_ptr<Program> build_source(std::string_view source, std::string_view options) {
  return std::make_shared<Program>(source, options, "the OpenCL C source");
}

std::shared_ptr<Program> build_file(std::string_view path, std::string_view options) {
  std::error_code error;
  const std::string whole = std::filesystem::absolute(path, error);
  tasks::require(std::filesystem::is_regular_file(whole, error), "cannot read '{}': {}", path,
                 error ? error.message() : "it is not a file");
  tasks::require(whole.find_first_of("\"\r\n") == std::string::npos, "the path '{}' has a quote or a line break",
                 whole);
  // So the compiler knows the file's name and folder, and its cache sees the file change.
  return std::make_shared<Program>(fmt::format("#include \"{}\"", whole), options, path);
}

}  // namespace heddle::inline v1::detail
