#include <llvm/IR/Verifier.h>

#include "compiler/ir/context.h"
#include "compiler/ir/units.h"
#include "compiler/spirv/read.h"
#include "tests/robustness/fuzz/fuzz.h"

void heddle::fuzz(std::string_view input) {
  compiler::Unit unit;
  try {
    compiler::Specialisations values;
    for (const auto& [id, bytes] : compiler::spirv::inspect_module(input)) values[id] = input.size();
    unit = compiler::spirv::read_module(input, "", values);
  } catch (const compiler::Error& error) {
    return expect(*error.what() != '\0', "a refusal has a reason");
  }
  compiler::Context context;
  expect(!llvm::verifyModule(*compiler::read_unit(context.llvm(), unit), &llvm::errs()), "the IR is valid");
}
