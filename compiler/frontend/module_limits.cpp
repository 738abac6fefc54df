#include "compiler/frontend/module_limits.h"

#include <fmt/format.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/compiler.h"
#include "compiler/frontend/limits.h"
#include "compiler/ir/address_space.h"

namespace heddle::compiler {
namespace {

void check_variables(const llvm::Module& module, std::size_t source_bytes) {
  const std::size_t most_initialised = base_initialised_bytes + source_bytes * initialised_bytes_per_source_byte;
  std::uint64_t all = 0;
  std::uint64_t initialised = 0;
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.hasInitializer() || variable.getAddressSpace() == local_space) continue;
    const std::uint64_t bytes =
        llvm::alignTo(module.getDataLayout().getTypeAllocSize(variable.getValueType()).getFixedValue(),
                      variable.getAlign().valueOrOne());
    all += bytes;
    // Only writable zeros take no room in an object file.
    if (variable.isConstant() || !variable.getInitializer()->isNullValue()) initialised += bytes;
    if (initialised > most_initialised)
      throw Error(
          fmt::format("variable '{}' is too large: the limit is {} MiB for all constants and initialised variables",
                      variable.getName().str(), most_initialised >> 20));
    if (all > most_program_variable_bytes)
      throw Error(fmt::format("variable '{}' is too large: the limit is {} MiB for all variables at program scope",
                              variable.getName().str(), most_program_variable_bytes >> 20));
  }
}

void check_arguments(const llvm::Function& kernel) {
  std::uint64_t bytes = 0;
  for (const llvm::Argument& argument : kernel.args()) {
    bytes += argument.getPassPointeeByValueCopySize(kernel.getDataLayout());
    if (bytes > most_argument_bytes)
      throw Error(fmt::format("the arguments of kernel '{}' are too large: the limit is {} MiB", kernel.getName().str(),
                              most_argument_bytes >> 20));
  }
}

void check_vector(const llvm::Value& value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value.getType());
  if (vector && vector->getNumElements() > most_vector_components)
    throw Error(fmt::format("a vector of {} components is too large: the limit is {}", vector->getNumElements(),
                            most_vector_components));
}

}  // namespace

void check_module_limits(const llvm::Module& module, std::size_t source_bytes) {
  check_variables(module, source_bytes);
  const std::size_t most_instructions = base_instructions + source_bytes * instructions_per_source_byte;
  if (module.getInstructionCount() > most_instructions)
    throw Error(
        fmt::format("macros or initialisers make the program too large: it has {} instructions, and the limit is {}",
                    module.getInstructionCount(), most_instructions));
  for (const llvm::Function& function : module) {
    if (function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL) check_arguments(function);
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      check_vector(instruction);
      for (const llvm::Value* operand : instruction.operand_values()) check_vector(*operand);
    }
  }
}

}  // namespace heddle::compiler
