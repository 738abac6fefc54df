// The platform, its devices and their sub-devices.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "compiler/compiler.h"
#include "icd/core/object.h"
#include "platform/devices.h"

namespace heddle::icd {

using PartitionProperties = std::vector<cl_device_partition_property>;

class Device final : public ApiObject<cl_device_id> {
 public:
  Device(platform::Device description, cl_device_type type);
  Device(Device& parent, runtime::CoreRange cores, PartitionProperties partition);

  const platform::Device& description() const { return description_; }
  std::string name() const;
  std::array<cl_uchar, CL_UUID_SIZE_KHR> uuid() const;
  cl_device_type type() const { return type_; }
  std::uint64_t max_allocation_bytes() const { return description_.max_allocation_bytes; }

  Device* parent() const { return parent_.get(); }  // Null for a root device.
  const PartitionProperties& partition() const { return partition_; }
  // Zero if the device cannot be partitioned.
  cl_uint max_sub_devices() const;

 private:
  platform::Device description_;
  cl_device_type type_;
  Ref<Device> parent_;
  PartitionProperties partition_;
};

using Devices = std::vector<Ref<Device>>;

std::vector<cl_device_id> handles_of(const Devices& devices);

// The device that `handle` names, which must be one of the `devices` of the `owner` ("context", "program").
Device& checked_among(const Devices& devices, cl_device_id handle, const char* owner);

// The same for a list, of which null stands for all.
Devices chosen_devices(const Devices& devices, cl_uint count, const cl_device_id* handles, const char* owner);

// It and its devices are never destroyed, since programs call us from their exit handlers.
class Platform final : public ApiObject<cl_platform_id> {
 public:
  static Platform& get();

  // Refuses an invalid type, and one that no device has.
  static Devices devices_of_type(cl_device_type type);
};

// The specification leaves the meaning of a null platform to us.
inline cl_platform_id or_default(cl_platform_id platform) { return platform ? platform : Platform::get().handle(); }

// With no device, those that all have.
std::vector<cl_name_version> extensions(const Device* device = nullptr);
std::vector<cl_name_version> language_features();
std::string extension_names(const Device* device = nullptr);

}  // namespace heddle::icd
