// Kernel objects, their arguments, and what can be asked about them.
#include "icd/core/kernel.h"
#include <numeric>
#include "support/arithmetic.h"

#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/core/capabilities.h"

namespace heddle::icd {
namespace {

using compiler::ArgumentInfo;
using compiler::ArgumentKind;

cl_kernel create_kernel(cl_program handle, const char* name, cl_int* status) {
  return guarded("clCreateKernel", handle, status, [&](Program& program) {
    program.build_loaded_binaries();
    return create<Kernel>(program, not_null(name, "kernel_name"));
  });
}

cl_int create_kernels_in_program(cl_program handle, cl_uint capacity, cl_kernel* handles, cl_uint* count) {
  return guarded("clCreateKernelsInProgram", handle, [&](Program& program) {
    program.build_loaded_binaries();
    std::vector<Ref<Kernel>> kernels;
    for (const std::string& name : program.kernel_names()) {
      try {
        kernels.push_back(make_ref<Kernel>(program, name));
      } catch (const ApiError& error) {
        if (error.code() != CL_INVALID_KERNEL_DEFINITION) throw;  // Those that differ between devices are left out.
      }
    }
    require(!handles || capacity >= kernels.size(), CL_INVALID_VALUE, "there are {} kernels, and room for {}",
            kernels.size(), capacity);
    for (size_t i = 0; handles && i < kernels.size(); ++i) handles[i] = hand_out(*kernels[i]);
    if (count) *count = static_cast<cl_uint>(kernels.size());
  });
}

cl_kernel clone_kernel(cl_kernel handle, cl_int* status) {
  return guarded("clCloneKernel", handle, status, [](const Kernel& kernel) { return hand_out(*kernel.clone()); });
}

cl_int set_kernel_arg(cl_kernel handle, cl_uint index, size_t size, const void* value) {
  return guarded("clSetKernelArg", handle, [&](Kernel& kernel) { kernel.set_argument(index, size, value); });
}

cl_int get_kernel_info(cl_kernel handle, cl_kernel_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetKernelInfo", handle, [&](const Kernel& kernel) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_KERNEL_FUNCTION_NAME: return answer.text(kernel.info().name);
      case CL_KERNEL_NUM_ARGS: return answer.as<cl_uint>(static_cast<cl_uint>(kernel.info().parameters().size()));
      case CL_KERNEL_REFERENCE_COUNT: return answer.as<cl_uint>(kernel.reported_references());
      case CL_KERNEL_CONTEXT: return answer.as<cl_context>(kernel.context().handle());
      case CL_KERNEL_PROGRAM: return answer.as<cl_program>(kernel.program().handle());
      case CL_KERNEL_ATTRIBUTES: return answer.text(kernel.program().has_source() ? kernel.info().attributes : "");
      default: refuse_query(name);
    }
  });
}

// A null device stands for the program's only one.
const Device& device_for(const Kernel& kernel, cl_device_id device) {
  const Devices& devices = kernel.program().devices();
  return !device && devices.size() == 1 ? *devices.front() : checked_among(devices, device, "program");
}

cl_int get_kernel_work_group_info(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info name,
                                  size_t capacity, void* value, size_t* size) {
  return guarded("clGetKernelWorkGroupInfo", handle, [&](const Kernel& kernel) {
    const compiler::KernelInfo& info = kernel.info(device_for(kernel, device));
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_KERNEL_WORK_GROUP_SIZE:
        return answer.as<size_t>(most_items_in_group(info, device_for(kernel, device).description()));
      case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
        return answer.list<size_t>(info.required_local_size.value_or(compiler::Extent{}));
      case CL_KERNEL_LOCAL_MEM_SIZE: return answer.as<cl_ulong>(kernel.local_bytes(info));
      case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return answer.as<size_t>(preferred_group_multiple);
      case CL_KERNEL_PRIVATE_MEM_SIZE: return answer.as<cl_ulong>(info.private_bytes);
      case CL_KERNEL_SPILL_MEM_SIZE_INTEL: return answer.as<cl_ulong>(0);
      case CL_KERNEL_GLOBAL_WORK_SIZE: refuse(CL_INVALID_VALUE, "only a built-in kernel has a global work size");
      default: refuse_query(name);
    }
  });
}

// A size_t for each dimension.
size_t dimensions_in(size_t bytes) {
  require(bytes % sizeof(size_t) == 0 && bytes >= sizeof(size_t) && bytes <= sizeof(compiler::Extent), CL_INVALID_VALUE,
          "{} bytes are not a local size of 1 to 3 dimensions", bytes);
  return bytes / sizeof(size_t);
}

