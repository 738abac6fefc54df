#include "compiler/kernel/describe.h"

#include <fmt/format.h>
#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/builtins/host_functions.h"
#include "compiler/compiler.h"
#include "compiler/ir/access.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/addresses.h"
#include "compiler/kernel/assembly.h"
#include "compiler/kernel/inline.h"
#include "compiler/kernel/lane_dimension.h"
#include "compiler/kernel/local_memory.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

constexpr std::uint64_t most_variable_bytes = std::uint64_t{256} << 20;

std::uint64_t number(const llvm::MDNode& node, unsigned index) {
  return llvm::mdconst::extract<llvm::ConstantInt>(node.getOperand(index))->getZExtValue();
}

std::optional<Extent> extent_attribute(const llvm::Function& kernel, llvm::StringRef name) {
  const llvm::MDNode* node = kernel.getMetadata(name);
  if (!node) return std::nullopt;
  return Extent{number(*node, 0), number(*node, 1), number(*node, 2)};
}

std::string hinted_type_name(const llvm::MDNode& hint) {
  const llvm::Type* type = llvm::cast<llvm::ValueAsMetadata>(hint.getOperand(0))->getType();
  const unsigned size_index = llvm::Log2_32(type->getScalarSizeInBits() / 8);
  std::string name = type->isFPOrFPVectorTy() ? std::array{"", "half", "float", "double"}.at(size_index)
                                              : std::array{"char", "short", "int", "long"}.at(size_index);
  if (type->isIntOrIntVectorTy() && number(hint, 1) == 0) name.insert(0, "u");
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type))
    name += std::to_string(vector->getNumElements());
  return name;
}

std::string attributes_of(const llvm::Function& kernel) {
  std::vector<std::string> attributes;
  if (const llvm::MDNode* hint = kernel.getMetadata("vec_type_hint"))
    attributes.push_back(fmt::format("vec_type_hint({})", hinted_type_name(*hint)));
  for (const char* name : {"work_group_size_hint", "reqd_work_group_size"})
    if (const auto size = extent_attribute(kernel, name))
      attributes.push_back(fmt::format("{}({})", name, fmt::join(*size, ",")));
  if (const llvm::MDNode* size = kernel.getMetadata("intel_reqd_sub_group_size"))
    attributes.push_back(fmt::format("intel_reqd_sub_group_size({})", number(*size, 0)));
  return fmt::format("{}", fmt::join(attributes, " "));
}

// A kernel that has no use for sub-groups may ask for any size.
std::optional<std::uint32_t> required_sub_group_size(const llvm::Function& kernel, bool uses_sub_groups) {
  const llvm::MDNode* node = kernel.getMetadata("intel_reqd_sub_group_size");
  if (!node) return std::nullopt;
  const std::uint64_t size = number(*node, 0);
  if (llvm::is_contained(sub_group_sizes, size)) return static_cast<std::uint32_t>(size);
  if (!uses_sub_groups) return std::nullopt;
  throw Error(fmt::format("kernel '{}' requires sub-groups of {} work-items, but the sizes are {}",
                          kernel.getName().str(), size, fmt::join(sub_group_sizes, ", ")));
}

// Code that is written for Intel's devices, such as OpenCV's matrix product, takes a short row to be one sub-group.
std::uint32_t default_sub_group_size(const std::optional<Extent>& local_size, const GlobalSet& used) {
  const auto is_intels = [](const llvm::GlobalValue* global) { return global->getName().contains("intel_sub_group_"); };
  const bool is_a_row =
      local_size && llvm::is_contained(sub_group_sizes, local_size->front()) && llvm::any_of(used, is_intels);
  return is_a_row ? static_cast<std::uint32_t>(local_size->front()) : warp_lanes;
}

