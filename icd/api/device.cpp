// Finding and partitioning devices, and their timers.
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/core/event.h"

namespace heddle::icd {
namespace {

cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id* devices,
                      cl_uint* count) {
  return guarded("clGetDeviceIDs", or_default(platform), [&](Platform&) {
    require(devices || count, CL_INVALID_VALUE, "devices and num_devices are both null");
    give_entries({}, capacity, devices, count);  // Programs read the count even when no device is found.
    give_entries(handles_of(Platform::devices_of_type(type)), capacity, devices, count);
  });
}

struct Partition {
  std::vector<cl_uint> core_counts;
  PartitionProperties properties;
};

Partition read_partition(const Device& device, const cl_device_partition_property* properties) {
  const cl_device_partition_property scheme = *not_null(properties, "properties");
  require(scheme == CL_DEVICE_PARTITION_EQUALLY || scheme == CL_DEVICE_PARTITION_BY_COUNTS, CL_INVALID_VALUE,
          "partition scheme {:#x} is not supported", scheme);
  const cl_device_partition_property cores = device.max_sub_devices();
  require(cores != 0, CL_INVALID_VALUE, "only a CPU device with several cores can be partitioned");
  if (scheme == CL_DEVICE_PARTITION_EQUALLY) {
    const cl_device_partition_property each = properties[1];
    require(each > 0, CL_INVALID_VALUE, "a sub-device cannot have {} compute units", each);
    require(each <= cores, CL_INVALID_DEVICE_PARTITION_COUNT, "the device has {} compute units, not {}", cores, each);
    require(each < cores, CL_DEVICE_PARTITION_FAILED, "parts of {} compute units would leave the device whole", each);
    return {std::vector(static_cast<size_t>(cores / each), static_cast<cl_uint>(each)), {scheme, each, 0}};
  }
  Partition partition{.properties = {scheme}};
  cl_device_partition_property left = cores;
  for (const auto* count = properties + 1; *count != CL_DEVICE_PARTITION_BY_COUNTS_LIST_END; ++count) {
    require(*count > 0 && *count <= left, CL_INVALID_DEVICE_PARTITION_COUNT,
            "a sub-device asks for {} compute units, and {} are left", *count, left);
    left -= *count;
    partition.core_counts.push_back(static_cast<cl_uint>(*count));
    partition.properties.push_back(*count);
  }
  require(left < cores, CL_INVALID_DEVICE_PARTITION_COUNT, "the list of counts is empty");
  partition.properties.insert(partition.properties.end(), {CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0});
  return partition;
}

cl_int create_sub_devices(cl_device_id handle, const cl_device_partition_property* properties, cl_uint capacity,
                          cl_device_id* devices, cl_uint* count) {
  return guarded("clCreateSubDevices", handle, [&](Device& device) {
    const Partition partition = read_partition(device, properties);
    const size_t made = partition.core_counts.size();
    require(!devices || capacity >= made, CL_INVALID_VALUE, "there are {} sub-devices, and room for {}", made,
            capacity);
    if (count) *count = static_cast<cl_uint>(made);
    runtime::CoreRange cores{device.description().workers.cores.first, 0};
    for (size_t i = 0; devices && i < made; ++i) {
      cores = {cores.first + cores.count, partition.core_counts[i]};
      devices[i] = create<Device>(device, cores, partition.properties);
    }
  });
}

// Root devices are not counted.
bool is_root(cl_device_id handle) { return find(handle) && !find(handle)->parent(); }

cl_int retain_device(cl_device_id device) { return is_root(device) ? CL_SUCCESS : retain("clRetainDevice", device); }

cl_int release_device(cl_device_id device) { return is_root(device) ? CL_SUCCESS : release("clReleaseDevice", device); }

// All times are taken on the host's clock.
cl_int get_device_and_host_timer(cl_device_id device, cl_ulong* device_time, cl_ulong* host_time) {
  return guarded("clGetDeviceAndHostTimer", device, [&](Device&) {
    require(device_time && host_time, CL_INVALID_VALUE, "device_timestamp or host_timestamp is null");
    *device_time = *host_time = nanoseconds(Clock::now());
  });
}

cl_int get_host_timer(cl_device_id device, cl_ulong* time) {
  return guarded("clGetHostTimer", device,
                 [&](Device&) { *not_null(time, "host_timestamp") = nanoseconds(Clock::now()); });
}

}  // namespace

void add_device_entries(cl_icd_dispatch& table) {
  table.clGetDeviceIDs = get_device_ids;
  table.clCreateSubDevices = create_sub_devices;
  table.clRetainDevice = table.clRetainDeviceEXT = retain_device;
  table.clReleaseDevice = table.clReleaseDeviceEXT = release_device;
  table.clGetDeviceAndHostTimer = get_device_and_host_timer;
  table.clGetHostTimer = get_host_timer;
}

}  // namespace heddle::icd
