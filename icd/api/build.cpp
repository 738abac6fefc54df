// Building, compiling and linking programs. Each call does its work, and calls its callback, before it returns.
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/core/program.h"

namespace heddle::icd {
namespace {

using Callback = void (*)(cl_program, void* user_data);

std::string or_empty(const char* options) { return options ? options : ""; }

void require_success(const BuildResult& result, cl_int invalid_options, cl_int failure) {
  require(result.outcome == compiler::Outcome::success,
          result.outcome == compiler::Outcome::invalid_options ? invalid_options : failure, "{}", result.log);
}

cl_int build_program(cl_program handle, cl_uint device_count, const cl_device_id* device_handles, const char* options,
                     Callback callback, void* user_data) {
  return guarded("clBuildProgram", handle, [&](Program& program) {
    require_callback_for(callback, user_data);
    const Devices devices = chosen_devices(program.devices(), device_count, device_handles, "program");
    const BuildResult result = program.build(devices, or_empty(options));
    if (callback) callback(handle, user_data);
    require_success(result, CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE);
  });
}

cl_int compile_program(cl_program handle, cl_uint device_count, const cl_device_id* device_handles, const char* options,
                       cl_uint header_count, const cl_program* header_programs, const char** header_names,
                       Callback callback, void* user_data) {
  return guarded("clCompileProgram", handle, [&](Program& program) {
    require_callback_for(callback, user_data);
    const Devices devices = chosen_devices(program.devices(), device_count, device_handles, "program");
    require(header_count == 0 || (header_programs && header_names), CL_INVALID_VALUE,
            "the lists of headers and their names do not agree with the count, {}", header_count);
    std::vector<compiler::Header> headers;
    for (size_t i = 0; i < header_count; ++i) {
      compiler::Header header{not_null(header_names[i], "a header's name"),
                              checked_in(program.context(), header_programs[i]).source()};
      // Of several with one name, the first counts.
      if (std::ranges::count(headers, header.name, &compiler::Header::name) == 0) headers.push_back(std::move(header));
    }
    const BuildResult result = program.compile(devices, or_empty(options), headers);
    if (callback) callback(handle, user_data);
    require_success(result, CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE);
  });
}

cl_program link_program(cl_context handle, cl_uint device_count, const cl_device_id* device_handles,
                        const char* options, cl_uint input_count, const cl_program* input_handles, Callback callback,
                        void* user_data, cl_int* status) {
  cl_program linked = nullptr;  // A link that fails returns it too, for its log.
  const cl_int code = guarded("clLinkProgram", handle, [&](Context& context) {
    require_callback_for(callback, user_data);
    Devices devices = chosen_devices(context.devices(), device_count, device_handles, "context");
    require(input_handles && input_count != 0, CL_INVALID_VALUE, "the list of programs is null or empty");
    std::vector<const Program*> inputs;
    for (cl_program input : std::span(input_handles, input_count)) inputs.push_back(&checked_in(context, input));
    const Ref<Program> program = make_ref<Program>(context, std::move(devices));
    const BuildResult result = program->link(inputs, or_empty(options));
    if (result.outcome != compiler::Outcome::invalid_options) {
      linked = hand_out(*program);
      if (callback) callback(linked, user_data);
    }
    require_success(result, CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE);
  });
  if (status) *status = code;
  return linked;
}

cl_int get_program_build_info(cl_program handle, cl_device_id device, cl_program_build_info name, size_t capacity,
                              void* value, size_t* size) {
  return guarded("clGetProgramBuildInfo", handle, [&](const Program& program) {
    const Build build = program.build_for(checked_among(program.devices(), device, "program"));
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_PROGRAM_BUILD_STATUS: return answer.as<cl_build_status>(build.status);
      case CL_PROGRAM_BUILD_OPTIONS: return answer.text(build.options);
      case CL_PROGRAM_BUILD_LOG: return answer.text(build.log);
      case CL_PROGRAM_BINARY_TYPE:
        return answer.as<cl_program_binary_type>(build.binary ? build.binary->type : CL_PROGRAM_BINARY_TYPE_NONE);
      case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        return answer.as<size_t>(build.executable ? build.executable->executable().program_variable_bytes() : 0);
      default: refuse_query(name);
    }
  });
}

}  // namespace

void add_build_entries(cl_icd_dispatch& table) {
  table.clBuildProgram = build_program;
  table.clCompileProgram = compile_program;
  table.clLinkProgram = link_program;
  table.clGetProgramBuildInfo = get_program_build_info;
}

}  // namespace heddle::icd