// Places the argument after the `block_bytes` taken so far.
ArgumentInfo describe_argument(const llvm::Argument& argument, std::size_t& block_bytes) {
  const llvm::Function& kernel = *argument.getParent();
  const auto text = [&](llvm::StringRef list) {
    return llvm::cast<llvm::MDString>(kernel.getMetadata(list)->getOperand(argument.getArgNo()))->getString();
  };
  ArgumentInfo info{.name = text("kernel_arg_name").str(),
                    .type_name = text("kernel_arg_type").str(),
                    .base_type_name = text("kernel_arg_base_type").str(),
                    .is_const = text("kernel_arg_type_qual").contains("const"),
                    .is_restrict = text("kernel_arg_type_qual").contains("restrict"),
                    .is_volatile = text("kernel_arg_type_qual").contains("volatile")};
  llvm::Type* type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
  const llvm::DataLayout& data = kernel.getDataLayout();
  info.size = data.getTypeAllocSize(type);
  llvm::Align alignment = data.getABITypeAlign(type);

  if (const llvm::StringRef access = text("kernel_arg_access_qual"); access != "none") {
    info.kind = ArgumentKind::image;
    info.reads = access != "write_only";
    info.writes = access != "read_only";
    info.image_access = !info.writes ? ImageAccess::read_only
                        : info.reads ? ImageAccess::read_write
                                     : ImageAccess::write_only;
    info.size = sizeof(ImageArgument);
  } else if (info.base_type_name == "sampler_t") {
    info.kind = ArgumentKind::sampler;
  } else if (type->isPointerTy()) {
    const unsigned space = type->getPointerAddressSpace();
    info.kind = space == local_space      ? ArgumentKind::local_pointer
                : space == constant_space ? ArgumentKind::constant_pointer
                                          : ArgumentKind::global_pointer;
  } else if (argument.hasByValAttr()) {
    alignment = std::max(alignment, argument.getParamAlign().valueOrOne());
  }
  info.offset = llvm::alignTo(block_bytes, std::min(alignment, llvm::Align(max_alignment)));
  block_bytes = info.offset + info.size;
  return info;
}

void check_usable(const llvm::GlobalValue& global, const llvm::DenseSet<const llvm::GlobalValue*>& recursive) {
  const auto name = [&] { return llvm::demangle(global.getName()); };
  const auto* function = llvm::dyn_cast<llvm::Function>(&global);
  if (global.isDeclaration() && !(function && function->isIntrinsic()) &&
      !llvm::is_contained(primitive::all, std::string_view(global.getName())) &&
      !host_function_address(global.getName()))
    throw Error(fmt::format("undefined reference to '{}'", name()));
  if (recursive.contains(&global)) throw Error(fmt::format("'{}' is recursive, which OpenCL C forbids", name()));
  if (!function) return;
  if (function->isTargetIntrinsic() ||
      (function->isIntrinsic() && function->getIntrinsicID() == llvm::Intrinsic::not_intrinsic))
    throw Error(fmt::format("'{}' is not a function that every device has", name()));
  for (const llvm::Instruction& instruction : llvm::instructions(*function)) {
    const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (variable && !llvm::isa<llvm::ConstantInt>(variable->getArraySize()))
      throw Error(fmt::format("'{}' allocates a variable amount of memory, which OpenCL C forbids", name()));
    if (variable && *variable->getAllocationSize(function->getDataLayout()) > most_variable_bytes)
      throw Error(fmt::format("'{}' has a private variable of more than {} MiB", name(), most_variable_bytes >> 20));
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call && call->isInlineAsm())
      require_ptx_operands(*call);
    else if (call && !call->getCalledFunction())
      throw Error(fmt::format("'{}' calls '{}' through a pointer, or by a declaration unlike its definition", name(),
                              call->getCalledOperand()->getName().str()));
  }
}

llvm::DenseSet<const llvm::GlobalValue*> recursive_functions(llvm::Module& module) {
  llvm::DenseSet<const llvm::GlobalValue*> recursive;
  llvm::CallGraph graph(module);
  for (auto component = llvm::scc_begin(&graph); !component.isAtEnd(); ++component)
    if (component.hasCycle())
      for (const llvm::CallGraphNode* node : *component) recursive.insert(node->getFunction());
  return recursive;
}

