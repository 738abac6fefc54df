// The OpenCL API as the tests use it: owned handles, checked calls and typed queries.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>

#include <source_location>
#include <string>
#include <utility>
#include <vector>

namespace heddle::conformance {

// Throws unless the status is CL_SUCCESS, which fails the test and names the caller's line.
void check(cl_int status, std::source_location where = std::source_location::current());

// Passed as a call's errcode_ret, checks it at the end of the statement: clCreateUserEvent(context, Checked()).
class Checked {
 public:
  explicit Checked(std::source_location where = std::source_location::current()) : where_(where) {}
  ~Checked() noexcept(false) { check(status_, where_); }  // NOLINT(bugprone-exception-escape)
  operator cl_int*() { return &status_; }

 private:
  std::source_location where_;
  cl_int status_ = CL_SUCCESS;
};

// Owns one reference, and converts to the handle.
template <class Handle, cl_int (*release)(Handle)>
class Owned {
 public:
  Owned(Handle handle = nullptr) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Owned& operator=(Owned other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_) release(handle_);
  }

  operator Handle() const { return handle_; }
  Handle get() const { return handle_; }
  // As a list of one.
  const Handle* list() const { return &handle_; }
  // For a call that returns the handle through a pointer.
  Handle* out() {
    *this = Owned();
    return &handle_;
  }

 private:
  Handle handle_;
};

using Context = Owned<cl_context, clReleaseContext>;
using Queue = Owned<cl_command_queue, clReleaseCommandQueue>;
using Memory = Owned<cl_mem, clReleaseMemObject>;
using Sampler = Owned<cl_sampler, clReleaseSampler>;
using Program = Owned<cl_program, clReleaseProgram>;
using Kernel = Owned<cl_kernel, clReleaseKernel>;
using Event = Owned<cl_event, clReleaseEvent>;

// The headers give the names of queries as ints.
inline cl_uint as_key(int name) { return static_cast<cl_uint>(name); }
template <class Key>
const Key& as_key(const Key& key) {
  return key;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the caller's expression.
}

// The answer to a clGet*Info query: info_list<size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES).
template <class T, class Query, class... Keys>
std::vector<T> info_list(Query query, const Keys&... keys) {
  size_t bytes = 0;
  check(query(as_key(keys)..., 0, nullptr, &bytes));
  check(bytes % sizeof(T) == 0 ? CL_SUCCESS : CL_INVALID_VALUE);
  std::vector<T> values(bytes / sizeof(T));
  if (bytes != 0) check(query(as_key(keys)..., bytes, values.data(), nullptr));
  return values;
}

template <class T, class Query, class... Keys>
T info(Query query, const Keys&... keys) {
  const std::vector<T> values = info_list<T>(query, keys...);
  check(values.size() == 1 ? CL_SUCCESS : CL_INVALID_VALUE);
  return values.front();
}

template <class Query, class... Keys>
std::string info_text(Query query, const Keys&... keys) {
  const std::vector<char> text = info_list<char>(query, keys...);
  return text.empty() ? "" : text.data();
}

}  // namespace heddle::conformance
