#include "compiler/kernel/linked_program.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/builtins/link.h"
#include "compiler/check/debug_lines.h"
#include "compiler/check/marks.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/dump.h"
#include "compiler/ir/host_name.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/units.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/components.h"
#include "compiler/kernel/describe.h"
#include "compiler/kernel/inline.h"
#include "compiler/kernel/member_pointers.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

struct LinkedModule {
  std::unique_ptr<llvm::Module> module;
  PrintfStrings printf_strings;
};

LinkedModule link_for(Target target, Context& context, const Unit& unit, bool is_checked = false) {
  LinkedModule linked{read_unit(context.llvm(), unit)};
  run_pass("narrow_component_stores", narrow_component_stores, *linked.module);
  if (is_checked) run_pass("narrow_component_loads", narrow_component_loads, *linked.module);
  if (target == Target::gpu)
    llvm::StripDebugInfo(*linked.module);
  else if (is_checked)
    run_pass("mark_program", checking::mark_program, *linked.module);
  else
    run_pass("drop_unwanted_lines", checking::drop_unwanted_lines, *linked.module);
  // From here on, noinline marks the built-ins' slow paths alone.
  for (llvm::Function& function : *linked.module) {
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
    // Likewise for the errors that are allowed: the program's own division gives the same bits on every worker.
    for (llvm::Instruction& instruction : llvm::instructions(function))
      instruction.setMetadata(llvm::LLVMContext::MD_fpmath, nullptr);
  }
  linked.module->setModuleInlineAsm("");
  linked.printf_strings = run_pass("lower_printf", lower_printf, *linked.module);
  run_pass("link_builtins", link_builtins, *linked.module, target);
  context.throw_if_failed();
  run_pass("lift_member_pointers", lift_member_pointers, *linked.module);
  return linked;
}

bool defines_program_variable(const llvm::GlobalVariable& variable) {
  return is_program_variable(variable) && !variable.isDeclaration();
}

// Also gives them symbols of their own.
VariableLayout lay_out_program_variables(llvm::Module& module) {
  const llvm::DataLayout& data = module.getDataLayout();
  VariableLayout layout;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!defines_program_variable(variable)) continue;
    std::string exported_name = variable.hasLocalLinkage() ? "" : variable.getName().str();
    variable.setName("variable." + variable.getName().str());
    variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
    const llvm::Align alignment = data.getPreferredAlign(&variable);
    const std::size_t offset = llvm::alignTo(layout.bytes, alignment);
    const std::size_t bytes = data.getTypeAllocSize(variable.getValueType());
    layout.variables.push_back({variable.getName().str(), offset, bytes, variable.getInitializer()->isNullValue(),
                                host_name_of(variable).str(), std::move(exported_name)});
    layout.bytes = offset + std::max<std::size_t>(bytes, 1);  // An empty structure has an address too.
    layout.alignment = std::max<std::size_t>(layout.alignment, alignment.value());
    layout.can_move &=
        alignment <= max_alignment && !variable.getInitializer()->needsRelocation() && !is_in_an_initialiser(variable);
  }
  return layout;
}

void reach_variables_from_their_block(llvm::Module& module, const VariableLayout& layout) {
  llvm::IRBuilder<> builder(module.getContext());
  const llvm::FunctionCallee start = module.getOrInsertFunction(primitive::variables, builder.getPtrTy(global_space));
  for (const VariableLayout::Variable& place : layout.variables) {
    llvm::GlobalVariable* variable = module.getGlobalVariable(place.symbol);
    llvm::convertUsersOfConstantsToInstructions({variable});
    variable->removeDeadConstantUsers();
    llvm::DenseMap<llvm::Function*, llvm::Value*> addresses;
    for (llvm::Use& use : llvm::make_early_inc_range(variable->uses())) {
      llvm::Function* function = llvm::cast<llvm::Instruction>(use.getUser())->getFunction();
      llvm::Value*& address = addresses[function];
      if (!address) {
        builder.SetInsertPointPastAllocas(function);
        address = builder.CreateConstGEP1_64(builder.getInt8Ty(), builder.CreateCall(start), place.offset);
      }
      use.set(address);
    }
    variable->eraseFromParent();
  }
}

