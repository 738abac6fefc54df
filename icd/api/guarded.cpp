#include "icd/api/guarded.h"

#include "support/log.h"

namespace heddle::icd {

cl_int report_failure(const char* call, const HandleSlot* subject) noexcept {
  cl_int code = CL_OUT_OF_RESOURCES;
  try {
    std::string cause;
    try {
      throw;
    } catch (const ApiError& error) {
      code = error.code();
      cause = error.what();
    } catch (const std::bad_alloc&) {
      code = CL_OUT_OF_HOST_MEMORY;
      cause = "out of memory";
    } catch (const std::exception& error) {
      cause = error.what();
    }
    const std::string message = fmt::format("{}: {}: {}", call, error_name(code), cause);
    warn(message);
    if (const Context* context = subject ? subject->object->listener() : nullptr) context->report(message);
    return code;
  } catch (...) {
    return code;  // There is no memory for the message, or the callback threw.
  }
}

}  // namespace heddle::icd
