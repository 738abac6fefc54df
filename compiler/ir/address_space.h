// SPIR's address spaces, which the IR keeps until a target lowers it.
#pragma once

namespace heddle::compiler {

enum AddressSpace : unsigned {
  private_space = 0,
  global_space = 1,
  constant_space = 2,
  local_space = 3,
  generic_space = 4,
};

}  // namespace heddle::compiler