// Code then finds the variable through a table that the loader fills, however far away it lies.
void make_declaration(llvm::GlobalVariable& variable) {
  variable.setInitializer(nullptr);
  variable.setVisibility(llvm::GlobalValue::DefaultVisibility);
  variable.setDSOLocal(false);
}

}  // namespace

LinkedProgram::LinkedProgram(Unit unit, const Configuration& configuration)
    : unit_(std::move(unit)),
      is_checked_(configuration.checks_kernels),
      dump_folder_(configuration.dump_folder),
      key_(CacheKey().add(unit_.bitcode).add(is_checked_)) {
  const DiskCache cache = cache_of(configuration);
  if (const auto entry = cache.find(key_)) {
    Packer(entry->at(0))(description_);
    was_built_before_ = true;
    return;
  }
  description_ = link_for_cpu();
  Packer packer;
  packer(description_);
  cache.store(key_, {packer.packed});
}

Unit LinkedProgram::kernel(const KernelInfo& kernel) {
  const std::lock_guard lock(mutex_);
  const std::unique_ptr<llvm::Module> extracted = extract({module().getFunction(kernel.name)});
  for (llvm::GlobalVariable& variable : extracted->globals())
    if (is_program_variable(variable)) make_declaration(variable);
  return write_unit(*extracted);
}

Unit LinkedProgram::first_values() {
  const std::lock_guard lock(mutex_);
  std::vector<const llvm::GlobalValue*> roots;
  for (const llvm::GlobalVariable& variable : module().globals())
    if (defines_program_variable(variable)) roots.push_back(&variable);
  const std::unique_ptr<llvm::Module> extracted = extract(roots);
  for (llvm::GlobalVariable* variable : llvm::to_vector(llvm::make_pointer_range(extracted->globals()))) {
    if (variable->isDeclaration()) continue;
    if (!is_program_variable(*variable)) {
      variable->setLinkage(llvm::GlobalValue::InternalLinkage);
      continue;
    }
    if (llvm::Constant* value = variable->getInitializer(); !value->isNullValue())
      extracted->insertGlobalVariable(new llvm::GlobalVariable(value->getType(), /*isConstant=*/true,
                                                               llvm::GlobalValue::ExternalLinkage, value,
                                                               first_value_symbol(variable->getName().str())));
    make_declaration(*variable);
  }
  return write_unit(*extracted);
}

std::unique_ptr<llvm::Module> LinkedProgram::link_for_gpu(Context& context, const KernelInfo& kernel) const {
  std::unique_ptr<llvm::Module> module = link_for(Target::gpu, context, unit_).module;
  if (!kernel.uses_program_variables) return module;
  const VariableLayout layout = lay_out_program_variables(*module);
  assert(layout.bytes == description_.variables.bytes);
  run_pass("reach_variables_from_their_block", reach_variables_from_their_block, *module, layout);
  require_inlinable(*module->getFunction(kernel.name));
  return module;
}

Description LinkedProgram::link_for_cpu() {
  auto ir = std::make_unique<Ir>();
  LinkedModule linked = link_for(Target::cpu, ir->context, unit_, is_checked_);
  ir->module = std::move(linked.module);
  Dump(dump_folder_, "program").after("link", *ir->module);
  Description description{run_pass("describe_kernels", describe_kernels, *ir->module),
                          std::move(linked.printf_strings)};
  for (KernelInfo& kernel : description.kernels) {
    describe_member_pointers(*ir->module->getFunction(kernel.name), kernel.arguments);
    if (!is_checked_) continue;
    kernel.bounds_offset = llvm::alignTo(kernel.block_bytes, alignof(Bounds));
    kernel.block_bytes = *kernel.bounds_offset + (kernel.arguments.size() + 1) * sizeof(Bounds);
  }
  description.variables = run_pass("lay_out_program_variables", lay_out_program_variables, *ir->module);
  ir_ = std::move(ir);
  return description;
}

const llvm::Module& LinkedProgram::module() {
  if (!ir_) link_for_cpu();
  return *ir_->module;
}

}  // namespace heddle::compiler
