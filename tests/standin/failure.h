// How the stand-in's insides report an error. The entry points turn it into their result.
#pragma once

#include <cuda.h>
#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace heddle::standin {

struct Failure : std::runtime_error {
  Failure(CUresult result, const std::string& cause) : std::runtime_error(cause), result(result) {}
  CUresult result;
};

template <class... Arguments>
[[noreturn]] void fail(CUresult result, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw Failure(result, fmt::format(cause, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void require(bool condition, CUresult result, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  if (!condition) fail(result, cause, std::forward<Arguments>(arguments)...);
}

}  // namespace heddle::standin
