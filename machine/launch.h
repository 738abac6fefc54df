// Ready-made work that runs a kernel over a range, for Sequence::submit.
#pragma once

#include <cstddef>
#include <span>

#include "compiler/kernel_info.h"
#include "machine/program.h"
#include "runtime/handle.h"
#include "runtime/work.h"

namespace heddle::machine {

// An argument that points into a handle: a buffer, or an image's pixels. The slice's address on the worker that runs
// the launch is stored in the first 8 bytes of the argument. What the kernel does to it is known from its code.
struct Binding {
  std::size_t argument;  // An index into KernelInfo::arguments.
  runtime::Slice slice;
};

struct Launch {
  Program& program;
  compiler::KernelId kernel;
  // KernelInfo::block_bytes, at any alignment; it is copied. It is complete but for the bound addresses and the
  // header's range of groups and printf_buffer. Unbound pointers keep the value that they have here.
  std::span<const std::byte> block;
  std::span<const Binding> bindings;
  // The kernel is given plain host pointers (SVM), in the block or in memory. It then runs on the CPU, as a fence.
  bool uses_host_pointers = false;
  bool awaits_code = false;  // It is submitted to wait for generate_code_ahead.
};

// Submitting the work generates its code if need be, and so may throw compiler::Error. What the kernel prints is on
// standard output, in its sequence's order, before the task is complete. Program-scope variables need no binding.
runtime::WorkPtr launch(const Launch& launch);

}  // namespace heddle::machine
