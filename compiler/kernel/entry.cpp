#include "compiler/kernel/entry.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/builtins/host_functions.h"
#include "compiler/check/debug_lines.h"
#include "compiler/check/instrument.h"
#include "compiler/check/marks.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/bounded_conversions.h"
#include "compiler/kernel/formats.h"
#include "compiler/kernel/harden.h"
#include "compiler/kernel/inline.h"
#include "compiler/kernel/known_spaces.h"
#include "compiler/kernel/launch_header.h"
#include "compiler/kernel/local_memory.h"
#include "compiler/kernel/unroll_hints.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

llvm::Value* local_address(llvm::IRBuilder<>& builder, llvm::Value* offset) {
  llvm::FunctionCallee start = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      primitive::local_memory, builder.getPtrTy(local_space));
  auto* function = llvm::cast<llvm::Function>(start.getCallee());
  mark_pure(*function);
  function->addRetAttr(llvm::Attribute::getWithAlignment(builder.getContext(), llvm::Align(max_alignment)));
  return builder.CreateInBoundsPtrAdd(builder.CreateCall(start), offset);
}

bool is_convergent_primitive(const llvm::GlobalValue* global) {
  return llvm::is_contained(primitive::convergent, std::string_view(global->getName()));
}

// Barriers order memory. The primitives that give values touch none, but must stay where they are.
void mark_convergent(llvm::Function& primitive) {
  primitive.setConvergent();
  if (primitive.getReturnType()->isVoidTy()) return;
  primitive.setOnlyAccessesInaccessibleMemory();
  primitive.setWillReturn();
  primitive.setDoesNotThrow();
}

// Leaves only the entry visible, and every call in the C calling convention.
void normalise_functions(llvm::Module& module, const llvm::Function& entry) {
  const bool has_barrier = llvm::any_of(reachable_from({&entry}), is_convergent_primitive);
  for (llvm::GlobalValue& global : module.global_values())
    if (!global.isDeclaration() && &global != &entry) global.setLinkage(llvm::GlobalValue::InternalLinkage);
  for (llvm::Function& function : module) {
    if (function.isIntrinsic()) continue;
    function.setCallingConv(llvm::CallingConv::C);
    // Other work-items write through their own copy of a restrict pointer while this one waits at a barrier.
    if (has_barrier && &function != &entry)
      for (llvm::Argument& argument : function.args()) argument.removeAttr(llvm::Attribute::NoAlias);
    if (is_convergent_primitive(&function))
      mark_convergent(function);
    else if (function.isDeclaration())
      mark_pure(function);
    else
      function.setNotConvergent();  // Those with a barrier are about to be inlined.
    // Or the slow path of sin, for huge arguments, would be taken on every call and its result dropped.
    if (host_function_address(function.getName())) function.removeFnAttr(llvm::Attribute::Speculatable);
    for (llvm::User* user : function.users()) {
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(user)) {
        call->setCallingConv(llvm::CallingConv::C);
        call->setAttributes(call->getAttributes().removeFnAttributes(module.getContext()));
        for (unsigned index = 0; index < call->arg_size(); ++index)
          call->removeParamAttr(index, llvm::Attribute::NoAlias);
      }
    }
  }
  // Until they are inlined, the callers of a barrier must not be duplicated either.
  if (has_barrier)
    for (llvm::Function& function : module)
      if (llvm::any_of(reachable_from({&function}), is_convergent_primitive)) function.setConvergent();
}

llvm::Function& call_with_arguments_from_block(llvm::Function& kernel, const KernelInfo& info) {
  llvm::IRBuilder<> builder(kernel.getContext());

  auto* entry = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                                       llvm::GlobalValue::ExternalLinkage, "heddle_entry", kernel.getParent());
  entry->setDoesNotThrow();
  llvm::Argument* block = entry->getArg(0);
  describe_launch_block(*block, info.block_bytes);

  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  std::vector<llvm::Value*> arguments;
  for (auto [parameter, argument] : llvm::zip(kernel.args(), info.arguments)) {
    llvm::Value* place = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), block, argument.offset);
    if (argument.kind == ArgumentKind::image || parameter.hasByValAttr())
      arguments.push_back(place);
    else if (argument.kind == ArgumentKind::local_pointer)
      arguments.push_back(local_address(builder, builder.CreateLoad(builder.getInt64Ty(), place)));
    else
      arguments.push_back(mark_defined(builder.CreateLoad(parameter.getType(), place, argument.name)));
  }
  builder.CreateCall(&kernel, arguments)->setAttributes(kernel.getAttributes());
  builder.CreateRetVoid();
  return *entry;
}

