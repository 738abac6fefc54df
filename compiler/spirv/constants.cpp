#include "compiler/spirv/constants.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/ValueHandle.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/host_name.h"
#include "compiler/spirv/limits.h"
#include "compiler/spirv/operation.h"
#include "compiler/spirv/symbols.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Constant;

// `given` is what the program has specialised it to.
Constant* scalar_constant(const Operation& op, std::optional<std::uint64_t> given) {
  llvm::Type* type = op.number_result();
  require(!type->isVectorTy(), "the result is not a scalar");
  const unsigned width = type->getScalarSizeInBits();
  const std::uint64_t stated = op.word(0) | (width > 32 ? std::uint64_t{op.word(1)} << 32 : 0);
  Constant* bits = op.builder.getInt(llvm::APInt(64, given.value_or(stated)).trunc(width));
  return llvm::ConstantExpr::getBitCast(bits, type);
}

Constant* composite_constant(const Operation& op) {
  const Type& type = op.definitions.type(op.type);
  const bool is_struct = type.kind == Op::OpTypeStruct;
  require(is_struct || type.kind == Op::OpTypeArray || type.kind == Op::OpTypeVector, "the type has no parts");
  const std::uint64_t count = is_struct                      ? type.members.size()
                              : type.kind == Op::OpTypeArray ? type.ir->getArrayNumElements()
                                                             : components_in(type.ir);
  require(op.operands.size() == count, "it has {} parts, and its type has {}", op.operands.size(), count);
  std::vector<Constant*> parts;
  for (std::size_t i = 0; i < count; ++i) {
    const TypedValue part = op.operand(i);
    require(part.type->ir == (is_struct ? type.members[i] : type.element)->ir, "part {} has the wrong type", i);
    parts.push_back(llvm::cast<Constant>(part.ir));
  }
  if (is_struct) return llvm::ConstantStruct::get(llvm::cast<llvm::StructType>(type.ir), parts);
  if (type.kind == Op::OpTypeVector) return llvm::ConstantVector::get(parts);
  return llvm::ConstantArray::get(llvm::cast<llvm::ArrayType>(type.ir), parts);
}

// As OpenCL C's CLK_ flags.
Constant* sampler_constant(const Operation& op) {
  require(op.as<spv::SamplerAddressingMode>(0) <= spv::SamplerAddressingMode::RepeatMirrored && op.word(1) <= 1 &&
              op.as<spv::SamplerFilterMode>(2) <= spv::SamplerFilterMode::Linear,
          "there is no such sampler");
  return op.builder.getInt32(op.word(0) << 1 | op.word(1) | Word{0x10} << op.word(2));
}

// For a place within a constant array, Clang writes an index that counts bytes. The result's type shows that.
bool indexes_by_bytes(const Operation& op) {
  if (op.opcode != Op::OpInBoundsPtrAccessChain || op.operands.size() != 3) return false;
  const Type& whole = op.definitions.pointee(*op.operand(0).type);
  return whole.kind == Op::OpTypeArray && !whole.element->ir->isIntegerTy(8) &&
         op.definitions.pointee(op.definitions.type(op.type)).ir->isIntegerTy(8) &&
         op.definitions.number(op.id(1)) == 0;
}

// The operation is translated as in a function, and then folded.
Constant* computed_constant(const Operation& op) {
  Operation inner = op;
  inner.opcode = static_cast<Op>(op.word(0) & spv::OpCodeMask);
  inner.operands = op.operands.subspan(1);
  llvm::WeakTrackingVH result =
      indexes_by_bytes(inner) ? op.builder.CreatePtrAdd(inner.pointer(0), inner.integer(2, 64)) : translate(inner);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(*op.builder.GetInsertBlock())) {
    Constant* folded = llvm::ConstantFoldInstruction(&instruction, op.definitions.module().getDataLayout());
    require(folded != nullptr, "its value cannot be worked out");
    instruction.replaceAllUsesWith(folded);
    instruction.eraseFromParent();
  }
  require(result != nullptr, "its operation has no result");
  return llvm::cast<Constant>(result);
}

