// The container that CL_PROGRAM_BINARIES hands out: portable IR, so that it loads on any machine.
//
//   bytes 0-7    "HEDDLE\r\n"
//   bytes 8-11   the format's version
//   bytes 12-15  CRC-32 of all that follows
//   bytes 16-19  cl_program_binary_type
//   then         LLVM bitcode
// Numbers are little-endian.
#pragma once

#include <string>
#include <string_view>

#include "compiler/compiler.h"
#include "icd/core/opencl.h"

namespace heddle::icd {

struct Binary {
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  compiler::Unit unit;
};

std::size_t packed_size(const Binary& binary);
std::string pack_binary(const Binary& binary);

// Refuses with CL_INVALID_BINARY what is foreign, damaged or of a later version.
Binary unpack_binary(std::string_view bytes);

}  // namespace heddle::icd