void lower_launch_queries(llvm::Function& entry, const KernelInfo& kernel) {
  llvm::IRBuilder<> builder(entry.getContext());
  const auto lower = [&](std::string_view name, std::size_t offset) {
    for (llvm::CallInst* call : calls_in(entry, name)) {
      builder.SetInsertPoint(call);
      llvm::Value* field = load_header_field(builder, entry.getArg(0), offset,
                                             call->arg_empty() ? builder.getInt32(0) : call->getArgOperand(0));
      replace_and_erase(*call, call->getType()->isPointerTy() ? builder.CreateIntToPtr(field, call->getType())
                                                              : builder.CreateTrunc(field, call->getType()));
    }
  };
  lower(primitive::enqueued_local_size, offsetof(LaunchHeader, local_size));
  lower(primitive::group_count, offsetof(LaunchHeader, group_count));
  lower(primitive::global_size, offsetof(LaunchHeader, global_size));
  lower(primitive::global_offset, offsetof(LaunchHeader, global_offset));
  lower(primitive::dimensions, offsetof(LaunchHeader, dimensions));
  lower(primitive::printf_buffer, offsetof(LaunchHeader, printf_buffer));
  lower(primitive::variables, offsetof(LaunchHeader, variables));
  for (llvm::CallInst* call : calls_in(entry, primitive::sub_group_size))
    replace_and_erase(*call, builder.getInt32(kernel.sub_group_size()));
}

// Optimising the built-in library may have merged the calls for several dimensions into one.
void make_dimensions_constant(llvm::Function& entry) {
  for (const auto name : {primitive::local_id, primitive::local_size, primitive::group_id, primitive::global_id}) {
    for (llvm::CallInst* call : calls_in(entry, name)) {
      llvm::Value* dimension = call->getArgOperand(0);
      if (llvm::isa<llvm::ConstantInt>(dimension)) continue;
      llvm::IRBuilder<> builder(call);
      llvm::Value* result = builder.CreateCall(call->getCalledFunction(), builder.getInt32(0));
      for (const unsigned other : {1U, 2U})
        result = builder.CreateSelect(builder.CreateICmpEQ(dimension, builder.getInt32(other)),
                                      builder.CreateCall(call->getCalledFunction(), builder.getInt32(other)), result);
      replace_and_erase(*call, result);
    }
  }
}

void place_local_variables(llvm::Function& entry) {
  for (const auto& [place_of, offset] : lay_out_local_variables(entry).places) {
    auto* variable = const_cast<llvm::GlobalVariable*>(place_of);
    llvm::convertUsersOfConstantsToInstructions({variable});
    llvm::IRBuilder<> builder(&entry.getEntryBlock(), entry.getEntryBlock().getFirstInsertionPt());
    variable->removeDeadConstantUsers();
    variable->replaceAllUsesWith(local_address(builder, builder.getInt64(offset)));
    variable->eraseFromParent();
  }
}

}  // namespace

llvm::Function& make_entry(llvm::Module& module, const KernelInfo& kernel, Dump& dump,
                           std::span<const KnownField> formats, bool with_checks) {
  if (!with_checks) run_pass("drop_marks", checking::drop_marks, module);
  run_pass("harden", harden, module);
  llvm::Function& function = *module.getFunction(kernel.name);
  run_pass("fix_formats", fix_formats, function, kernel, formats);
  // The program's names must not hide ours, or those of the C library that generated code calls.
  for (llvm::GlobalValue& global : module.global_values())
    if (!global.isDeclaration()) global.setName("program_" + global.getName().str());
  llvm::Function& entry = run_pass("call_with_arguments_from_block", call_with_arguments_from_block, function, kernel);
  run_pass("normalise_functions", normalise_functions, module, entry);

  run_pass("inline_calls", inline_calls, entry, with_checks);
  dump.after("inline", module);
  if (with_checks) run_pass("instrument", checking::instrument, entry, kernel);
  run_pass("drop_unwanted_lines", checking::drop_unwanted_lines, module);
  run_pass("resolve_known_spaces", resolve_known_spaces, entry);
  run_pass("lower_launch_queries", lower_launch_queries, entry, kernel);
  run_pass("place_local_variables", place_local_variables, entry);
  run_pass("harden_variables", harden_variables, entry);
  run_passes(module, "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg),globaldce");
  run_pass("make_dimensions_constant", make_dimensions_constant, entry);
  run_pass("simplify_bounded_conversions", simplify_bounded_conversions, module);
  run_on_each_function("limit_unroll_hints", limit_unroll_hints, module);
  dump.after("entry", module);
  return entry;
}

}  // namespace heddle::compiler
