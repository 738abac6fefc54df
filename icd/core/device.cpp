#include "icd/core/device.h"

#include <zlib.h>

#include <algorithm>

#include "compiler/features.h"
#include "icd/core/command_buffer.h"
#include "icd/core/device_search.h"
#include "support/settings.h"

namespace heddle::icd {
namespace {

cl_device_type reported_type(const platform::Device& description) {
  switch (settings().device_type) {
    case DeviceTypeChoice::cpu: return CL_DEVICE_TYPE_CPU;
    case DeviceTypeChoice::gpu: return CL_DEVICE_TYPE_GPU;
    case DeviceTypeChoice::accelerator: return CL_DEVICE_TYPE_ACCELERATOR;
    case DeviceTypeChoice::automatic:
    case DeviceTypeChoice::asked: break;
  }
  return description.has_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
}

const Devices* new_root_devices(cl_device_type (*type_of)(const platform::Device&)) {
  Devices made;
  for (const platform::Device& description : platform::devices())
    made.push_back(make_ref<Device>(description, type_of(description)));
  return new Devices(std::move(made));
}

const Devices& root_devices() {
  static const Devices* const devices = new_root_devices(reported_type);
  return *devices;
}

// The same workers, for a program that asks for a GPU where there is none. They are other devices, so that each reports
// the type by which it was found. A list of all devices leaves them out, so that no worker is counted twice.
const Devices& root_devices_as_gpus() {
  static const Devices* const devices =
      new_root_devices([](const platform::Device&) -> cl_device_type { return CL_DEVICE_TYPE_GPU; });
  return *devices;
}

std::vector<cl_name_version> with_version(std::span<const std::string_view> names, cl_version version) {
  std::vector<cl_name_version> entries;
  for (const std::string_view name : names) {
    entries.push_back({version, {}});
    name.copy(entries.back().name, CL_NAME_VERSION_MAX_NAME_SIZE - 1);
  }
  return entries;
}

}  // namespace

Device::Device(platform::Device description, cl_device_type type) : description_(std::move(description)), type_(type) {}

Device::Device(Device& parent, runtime::CoreRange cores, PartitionProperties partition)
    : description_(parent.description_), type_(parent.type_), parent_(&parent), partition_(std::move(partition)) {
  description_.workers.cores = cores;
  description_.compute_units = cores.count;
}

std::string Device::name() const {
  // Programs that see NVIDIA's name send inline PTX.
  constexpr std::string_view brand = "NVIDIA ";
  std::string hardware = description_.name;
  for (std::size_t at = hardware.find(brand); at != std::string::npos; at = hardware.find(brand))
    hardware.erase(at, brand.size());
  return "Heddle on " + hardware;
}

// Without a GPU's, it is a digest of which workers the device has.
std::array<cl_uchar, CL_UUID_SIZE_KHR> Device::uuid() const {
  std::array<cl_uchar, CL_UUID_SIZE_KHR> uuid{};
  if (description_.gpu) {
    std::ranges::copy(description_.gpu->uuid, uuid.begin());
    return uuid;
  }
  const runtime::WorkerSet& workers = description_.workers;
  std::string identity = fmt::format("{} {}", description_.name, workers.nodes.to_string());
  if (parent_) identity += fmt::format(" {} {}", workers.cores.first, workers.cores.count);
  uLong digest = 0;
  for (cl_uchar& byte : uuid) {
    digest = crc32_z(digest, reinterpret_cast<const Bytef*>(identity.data()), identity.size());
    byte = static_cast<cl_uchar>(digest);
  }
  return uuid;
}

cl_uint Device::max_sub_devices() const {
  return description_.has_gpu || !description_.is_local || description_.compute_units < 2 ? 0
                                                                                          : description_.compute_units;
}

std::vector<cl_device_id> handles_of(const Devices& devices) {
  std::vector<cl_device_id> handles(devices.size());
  std::ranges::transform(devices, handles.begin(), [](const Ref<Device>& device) { return device->handle(); });
  return handles;
}

Device& checked_among(const Devices& devices, cl_device_id handle, const char* owner) {
  Device& device = checked(handle);
  require(std::ranges::count(devices, &device, &Ref<Device>::get) > 0, CL_INVALID_DEVICE,
          "the device is not one of the {}'s", owner);
  return device;
}

Devices chosen_devices(const Devices& devices, cl_uint count, const cl_device_id* handles, const char* owner) {
  require((count == 0) == (handles == nullptr), CL_INVALID_VALUE, "the list of devices is {}, but its length is {}",
          handles ? "given" : "null", count);
  if (!handles) return devices;
  Devices chosen;
  for (cl_device_id handle : std::span(handles, count)) chosen.emplace_back(&checked_among(devices, handle, owner));
  return chosen;
}

Platform& Platform::get() {
  static Platform* const platform = new Platform;
  return *platform;
}

Devices Platform::devices_of_type(cl_device_type type) {
  constexpr cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU |
                                   CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  if (type == ~cl_device_type{0}) type = CL_DEVICE_TYPE_ALL;  // From programs that keep it in an int.
  require(type == CL_DEVICE_TYPE_ALL || (type != 0 && (type & ~known) == 0), CL_INVALID_DEVICE_TYPE,
          "{:#x} is not a device type", type);
  Devices found;
  for (const Ref<Device>& device : root_devices()) {
    const bool is_default = device == root_devices().front();
    if ((type & device->type()) != 0 || (is_default && (type & CL_DEVICE_TYPE_DEFAULT) != 0)) found.push_back(device);
  }
  require(!root_devices().empty(), CL_DEVICE_NOT_FOUND, "HEDDLE_DEVICES asks for {}, and there are none",
          settings().devices == DeviceChoice::remote ? "other hosts" : "CUDA GPUs");
  if (found.empty() && (type & CL_DEVICE_TYPE_GPU) != 0 && settings().device_type == DeviceTypeChoice::asked)
    found = root_devices_as_gpus();
  found.empty() ? device_search::refused(type) : device_search::met();
  require(!found.empty(), CL_DEVICE_NOT_FOUND, "no device has type {:#x}; HEDDLE_DEVICE_TYPE sets the type", type);
  return found;
}

std::vector<cl_name_version> extensions(const Device* device) {
  std::vector<std::string_view> names = {"cl_khr_device_uuid", "cl_khr_icd", "cl_khr_priority_hints",
                                         "cl_khr_suggested_local_work_size", CL_HEDDLE_WORKER_QUERY_EXTENSION_NAME};
  names.insert(names.end(), compiler::language_extensions.begin(), compiler::language_extensions.end());
  // Kernels have this one, but the Khronos tests fail a device that lists it: they do not know its name.
  std::erase(names, "cl_khr_work_group_uniform_arithmetic");
  names.insert(names.end(), {"cl_khr_expect_assume", "cl_khr_il_program", "cl_khr_spirv_linkonce_odr",
                             "cl_khr_spirv_no_integer_wrap_decoration", "cl_khr_spirv_queries"});
  const auto has_gpu = [](const Ref<Device>& root) { return root->description().gpu.has_value(); };
  if (device ? device->description().gpu.has_value()
             : !root_devices().empty() && std::ranges::all_of(root_devices(), has_gpu))
    names.insert(names.end(), {"cl_khr_pci_bus_info", "cl_nv_device_attribute_query"});
  std::vector<cl_name_version> all = with_version(names, CL_MAKE_VERSION(1, 0, 0));
  for (cl_name_version& extension : all)  // Its second version added the queries of acceleration.
    if (std::string_view(extension.name) == "cl_khr_integer_dot_product") extension.version = CL_MAKE_VERSION(2, 0, 0);
  all.push_back({command_buffer_revision, CL_KHR_COMMAND_BUFFER_EXTENSION_NAME});
  all.push_back({CL_MAKE_VERSION(0, 9, 0), "cl_intel_global_variable_access"});
  all.push_back({CL_MAKE_VERSION(1, 2, 0), "cl_intel_unified_shared_memory"});
  return all;
}

std::vector<cl_name_version> language_features() {
  return with_version(compiler::language_features, CL_MAKE_VERSION(3, 0, 0));
}

std::string extension_names(const Device* device) {
  std::string names;
  for (const cl_name_version& extension : extensions(device))
    names.append(names.empty() ? "" : " ").append(extension.name);
  return names;
}

}  // namespace heddle::icd