cl_int get_kernel_sub_group_info(cl_kernel handle, cl_device_id device, cl_kernel_sub_group_info name,
                                 size_t input_size, const void* input, size_t capacity, void* value, size_t* size) {
  return guarded("clGetKernelSubGroupInfo", handle, [&](const Kernel& kernel) {
    const compiler::KernelInfo& info = kernel.info(device_for(kernel, device));
    const size_t width = info.sub_group_size();
    const size_t most_sub_groups =
        divide_up(most_items_in_group(info, device_for(kernel, device).description()), width);
    const Answer answer{capacity, value, size};
    const auto items = [](std::span<const size_t> sizes) {
      return std::reduce(sizes.begin(), sizes.end(), size_t{1}, std::multiplies());
    };
    const auto input_items = [&] {
      return items({static_cast<const size_t*>(not_null(input, "input_value")), dimensions_in(input_size)});
    };
    switch (name) {
      case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
        input_items();  // They must be valid, though the answer is the same for all.
        return answer.as<size_t>(width);
      case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: return answer.as<size_t>(divide_up(input_items(), width));
      case CL_KERNEL_MAX_NUM_SUB_GROUPS: return answer.as<size_t>(most_sub_groups);
      case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL: return answer.as<size_t>(info.required_sub_group_size.value_or(0));
      case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return answer.as<size_t>(0);
      case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: {
        require(input_size == sizeof(size_t), CL_INVALID_VALUE, "the input is one size_t, not {} bytes", input_size);
        const size_t count = input_items();
        compiler::Extent local = info.required_local_size.value_or(compiler::Extent{count * width, 1, 1});
        const std::span shown(local.data(), value ? dimensions_in(capacity) : local.size());
        if (count == 0 || count > most_sub_groups || items(shown) != count * width) local = {};
        return answer.list<size_t>(shown);
      }
      default: refuse_query(name);
    }
  });
}

cl_kernel_arg_address_qualifier address_qualifier(const ArgumentInfo& argument) {
  switch (argument.kind) {
    case ArgumentKind::global_pointer:
    case ArgumentKind::image: return CL_KERNEL_ARG_ADDRESS_GLOBAL;
    case ArgumentKind::constant_pointer: return CL_KERNEL_ARG_ADDRESS_CONSTANT;
    case ArgumentKind::local_pointer: return CL_KERNEL_ARG_ADDRESS_LOCAL;
    default: return CL_KERNEL_ARG_ADDRESS_PRIVATE;
  }
}

cl_kernel_arg_access_qualifier access_qualifier(const ArgumentInfo& argument) {
  switch (argument.image_access) {
    case compiler::ImageAccess::read_only: return CL_KERNEL_ARG_ACCESS_READ_ONLY;
    case compiler::ImageAccess::write_only: return CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
    case compiler::ImageAccess::read_write: return CL_KERNEL_ARG_ACCESS_READ_WRITE;
    default: return CL_KERNEL_ARG_ACCESS_NONE;
  }
}

cl_kernel_arg_type_qualifier type_qualifier(const ArgumentInfo& argument) {
  cl_kernel_arg_type_qualifier qualifiers = CL_KERNEL_ARG_TYPE_NONE;
  if (argument.is_const) qualifiers |= CL_KERNEL_ARG_TYPE_CONST;
  if (argument.is_restrict) qualifiers |= CL_KERNEL_ARG_TYPE_RESTRICT;
  if (argument.is_volatile) qualifiers |= CL_KERNEL_ARG_TYPE_VOLATILE;
  return qualifiers;
}

cl_int get_kernel_arg_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info name, size_t capacity, void* value,
                           size_t* size) {
  return guarded("clGetKernelArgInfo", handle, [&](const Kernel& kernel) {
    const ArgumentInfo& argument = kernel.parameter(index);
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
        return answer.as<cl_kernel_arg_address_qualifier>(address_qualifier(argument));
      case CL_KERNEL_ARG_ACCESS_QUALIFIER: return answer.as<cl_kernel_arg_access_qualifier>(access_qualifier(argument));
      case CL_KERNEL_ARG_TYPE_QUALIFIER: return answer.as<cl_kernel_arg_type_qualifier>(type_qualifier(argument));
      case CL_KERNEL_ARG_TYPE_NAME: return answer.text(argument.type_name);
      case CL_KERNEL_ARG_NAME: return answer.text(argument.name);
      default: refuse_query(name);
    }
  });
}

}  // namespace

void add_kernel_entries(cl_icd_dispatch& table) {
  table.clCreateKernel = create_kernel;
  table.clCreateKernelsInProgram = create_kernels_in_program;
  table.clCloneKernel = clone_kernel;
  table.clSetKernelArg = set_kernel_arg;
  table.clGetKernelInfo = get_kernel_info;
  table.clGetKernelWorkGroupInfo = get_kernel_work_group_info;
  table.clGetKernelSubGroupInfo = table.clGetKernelSubGroupInfoKHR = get_kernel_sub_group_info;
  table.clGetKernelArgInfo = get_kernel_arg_info;
  table.clRetainKernel = [](cl_kernel kernel) { return retain("clRetainKernel", kernel); };
  table.clReleaseKernel = [](cl_kernel kernel) { return release("clReleaseKernel", kernel); };
}

}  // namespace heddle::icd
