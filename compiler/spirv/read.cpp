#include "compiler/spirv/read.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/TargetParser/Triple.h>

#include "compiler/frontend/module_limits.h"
#include "compiler/frontend/options.h"
#include "compiler/ir/context.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/units.h"
#include "compiler/ir/uses.h"
#include "compiler/spirv/builtin_variables.h"
#include "compiler/spirv/constants.h"
#include "compiler/spirv/functions.h"
#include "compiler/spirv/kernels.h"
#include "compiler/spirv/requirements.h"

namespace heddle::compiler::spirv {
namespace {

// Clang's.
constexpr const char* spir64_triple = "spir64-unknown-unknown";
constexpr const char* spir64_layout =
    "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1";

void fuse_if_allowed(llvm::Instruction& sum) {
  const bool subtracts = sum.getOpcode() == llvm::Instruction::FSub;
  if ((!subtracts && sum.getOpcode() != llvm::Instruction::FAdd) || !sum.hasAllowContract()) return;
  for (const unsigned side : {0U, 1U}) {
    auto* product = llvm::dyn_cast<llvm::Instruction>(sum.getOperand(side));
    if (!product || product->getOpcode() != llvm::Instruction::FMul || !product->hasAllowContract() ||
        !product->hasOneUse() || product->getParent() != sum.getParent())
      continue;
    llvm::IRBuilder<> builder(&sum);
    std::array terms{product->getOperand(0), product->getOperand(1), sum.getOperand(1 - side)};
    if (llvm::Value*& negated = side == 0 ? terms[2] : terms[0]; subtracts) negated = builder.CreateFNeg(negated);
    replace_and_erase(sum, builder.CreateIntrinsic(sum.getType(), llvm::Intrinsic::fmuladd, terms));
    product->eraseFromParent();
    return;
  }
}

// Which products are fused is settled here, as Clang settles it, so that every variant of a kernel rounds alike.
void fuse_products(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    fuse_if_allowed(instruction);
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
}

}  // namespace

SpecialisationSizes inspect_module(std::string_view bytes) { return specialisation_sizes(Outline(bytes)); }

Unit read_module(std::string_view bytes, std::string_view options, const Specialisations& specialisations) {
  const BuildOptions parsed = parse_build_options(options);
  const Outline outline(bytes);
  check_requirements(outline);
  Context context;
  llvm::Module module("program", context.llvm());
  module.setTargetTriple(llvm::Triple(spir64_triple));
  module.setDataLayout(spir64_layout);

  Definitions definitions(outline, module);
  read_declarations(definitions, specialisations);
  read_functions(definitions);
  lower_builtin_variables(definitions);
  make_kernels(definitions, llvm::is_contained(parsed.clang_arguments, "-cl-uniform-work-group-size"));
  run_on_each_function("fuse_products", fuse_products, module);
  run_passes(module, "globaldce");

  check_module_limits(module, bytes.size());
  note_gpu_options(module, parsed.gpu);
  return write_unit(module);
}

}  // namespace heddle::compiler::spirv
