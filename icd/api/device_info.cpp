// clGetDeviceInfo. What depends on the language follows from compiler/features.h.
#include "compiler/launch_block.h"
#include "compiler/spirv_features.h"
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/core/capabilities.h"
#include "icd/core/command_buffer.h"
#include "icd/core/device_search.h"
#include "support/settings.h"

namespace heddle::icd {
namespace {

constexpr cl_device_fp_config ieee_754 =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

constexpr bool has_halves = has_feature("cl_khr_fp16");
constexpr bool has_doubles = has_feature("cl_khr_fp64");
constexpr bool has_program_variables = has_feature("__opencl_c_program_scope_global_variables");

constexpr cl_name_version language_versions[] = {{CL_MAKE_VERSION(1, 0, 0), "OpenCL C"},
                                                 {CL_MAKE_VERSION(1, 1, 0), "OpenCL C"},
                                                 {CL_MAKE_VERSION(1, 2, 0), "OpenCL C"},
                                                 {CL_MAKE_VERSION(3, 0, 0), "OpenCL C"},
                                                 {CL_MAKE_VERSION(3, 1, 0), "OpenCL C"}};

constexpr std::array<cl_uchar, CL_UUID_SIZE_KHR> driver_uuid{"Heddle " HEDDLE_VERSION};

constexpr cl_ulong when(bool condition, cl_ulong value) { return condition ? value : 0; }

// Of cl_ext_float_atomics, which older headers lack. Each type has loads and stores, sums, and minima and maxima,
// in global and in local memory.
enum : cl_device_info { single_fp_atomics_query = 0x4231, double_fp_atomics_query, half_fp_atomics_query };
constexpr cl_bitfield all_fp_atomics = 0x70007;

constexpr cl_device_atomic_capabilities atomic_capabilities =
    CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP |
    when(has_feature("__opencl_c_atomic_order_acq_rel"), CL_DEVICE_ATOMIC_ORDER_ACQ_REL) |
    when(has_feature("__opencl_c_atomic_order_seq_cst"), CL_DEVICE_ATOMIC_ORDER_SEQ_CST) |
    when(has_feature("__opencl_c_atomic_scope_device"), CL_DEVICE_ATOMIC_SCOPE_DEVICE) |
    when(has_feature("__opencl_c_atomic_scope_all_devices"), CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);

constexpr cl_bitfield usm_access = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
constexpr cl_bitfield concurrent_usm_access = usm_access | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL |
                                              CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;

void answer_for_images(cl_device_info name, const Answer& answer) {
  switch (name) {
    case CL_DEVICE_IMAGE_SUPPORT: return answer.as<cl_bool>(has_images);
    case CL_DEVICE_MAX_READ_IMAGE_ARGS: return answer.as<cl_uint>(when(has_images, 128));
    case CL_DEVICE_MAX_WRITE_IMAGE_ARGS: return answer.as<cl_uint>(when(has_images, 64));
    case CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS: return answer.as<cl_uint>(when(has_read_write_images, 64));
    case CL_DEVICE_MAX_SAMPLERS: return answer.as<cl_uint>(when(has_images, 32));
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT: return answer.as<size_t>(when(has_images, max_image_2d_side));
    case CL_DEVICE_IMAGE3D_MAX_WIDTH:
    case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_DEPTH: return answer.as<size_t>(when(has_images, max_image_3d_side));
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE: return answer.as<size_t>(when(has_images, max_image_buffer_pixels));
    case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE: return answer.as<size_t>(when(has_images, max_image_layers));
    case CL_DEVICE_IMAGE_PITCH_ALIGNMENT:
    case CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT: return answer.as<cl_uint>(when(has_images_from_buffers, 1));
    default: refuse_query(name);
  }
}

void answer_for_spirv(cl_device_info name, const Answer& answer) {
  // Of cl_khr_spirv_queries, which older headers lack.
  enum : cl_device_info { instruction_sets_query = 0x12B9, extensions_query, capabilities_query };
  std::vector<cl_name_version> versions;
  std::string names;
  for (cl_version minor = 0; minor <= compiler::last_spirv_minor_version; ++minor) {
    versions.push_back({CL_MAKE_VERSION(1, minor, 0), "SPIR-V"});
    names += fmt::format("{}SPIR-V_1.{}", names.empty() ? "" : " ", minor);
  }
  switch (name) {
    case CL_DEVICE_IL_VERSION: return answer.text(names);
    case CL_DEVICE_ILS_WITH_VERSION: return answer.list<cl_name_version>(versions);
    case instruction_sets_query: return answer.list<const char*>(compiler::spirv_instruction_sets);
    case extensions_query: return answer.list<const char*>(compiler::spirv_extensions);
    case capabilities_query: return answer.list<spv::Capability>(compiler::spirv_capabilities);
    default: return answer_for_images(name, answer);
  }
}

void answer_for_kernels(const platform::GroupLimits& group, cl_device_info name, const Answer& answer) {
  switch (name) {
    case CL_DEVICE_OPENCL_C_VERSION: return answer.text("OpenCL C 1.2 Heddle");  // The last that needs no feature test.
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS: return answer.list<cl_name_version>(language_versions);
    case CL_DEVICE_OPENCL_C_FEATURES: return answer.list<cl_name_version>(language_features());
    case CL_DEVICE_EXECUTION_CAPABILITIES:
      return answer.as<cl_device_exec_capabilities>(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL);
    case CL_DEVICE_ADDRESS_BITS: return answer.as<cl_uint>(64);
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return answer.as<cl_uint>(static_cast<cl_uint>(group.sizes.size()));
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return answer.list<size_t>(group.sizes);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return answer.as<size_t>(group.items);
    case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return answer.as<size_t>(preferred_group_multiple);
    case CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: return answer.as<cl_bool>(CL_TRUE);
    case CL_DEVICE_LOCAL_MEM_SIZE: return answer.as<cl_ulong>(group.local_bytes);
    case CL_DEVICE_PRINTF_BUFFER_SIZE: return answer.as<size_t>(compiler::printf_buffer_bytes);

    // These four are promises, not limits that are enforced: constant memory is global memory.
    case CL_DEVICE_MAX_PARAMETER_SIZE: return answer.as<size_t>(2048);
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return answer.as<cl_ulong>(4 << 20);
    case CL_DEVICE_MAX_CONSTANT_ARGS: return answer.as<cl_uint>(64);
    case CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE:
    case CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE: return answer.as<size_t>(when(has_program_variables, 1 << 20));

    // SIMD lanes hold work-items, so a program gains nothing from vector types. Programs choose their vectors of
    // integers by the native widths too.
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG: return answer.as<cl_uint>(1);
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF: return answer.as<cl_uint>(when(has_halves, 1));
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE: return answer.as<cl_uint>(when(has_doubles, 1));
    case CL_DEVICE_HALF_FP_CONFIG: return answer.as<cl_device_fp_config>(when(has_halves, ieee_754));
    case CL_DEVICE_SINGLE_FP_CONFIG:
      return answer.as<cl_device_fp_config>(ieee_754 | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
    case CL_DEVICE_DOUBLE_FP_CONFIG: return answer.as<cl_device_fp_config>(when(has_doubles, ieee_754));

    case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES: return answer.as<cl_device_atomic_capabilities>(atomic_capabilities);
    case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
      return answer.as<cl_device_atomic_capabilities>(atomic_capabilities | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
                                                      CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM);
    case half_fp_atomics_query:
    case single_fp_atomics_query:
    case double_fp_atomics_query: return answer.as<cl_bitfield>(all_fp_atomics);
    case CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT:
    case CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT:
    case CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT: return answer.as<cl_uint>(0);  // The type's own.
    case CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT:
      return answer.as<cl_bool>(has_feature("__opencl_c_generic_address_space"));
    case CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT:
      return answer.as<cl_bool>(has_feature("__opencl_c_work_group_collective_functions"));

    // Absent: independent sub-groups, pipes, device-side enqueue and built-in kernels.
    case CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS:
    case CL_DEVICE_PIPE_SUPPORT:
    case CL_DEVICE_MAX_PIPE_ARGS:
    case CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS:
    case CL_DEVICE_PIPE_MAX_PACKET_SIZE:
    case CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE:
    case CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE:
    case CL_DEVICE_MAX_ON_DEVICE_QUEUES:
    case CL_DEVICE_MAX_ON_DEVICE_EVENTS: return answer.as<cl_uint>(0);
    case CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES:
    case CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES: return answer.as<cl_bitfield>(0);
    case CL_DEVICE_BUILT_IN_KERNELS: return answer.text("");
    case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION: return answer.list<cl_name_version>({});
    default: return answer_for_spirv(name, answer);
  }
}

// Returns false if the query is not one of these extensions'.
bool answer_for_gpu(const runtime::GpuFacts& gpu, cl_device_info name, const Answer& answer) {
  // NVIDIA's driver answers these too, though the Khronos headers lack them.
  enum : cl_device_info { copy_engines_nv = 0x4007, pci_bus_nv, pci_slot_nv, pci_domain_nv };
  const auto& [domain, bus, slot] = gpu.pci;
  switch (name) {
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: answer.as<cl_uint>(gpu.compute_capability[0]); break;
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: answer.as<cl_uint>(gpu.compute_capability[1]); break;
    case CL_DEVICE_REGISTERS_PER_BLOCK_NV: answer.as<cl_uint>(gpu.registers_per_block); break;
    case CL_DEVICE_WARP_SIZE_NV: answer.as<cl_uint>(gpu.warp_size); break;
    case CL_DEVICE_GPU_OVERLAP_NV: answer.as<cl_bool>(gpu.copy_engines != 0); break;
    case CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV: answer.as<cl_bool>(gpu.has_watchdog); break;
    case CL_DEVICE_INTEGRATED_MEMORY_NV: answer.as<cl_bool>(gpu.is_integrated); break;
    case copy_engines_nv: answer.as<cl_uint>(gpu.copy_engines); break;
    case pci_bus_nv: answer.as<cl_uint>(bus); break;
    case pci_slot_nv: answer.as<cl_uint>(slot << 3); break;  // With the function, 0, in its low bits.
    case pci_domain_nv: answer.as<cl_uint>(domain); break;
    case CL_DEVICE_PCI_BUS_INFO_KHR: answer.as<cl_device_pci_bus_info_khr>({domain, bus, slot, 0}); break;
    default: return false;
  }
  return true;
}

cl_uint simd_lanes(const platform::Device& device, cl_uint element_bytes) {
  return device.has_gpu ? 1 : std::max(device.vector_bytes / element_bytes, 1U);
}

void answer_for_device(const Device& device, cl_device_info name, const Answer& answer) {
  const platform::Device& hardware = device.description();
  switch (name) {
    case CL_DEVICE_TYPE: device_search::type_read(device.type()); return answer.as<cl_device_type>(device.type());
    case CL_DEVICE_NAME: return answer.text(device.name());
    case CL_DEVICE_VENDOR: return answer.text("Heddle");
    case CL_DEVICE_VENDOR_ID: return answer.as<cl_uint>(0);  // Heddle has none from Khronos or the PCI-SIG.
    case CL_DEVICE_UUID_KHR: return answer.list<cl_uchar>(device.uuid());
    case CL_DRIVER_UUID_KHR: return answer.list<cl_uchar>(driver_uuid);
    case CL_DEVICE_LUID_VALID_KHR: return answer.as<cl_bool>(CL_FALSE);
    case CL_DEVICE_LUID_KHR: return answer.list<cl_uchar>(std::array<cl_uchar, CL_LUID_SIZE_KHR>{});
    case CL_DEVICE_NODE_MASK_KHR: return answer.as<cl_uint>(0);
    case CL_DEVICE_PLATFORM: return answer.as<cl_platform_id>(Platform::get().handle());
    case CL_DEVICE_PROFILE: return answer.text("FULL_PROFILE");
    case CL_DEVICE_VERSION: return answer.text("OpenCL 3.1 Heddle");
    case CL_DEVICE_NUMERIC_VERSION: return answer.as<cl_version>(CL_MAKE_VERSION(3, 1, 0));
    // Programs that keep binaries key them on this, and a binary that is built unchecked has no lines.
    case CL_DRIVER_VERSION:
      return answer.text(settings().check == Check::kernels ? HEDDLE_VERSION "+check" : HEDDLE_VERSION);
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: return answer.text("v0000-01-01-00");  // None.
    case CL_DEVICE_EXTENSIONS: return answer.text(extension_names(&device));
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: return answer.list<cl_name_version>(extensions(&device));
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_LINKER_AVAILABLE:
    case CL_DEVICE_ENDIAN_LITTLE:
    case CL_DEVICE_PREFERRED_INTEROP_USER_SYNC: return answer.as<cl_bool>(CL_TRUE);
    case CL_DEVICE_ERROR_CORRECTION_SUPPORT: return answer.as<cl_bool>(CL_FALSE);
    case CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR:
      return answer.as<cl_bitfield>(CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR |
                                    CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR);
    case CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR: return answer.as<cl_command_queue_properties>(0);
    case command_buffer_queue_properties_query:
    case CL_DEVICE_QUEUE_ON_HOST_PROPERTIES: return answer.as<cl_command_queue_properties>(Queue::supported_flags);
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return answer.as<size_t>(1);

    case CL_DEVICE_MAX_NUM_SUB_GROUPS:
      return answer.as<cl_uint>(static_cast<cl_uint>(hardware.group_limits.items) / compiler::sub_group_sizes.front());
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
      return answer.list<size_t>(
          std::vector<size_t>(compiler::sub_group_sizes.begin(), compiler::sub_group_sizes.end()));
    case CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR:
      return answer.as<cl_bitfield>(CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR |
                                    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR);
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR:
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR: {
      const cl_bool is_quick = hardware.has_gpu;  // Whatever the signs, but with no saturation.
      return answer.as<cl_device_integer_dot_product_acceleration_properties_khr>({is_quick, is_quick, is_quick});
    }
    case CL_DEVICE_MAX_COMPUTE_UNITS: return answer.as<cl_uint>(hardware.compute_units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return answer.as<cl_uint>(hardware.clock_mhz);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return answer.as<cl_ulong>(hardware.memory_bytes + hardware.remote_bytes);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return answer.as<cl_ulong>(device.max_allocation_bytes());
    case CL_DEVICE_GLOBAL_MEM_CACHE_TYPE: return answer.as<cl_device_mem_cache_type>(CL_READ_WRITE_CACHE);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return answer.as<cl_ulong>(hardware.cache_bytes);
    case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE: return answer.as<cl_uint>(hardware.cache_line_bytes);
    case CL_DEVICE_LOCAL_MEM_TYPE: return answer.as<cl_device_local_mem_type>(hardware.has_gpu ? CL_LOCAL : CL_GLOBAL);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return answer.as<cl_bool>(!hardware.has_gpu && hardware.is_local);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return answer.as<cl_uint>(8 * compiler::max_alignment);
    case CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE: return answer.as<cl_uint>(compiler::max_alignment);
    case CL_DEVICE_SVM_CAPABILITIES:
      return answer.as<cl_device_svm_capabilities>(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER |
                                                   when(has_svm_atomics, CL_DEVICE_SVM_ATOMICS));
    case CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL: return answer.as<cl_bitfield>(usm_access);
    case CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL:
    case CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL: return answer.as<cl_bitfield>(concurrent_usm_access);

    case CL_DEVICE_REFERENCE_COUNT: return answer.as<cl_uint>(device.reported_references());
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return answer.as<cl_uint>(simd_lanes(hardware, sizeof(cl_float)));
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
      return answer.as<cl_uint>(has_doubles ? simd_lanes(hardware, sizeof(cl_double)) : 0);
    case CL_DEVICE_PARENT_DEVICE: return answer.as<cl_device_id>(handle_or_null(device.parent()));
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES: return answer.as<cl_uint>(device.max_sub_devices());
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN: return answer.as<cl_device_affinity_domain>(0);
    case CL_DEVICE_PARTITION_TYPE: return answer.list<cl_device_partition_property>(device.partition());
    case CL_DEVICE_PARTITION_PROPERTIES:
      return answer.list<cl_device_partition_property>(
          device.max_sub_devices() == 0
              ? PartitionProperties{0}
              : PartitionProperties{CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS});
    default:
      if (hardware.gpu && answer_for_gpu(*hardware.gpu, name, answer)) return;
      return answer_for_kernels(hardware.group_limits, name, answer);
  }
}

cl_int get_device_info(cl_device_id handle, cl_device_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetDeviceInfo", handle,
                 [&](const Device& device) { answer_for_device(device, name, {capacity, value, size}); });
}

}  // namespace

void add_device_info_entries(cl_icd_dispatch& table) { table.clGetDeviceInfo = get_device_info; }

}  // namespace heddle::icd