KernelInfo describe(const llvm::Function& kernel, const GlobalSet& used) {
  KernelInfo info{.name = kernel.getName().str(),
                  .attributes = attributes_of(kernel),
                  .required_local_size = extent_attribute(kernel, "reqd_work_group_size"),
                  .block_bytes = sizeof(LaunchHeader),
                  .local_bytes = lay_out_local_variables(kernel).bytes,
                  .needs_uniform_groups = kernel.getFnAttribute("uniform-work-group-size").getValueAsBool()};
  for (const llvm::Argument& argument : kernel.args())
    info.arguments.push_back(describe_argument(argument, info.block_bytes));

  const auto calls = [&](std::string_view name) { return used.contains(kernel.getParent()->getFunction(name)); };
  const auto is_local = [](const ArgumentInfo& argument) { return argument.kind == ArgumentKind::local_pointer; };
  info.shares_in_groups =
      info.local_bytes > 0 || llvm::any_of(primitive::convergent, calls) || llvm::any_of(info.arguments, is_local);
  info.has_assembly = llvm::any_of(used, has_assembly);
  info.shares_in_groups |= info.has_assembly;
  const bool sees_sub_groups = calls(primitive::sub_group_id) || calls(primitive::sub_group_lane);
  info.required_sub_group_size = required_sub_group_size(
      kernel, sees_sub_groups || calls(primitive::sub_group_size) || llvm::any_of(primitive::of_sub_groups, calls));
  info.default_sub_group_size = default_sub_group_size(info.required_local_size, used);
  info.sees_groups = info.shares_in_groups || sees_sub_groups || calls(primitive::local_id) ||
                     calls(primitive::local_size) || calls(primitive::group_id);
  info.counts_groups = calls(primitive::group_count) || calls(primitive::enqueued_local_size);
  info.prints = calls(primitive::printf_buffer);
  info.uses_program_variables = llvm::any_of(used, [](const auto* global) { return is_program_variable(*global); });
  return info;
}

std::size_t private_bytes(const GlobalSet& used) {
  std::size_t bytes = 0;
  for (const llvm::GlobalValue* global : used)
    if (const auto* function = llvm::dyn_cast<llvm::Function>(global)) bytes += variable_bytes(*function);
  return bytes;
}

}  // namespace

std::vector<KernelInfo> describe_kernels(llvm::Module& module) {
  for (const llvm::GlobalVariable& variable : module.globals())
    if (module.getDataLayout().getTypeAllocSize(variable.getValueType()) > most_variable_bytes)
      throw Error(
          fmt::format("variable '{}' has more than {} MiB", variable.getName().str(), most_variable_bytes >> 20));
  const llvm::DenseSet<const llvm::GlobalValue*> recursive = recursive_functions(module);
  std::vector<KernelInfo> kernels;
  for (const llvm::Function& function : module) {
    if (function.getCallingConv() != llvm::CallingConv::SPIR_KERNEL || function.isDeclaration()) continue;
    const GlobalSet used = reachable_from({&function});
    for (const llvm::GlobalValue* global : used) check_usable(*global, recursive);
    kernels.push_back(describe(function, used));
  }

  run_passes(module, "function(sroa)");
  AccessAnalysis accesses;
  const AddressUses addresses(module);
  for (KernelInfo& kernel : kernels) {
    llvm::Function& function = *module.getFunction(kernel.name);
    require_inlinable(function);
    const GlobalSet used = reachable_from({&function});
    const auto uses_one_of = [&](const AddressUses::Functions& functions) {
      return llvm::any_of(used, [&](const llvm::GlobalValue* global) { return functions.contains(global); });
    };
    kernel.stores_addresses = uses_one_of(addresses.storing);
    kernel.follows_addresses = uses_one_of(addresses.following);
    kernel.sees_addresses = uses_one_of(addresses.seeing);
    kernel.signals = uses_one_of(addresses.signalling);
    kernel.private_bytes = private_bytes(used);
    kernel.lane_dimension = best_lane_dimension(function);
    if (kernel.private_bytes > most_variable_bytes)
      throw Error(
          fmt::format("'{}' has more than {} MiB of private variables", kernel.name, most_variable_bytes >> 20));
    for (auto [argument, info] : llvm::zip(function.args(), kernel.arguments)) {
      if (info.kind != ArgumentKind::global_pointer && info.kind != ArgumentKind::constant_pointer) continue;
      const Access access = accesses.through(argument);
      info.reads = access.reads;
      info.writes = access.writes && info.kind == ArgumentKind::global_pointer;
    }
  }
  return kernels;
}

bool is_program_variable(const llvm::GlobalValue& global) {
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&global);
  return variable && !variable->isConstant() && variable->getAddressSpace() == global_space;
}

}  // namespace heddle::compiler
