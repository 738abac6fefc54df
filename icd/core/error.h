// How a check refuses a call: with the specification's code and a message that names the cause.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

#include "icd/core/opencl.h"

namespace heddle::icd {

class ApiError : public std::runtime_error {
 public:
  ApiError(cl_int code, const std::string& cause) : std::runtime_error(cause), code_(code) {}
  cl_int code() const { return code_; }

 private:
  cl_int code_;
};

[[noreturn, gnu::cold]] void throw_api_error(cl_int code, fmt::string_view cause, fmt::format_args values);

template <class... Values>
[[noreturn]] void refuse(cl_int code, fmt::format_string<const Values&...> cause, const Values&... values) {
  throw_api_error(code, cause, fmt::make_format_args(values...));
}

// Formats nothing unless the check fails.
template <class... Values>
void require(bool holds, cl_int code, fmt::format_string<const Values&...> cause, const Values&... values) {
  if (!holds) [[unlikely]]
    throw_api_error(code, cause, fmt::make_format_args(values...));
}

// CL_INVALID_VALUE if the parameter is null.
template <class Pointer>
Pointer not_null(Pointer pointer, const char* parameter) {
  require(pointer != nullptr, CL_INVALID_VALUE, "{} is null", parameter);
  return pointer;
}

// "CL_INVALID_VALUE"
std::string error_name(cl_int code);

}  // namespace heddle::icd
