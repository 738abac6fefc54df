// cl_intel_global_variable_access: the host reads and writes a program's variables. SYCL's device_global needs it.
#include <array>

#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/core/program.h"

namespace heddle::icd {
namespace {

// No header has these yet.
constexpr cl_command_type read_variable_command = 0x418E;
constexpr cl_command_type write_variable_command = 0x418F;

Slice variable_slice(Command& command, cl_program handle, const char* name, size_t size, size_t offset) {
  const Program& program = checked(handle);
  require(&program.context() == &command.context(), CL_INVALID_CONTEXT, "the program belongs to another context");
  const Ref<commands::Program> built = program.build_for(command.queue().device()).executable;
  require(static_cast<bool>(built), CL_INVALID_PROGRAM_EXECUTABLE,
          "the program has not been built for the queue's device");
  not_null(name, "name");
  const std::optional<compiler::HostVariable> variable = built->executable().host_variable(name);
  require(variable.has_value(), CL_INVALID_ARG_VALUE, "the program has no variable '{}'", name);
  require(offset <= variable->bytes && size <= variable->bytes - offset, CL_INVALID_VALUE,
          "{} bytes at offset {} do not lie within the {} of '{}'", size, offset, variable->bytes, name);
  return {{built->variables(), variable->offset + offset}, size};
}

cl_int enqueue_read_variable(cl_command_queue queue, cl_program program, const char* name, cl_bool blocking,
                             size_t size, size_t offset, void* to, cl_uint wait_count, const cl_event* waits,
                             cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueReadGlobalVariableINTEL", read_variable_command, queue, events, [&](Command& command) {
    const Slice from = variable_slice(command, program, name, size, offset);
    not_null(to, "ptr");
    command.submit_copy(from, command.host_pointer(to), blocking);
  });
}

cl_int enqueue_write_variable(cl_command_queue queue, cl_program program, const char* name, cl_bool blocking,
                              size_t size, size_t offset, const void* from, cl_uint wait_count, const cl_event* waits,
                              cl_event* event) {
  const Events events{wait_count, waits, event};
  return enqueue("clEnqueueWriteGlobalVariableINTEL", write_variable_command, queue, events, [&](Command& command) {
    const Slice to = variable_slice(command, program, name, size, offset);
    not_null(from, "ptr");
    command.submit_copy({command.host_pointer(from), size}, to.start, blocking);
  });
}

}  // namespace

std::span<const Extension> variable_functions() {
  static const std::array functions = {
      Extension{"clEnqueueReadGlobalVariableINTEL", reinterpret_cast<void*>(enqueue_read_variable)},
      Extension{"clEnqueueWriteGlobalVariableINTEL", reinterpret_cast<void*>(enqueue_write_variable)},
  };
  return functions;
}

}  // namespace heddle::icd
