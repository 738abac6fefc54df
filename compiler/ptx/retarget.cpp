#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfo.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/rewrite_types.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

// No PTX access needs more, and the driver then packs the parameter with no padding before it.
constexpr llvm::Align block_alignment = llvm::Align::Constant<16>();

// Local pointers become generic, as in CUDA, and NVPTX infers ld.shared from where they come from. As pointers to
// shared memory, the first local variable's would be equal to null.
llvm::Type* nvptx_type(llvm::Type* type) {
  if (!type->isPointerTy()) return type;
  const unsigned space = type->getPointerAddressSpace();
  if (space == stays_shared_space) return llvm::PointerType::get(type->getContext(), nvptx_shared);
  const bool is_global = space == global_space || space == constant_space;
  return llvm::PointerType::get(type->getContext(), is_global ? nvptx_global : nvptx_generic);
}

// A program's names may be words of PTX, or hold letters that PTX does not allow.
void rename_definitions(llvm::Module& module) {
  unsigned count = 0;
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (object.isDeclaration() || object.getName().starts_with("llvm.")) continue;
    std::string name = object.getName().take_front(100).str();
    std::ranges::replace_if(name, [](char letter) { return !llvm::isAlnum(letter); }, '_');
    object.setName(fmt::format("h{}_{}", count++, name));
    object.setSection("");
  }
}

bool holds_three_vector(const llvm::Type* type) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) return vector->getNumElements() == 3;
  return llvm::any_of(type->subtypes(), holds_three_vector);
}

// NVPTX leaves a three-element vector's padding out of an initialiser, which shifts all that follows. So the padding
// becomes a fourth element.
llvm::Constant* padded(llvm::Constant* value) {
  llvm::Type* type = value->getType();
  if (!holds_three_vector(type)) return value;
  std::vector<llvm::Constant*> parts;
  while (llvm::Constant* part = value->getAggregateElement(static_cast<unsigned>(parts.size())))
    parts.push_back(padded(part));
  if (parts.empty()) return value;
  if (const auto* structure = llvm::dyn_cast<llvm::StructType>(type))
    return llvm::ConstantStruct::getAnon(parts, structure->isPacked());
  if (type->isArrayTy())
    return llvm::ConstantArray::get(llvm::ArrayType::get(parts[0]->getType(), parts.size()), parts);
  parts.push_back(llvm::Constant::getNullValue(parts[0]->getType()));
  return llvm::ConstantVector::get(parts);
}

void make_kernel(llvm::Function& entry, const KernelInfo& kernel) {
  llvm::LLVMContext& context = entry.getContext();
  entry.setCallingConv(llvm::CallingConv::PTX_Kernel);
  entry.setLinkage(llvm::GlobalValue::ExternalLinkage);
  entry.setAttributes(entry.getAttributes().removeParamAttributes(context, 0));
  entry.removeFnAttr(llvm::Attribute::Memory);
  entry.removeFnAttr(llvm::Attribute::NoSync);
  entry.setConvergent();
  llvm::Type* block = llvm::ArrayType::get(llvm::Type::getInt8Ty(context), kernel.block_bytes);
  entry.addParamAttr(0, llvm::Attribute::getWithByValType(context, block));
  entry.addParamAttr(0, llvm::Attribute::getWithAlignment(context, block_alignment));
  if (kernel.required_local_size)
    entry.addFnAttr(kernel.needs_uniform_groups ? "nvvm.reqntid" : "nvvm.maxntid",
                    fmt::format("{}", fmt::join(*kernel.required_local_size, ",")));
}

}  // namespace

llvm::Function& retarget(llvm::Function& entry, const KernelInfo& kernel, const llvm::TargetMachine& machine) {
  llvm::Module& module = *entry.getParent();
  llvm::StripDebugInfo(module);
  entry.setName(kernel.name);
  rename_definitions(module);
  const std::string name = entry.getName().str();
  rewrite_types(module, nvptx_type);
  for (llvm::GlobalVariable& variable : module.globals())
    if (variable.hasInitializer()) variable.replaceInitializer(padded(variable.getInitializer()));
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  llvm::Function& retargeted = *module.getFunction(name);
  make_kernel(retargeted, kernel);
  return retargeted;
}

}  // namespace heddle::compiler::ptx