Constant* first_value(const Operation& op, llvm::Type* held, unsigned space) {
  if (op.decorations().linkage == spv::LinkageType::Import) return nullptr;
  if (space == local_space) return llvm::UndefValue::get(held);
  if (op.operands.size() < 2) return Constant::getNullValue(held);
  auto* value = llvm::cast<Constant>(op.operand(1).ir);
  require(value->getType() == held, "the initialiser has the wrong type");
  require(!op.definitions.has_own_address(*value), "the initialiser has an address that is not constant");
  return value;
}

// It is kept even if no kernel uses it, so it needs a name that is the same in each unit.
void give_to_host(llvm::GlobalVariable& variable, llvm::StringRef name) {
  variable.addAttribute(host_name_attribute, name);
  if (!variable.hasLocalLinkage()) return;
  variable.setName("host." + name);
  variable.setLinkage(llvm::GlobalValue::WeakODRLinkage);
}

Constant* module_variable(const Operation& op) {
  llvm::Type* held = op.definitions.pointee(op.definitions.type(op.type)).ir;
  const unsigned space = op.result_type()->getPointerAddressSpace();
  const Decorations& decorations = op.decorations();
  const bool is_constant =
      space == constant_space || (decorations.is_constant && space != local_space && !decorations.host_name);
  auto* variable =
      new llvm::GlobalVariable(op.definitions.module(), held, is_constant, llvm::GlobalValue::ExternalLinkage, nullptr,
                               "", nullptr, llvm::GlobalValue::NotThreadLocal, space);
  if (decorations.built_in) return variable;
  require(space != generic_space && (space != private_space || is_constant),
          "a variable outside a function cannot have that storage class");
  require(decorations.alignment <= most_variable_alignment, "the limit on alignment is {}", most_variable_alignment);
  variable->setInitializer(first_value(op, held, space));
  variable->setAlignment(std::max(op.definitions.module().getDataLayout().getABITypeAlign(held),
                                  llvm::assumeAligned(decorations.alignment)));
  name_global(*variable, op.result, decorations);
  if (decorations.host_name && space == global_space) give_to_host(*variable, *decorations.host_name);
  return variable;
}

Constant* declared_value(const Operation& op, const Specialisations& specialisations) {
  std::optional<std::uint64_t> given;
  if (const auto& id = op.decorations().specialisation; id && specialisations.contains(*id))
    given = specialisations.at(*id);
  switch (op.opcode) {
    case Op::OpConstantTrue: return op.builder.getTrue();
    case Op::OpConstantFalse: return op.builder.getFalse();
    case Op::OpSpecConstantTrue: return op.builder.getInt1(given.value_or(1) != 0);
    case Op::OpSpecConstantFalse: return op.builder.getInt1(given.value_or(0) != 0);
    case Op::OpConstant: return scalar_constant(op, std::nullopt);
    case Op::OpSpecConstant: return scalar_constant(op, given);
    case Op::OpConstantComposite:
    case Op::OpSpecConstantComposite: return composite_constant(op);
    case Op::OpConstantSampler: return sampler_constant(op);
    case Op::OpConstantNull:
    case Op::OpUndef: return Constant::getNullValue(op.result_type());
    case Op::OpSpecConstantOp: return computed_constant(op);
    case Op::OpVariable: return module_variable(op);
    default: refuse("the instruction is not supported here");
  }
}

}  // namespace

void read_declarations(Definitions& definitions, const Specialisations& specialisations) {
  llvm::IRBuilder<> builder(definitions.context());
  llvm::Function* scratch = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), false),
                                                   llvm::GlobalValue::InternalLinkage, "", definitions.module());
  builder.SetInsertPoint(llvm::BasicBlock::Create(definitions.context(), "", scratch));
  for (const Instruction* declaration : definitions.outline().declarations) {
    within(*declaration, [&] {
      if (declare_type(*declaration, definitions)) return;
      Constant* value = declared_value(Operation(*declaration, definitions, builder), specialisations);
      definitions.add(declaration->result, {value, &definitions.data_type(declaration->type)});
    });
  }
  scratch->eraseFromParent();
}

}  // namespace heddle::compiler::spirv
