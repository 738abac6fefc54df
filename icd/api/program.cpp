// Making programs, and asking about them.
#include "icd/core/program.h"
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"

namespace heddle::icd {
namespace {

cl_program create_program_with_source(cl_context handle, cl_uint count, const char** strings, const size_t* lengths,
                                      cl_int* status) {
  return guarded("clCreateProgramWithSource", handle, status, [&](Context& context) {
    require(strings && count != 0, CL_INVALID_VALUE, "the list of strings is null or empty");
    std::string source;
    for (size_t i = 0; i < count; ++i) {
      not_null(strings[i], "one of the strings");
      // Programs often count the terminating null in.
      source.append(strings[i], lengths && lengths[i] != 0 ? strnlen(strings[i], lengths[i]) : std::strlen(strings[i]));
    }
    return create<Program>(context, std::move(source));
  });
}

cl_program create_program_with_il(cl_context handle, const void* il, size_t length, cl_int* status) {
  return guarded("clCreateProgramWithIL", handle, status, [&](Context& context) {
    require(il && length != 0, CL_INVALID_VALUE, "il is null or empty");
    const std::string_view bytes(static_cast<const char*>(il), length);
    compiler::Result<compiler::SpecialisationSizes> constants = compiler::compiler().inspect_spirv(bytes);
    require(constants.outcome == compiler::Outcome::success, CL_INVALID_VALUE, "{}", constants.log);
    return create<Program>(context, SpirvModule{std::string(bytes), std::move(constants.product)});
  });
}

cl_int set_program_specialization_constant(cl_program handle, cl_uint id, size_t size, const void* value) {
  return guarded("clSetProgramSpecializationConstant", handle,
                 [&](Program& program) { program.specialise(compiler::SpecialisationId{id}, size, value); });
}

Devices listed_devices(const Context& context, cl_uint count, const cl_device_id* handles) {
  require(handles && count != 0, CL_INVALID_VALUE, "the list of devices is null or empty");
  return chosen_devices(context.devices(), count, handles, "context");
}

cl_program create_program_with_binary(cl_context handle, cl_uint count, const cl_device_id* device_handles,
                                      const size_t* lengths, const unsigned char** bytes, cl_int* binary_status,
                                      cl_int* status) {
  return guarded("clCreateProgramWithBinary", handle, status, [&](Context& context) {
    Devices devices = listed_devices(context, count, device_handles);
    require(lengths && bytes, CL_INVALID_VALUE, "lengths or binaries is null");
    std::vector<Binary> binaries(count);
    std::exception_ptr first_error;
    for (size_t i = 0; i < count; ++i) {
      cl_int code = CL_SUCCESS;
      try {
        require(bytes[i] && lengths[i] != 0, CL_INVALID_VALUE, "binary {} is null or empty", i);
        binaries[i] = unpack_binary({reinterpret_cast<const char*>(bytes[i]), lengths[i]});
      } catch (const ApiError& error) {
        code = error.code();
        if (!first_error) first_error = std::current_exception();
      }
      if (binary_status) binary_status[i] = code;
    }
    if (first_error) std::rethrow_exception(first_error);
    return create<Program>(context, std::move(devices), std::move(binaries));
  });
}

cl_program create_program_with_built_in_kernels(cl_context handle, cl_uint count, const cl_device_id* devices,
                                                const char* /*names*/, cl_int* status) {
  return guarded("clCreateProgramWithBuiltInKernels", handle, status, [&](Context& context) -> cl_program {
    listed_devices(context, count, devices);
    refuse(CL_INVALID_VALUE, "there are no built-in kernels");
  });
}

std::string kernel_names(const Program& program) {
  std::string names;
  for (const std::string& name : program.kernel_names()) names.append(names.empty() ? "" : ";").append(name);
  return names;
}

std::vector<size_t> binary_sizes(const Program& program) {
  std::vector<size_t> sizes;
  for (const Build& build : program.builds()) sizes.push_back(build.binary ? packed_size(*build.binary) : 0);
  return sizes;
}

// The program gives a pointer for each device, and we write where those that are not null point.
void give_binaries(const Program& program, const Answer& answer) {
  const std::vector<Build> builds = program.builds();
  answer.reserve(builds.size() * sizeof(char*));
  auto* const destinations = static_cast<char**>(answer.value);
  for (size_t i = 0; destinations && i < builds.size(); ++i)
    if (destinations[i] && builds[i].binary) std::ranges::copy(pack_binary(*builds[i].binary), destinations[i]);
}

cl_int get_program_info(cl_program handle, cl_program_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetProgramInfo", handle, [&](const Program& program) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_PROGRAM_REFERENCE_COUNT: return answer.as<cl_uint>(program.reported_references());
      case CL_PROGRAM_CONTEXT: return answer.as<cl_context>(program.context().handle());
      case CL_PROGRAM_NUM_DEVICES: return answer.as<cl_uint>(static_cast<cl_uint>(program.devices().size()));
      case CL_PROGRAM_DEVICES: return answer.list<cl_device_id>(handles_of(program.devices()));
      case CL_PROGRAM_SOURCE: return answer.text(program.source());
      case CL_PROGRAM_IL: return answer.bytes(program.spirv().data(), program.spirv().size());
      case CL_PROGRAM_BINARY_SIZES: return answer.list<size_t>(binary_sizes(program));
      case CL_PROGRAM_BINARIES: return give_binaries(program, answer);
      case CL_PROGRAM_NUM_KERNELS: return answer.as<size_t>(program.kernel_names().size());
      case CL_PROGRAM_KERNEL_NAMES: return answer.text(kernel_names(program));
      case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
      case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
        program.executables();  // Refuses if there is none.
        return answer.as<cl_bool>(CL_FALSE);
      default: refuse_query(name);
    }
  });
}

}  // namespace

void add_program_entries(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = create_program_with_source;
  table.clCreateProgramWithIL = create_program_with_il;
  table.clSetProgramSpecializationConstant = set_program_specialization_constant;
  table.clCreateProgramWithBinary = create_program_with_binary;
  table.clCreateProgramWithBuiltInKernels = create_program_with_built_in_kernels;
  table.clGetProgramInfo = get_program_info;
  table.clRetainProgram = [](cl_program program) { return retain("clRetainProgram", program); };
  table.clReleaseProgram = [](cl_program program) { return release("clReleaseProgram", program); };
}

}  // namespace heddle::icd
