// Variables in functions, addresses, loads, stores and copies.
#include <llvm/Analysis/ValueTracking.h>

#include <bit>

#include "compiler/ir/address_space.h"
#include "compiler/launch_block.h"
#include "compiler/spirv/limits.h"
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

// A constant with more is stored by a copy from constant memory.
constexpr std::uint64_t most_scalars_stored_singly = 64;

struct MemoryAccess {
  Value* address = nullptr;
  llvm::Align alignment;
  bool is_volatile = false;
  std::size_t end = 0;  // The operand after its memory operands.
};

// Through the pointer at operand `index`, with the memory operands that start at `mask_index`, if there are any.
MemoryAccess access_of(const Operation& op, std::size_t index, std::size_t mask_index, llvm::Type* moved) {
  using Mask = spv::MemoryAccessMask;
  const Word mask = mask_index < op.operands.size() ? op.word(mask_index) : 0;
  const Decorations& decorations = op.definitions.outline().decorations_of(op.id(index));
  const Mask with_operands = Mask::Aligned | Mask::AliasScopeINTELMask | Mask::NoAliasINTELMask;
  MemoryAccess access{
      .address = op.pointer(index),
      .is_volatile = has_bit(mask, Mask::Volatile) || decorations.is_volatile,
      .end = mask_index + 1 + static_cast<std::size_t>(std::popcount(mask & static_cast<Word>(with_operands)))};
  if (const Word stated = has_bit(mask, Mask::Aligned) ? op.word(mask_index + 1) : 0) {
    require(std::has_single_bit(stated), "the alignment {} is not a power of two", stated);
    access.alignment = llvm::Align(std::min<std::uint64_t>(stated, max_alignment));
  } else if (!op.operand(index).is_in_packed_struct) {
    access.alignment = std::min(op.definitions.module().getDataLayout().getABITypeAlign(moved),
                                llvm::Align(decorations.alignment != 0 ? decorations.alignment : max_alignment));
  }
  return access;
}

// A Boolean is a byte.
llvm::Type* stored_type(const Operation& op, llvm::Type* type) {
  require(!type->isVectorTy() || !type->isIntOrIntVectorTy(1), "a vector of Booleans cannot be kept in memory");
  return type->isIntegerTy(1) ? op.builder.getInt8Ty() : type;
}

Value* load(const Operation& op) {
  llvm::Type* type = op.result_type();
  op.definitions.spend_on_value(op.definitions.type(op.type));
  const MemoryAccess from = access_of(op, 0, 1, type);
  Value* loaded = op.builder.CreateAlignedLoad(stored_type(op, type), from.address, from.alignment, from.is_volatile);
  return type->isIntegerTy(1) ? op.builder.CreateIsNotNull(loaded) : loaded;
}

void store_operand(const Operation& op, std::size_t index, const MemoryAccess& to) {
  const TypedValue stored = op.operand(index);
  auto* constant = llvm::dyn_cast<llvm::Constant>(stored.ir);
  // Compilers write a memset so. Stored singly, its bytes would have LLVM take the whole variable for a vector of
  // bytes.
  if (constant && constant->getType()->isAggregateType() &&
      (constant->isNullValue() || stored.type->scalars <= most_scalars_stored_singly)) {
    if (Value* byte = llvm::isBytewiseValue(constant, op.definitions.module().getDataLayout())) {
      op.builder.CreateMemSet(to.address, byte, op.definitions.bytes_in(*stored.type), to.alignment, to.is_volatile);
      return;
    }
  }
  if (!constant || stored.type->scalars <= most_scalars_stored_singly || op.definitions.has_own_address(*constant)) {
    Value* value = op.builder.CreateZExt(op.value(index), stored_type(op, stored.type->ir));
    op.builder.CreateAlignedStore(value, to.address, to.alignment, to.is_volatile);
    return;
  }
  const std::uint64_t bytes = op.definitions.bytes_in(*stored.type);
  auto* source = new llvm::GlobalVariable(op.definitions.module(), constant->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::InternalLinkage, constant, "stored.constant", nullptr,
                                          llvm::GlobalValue::NotThreadLocal, constant_space);
  op.builder.CreateMemCpy(to.address, to.alignment, source, llvm::Align(), bytes, to.is_volatile);
}

Value* store(const Operation& op) {
  store_operand(op, 1, access_of(op, 0, 2, op.operand(1).type->ir));
  return nullptr;
}

Value* function_variable(const Operation& op) {
  const Type& held = op.definitions.pointee(op.definitions.type(op.type));
  const Word alignment = op.decorations().alignment;
  require(alignment <= most_variable_alignment, "the limit on alignment is {}", most_variable_alignment);
  op.definitions.spend(held.nested_members / 8);
  llvm::AllocaInst* variable = op.make_variable(held.ir);
  variable->setName(op.decorations().name);
  variable->setAlignment(std::max(variable->getAlign(), llvm::assumeAligned(alignment)));
  if (op.operands.size() > 1) {
    require(op.operand(1).type->ir == held.ir, "the initialiser has the wrong type");
    store_operand(op, 1, {variable, variable->getAlign()});
  }
  return variable;
}

// Clang may give a variable the type of its first member alone. Its lifetime, and a copy to it, have its true size.
void make_room(const Operation& op, Value* pointer, std::uint64_t bytes) {
  auto* variable = llvm::dyn_cast<llvm::AllocaInst>(pointer);
  if (!variable) return;
  llvm::Type* held = variable->getAllocatedType();
  const std::uint64_t room = op.definitions.module().getDataLayout().getTypeAllocSize(held);
  if (!held->isPointerTy() || bytes <= room) return;
  require(bytes <= most_type_bytes, "it is too large");
  variable->setAllocatedType(llvm::ArrayType::get(held, llvm::divideCeil(bytes, room)));
}

// A second set of memory operands is the source's.
Value* copy_memory(const Operation& op, Value* bytes, llvm::Type* moved, std::size_t mask_index) {
  const MemoryAccess to = access_of(op, 0, mask_index, moved);
  const MemoryAccess from = access_of(op, 1, to.end < op.operands.size() ? to.end : mask_index, moved);
  op.builder.CreateMemCpy(to.address, to.alignment, from.address, from.alignment, bytes,
                          to.is_volatile || from.is_volatile);
  return nullptr;
}

Value* copy_object(const Operation& op) {
  const Type& moved = op.definitions.pointee(*op.operand(0).type);
  return copy_memory(op, op.builder.getInt64(op.definitions.bytes_in(moved)), moved.ir, 2);
}

Translator access_chain(bool has_element) {
  return [=](const Operation& op) {
    const Type& base = op.definitions.pointee(*op.operand(0).type);
    const auto index_at = [&](std::size_t i) {
      return op.builder.CreateSExt(op.value(i, Op::OpTypeInt), op.builder.getInt64Ty());
    };
    llvm::SmallVector<Value*> indices{has_element ? index_at(1) : op.builder.getInt64(0)};
    const Type* part = &base;
    for (std::size_t i = has_element ? 2 : 1; i < op.operands.size(); ++i) {
      if (part->kind == Op::OpTypeStruct) {
        const std::uint64_t member = op.definitions.number(op.id(i));
        require(member < part->members.size(), "the struct {} has no member {}", part->id, member);
        indices.push_back(op.builder.getInt32(static_cast<Word>(member)));
        part = part->members[member];
      } else {
        require(part->kind == Op::OpTypeArray ||
                    (part->kind == Op::OpTypeVector && part->ir->getScalarSizeInBits() % 8 == 0),
                "the type {} has no parts with addresses", part->id);
        indices.push_back(index_at(i));
        part = part->element;
      }
    }
    return op.builder.CreateGEP(base.ir, op.pointer(0), indices);
  };
}

Value* pointer_difference(const Operation& op) {
  const Type& element = op.definitions.pointee(*op.operand(0).type);
  require(op.definitions.bytes_in(element) != 0 && !op.integer_result()->isVectorTy(), "there is no such difference");
  Value* first = op.pointer(0);
  return op.builder.CreateSExtOrTrunc(op.builder.CreatePtrDiff(element.ir, first, op.value(1, first->getType())),
                                      op.result_type());
}

Value* size_of(const Operation& op) {
  const std::uint64_t bytes = op.definitions.bytes_in(op.definitions.pointee(*op.operand(0).type));
  return op.builder.getInt32(static_cast<Word>(bytes));
}

}  // namespace

void add_memory(Translators& table) {
  table[Op::OpVariable] = function_variable;
  table[Op::OpLoad] = load;
  table[Op::OpStore] = store;
  table[Op::OpCopyMemory] = copy_object;
  table[Op::OpCopyMemorySized] = [](const Operation& op) {
    Value* bytes = op.integer(2, 64);
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(bytes))
      make_room(op, op.pointer(0), known->getZExtValue());
    return copy_memory(op, bytes, op.builder.getInt8Ty(), 3);
  };
  table[Op::OpLifetimeStart] = [](const Operation& op) {
    make_room(op, op.pointer(0), op.word(1));
    return nullptr;
  };
  for (const Op opcode : {Op::OpAccessChain, Op::OpInBoundsAccessChain}) table[opcode] = access_chain(false);
  for (const Op opcode : {Op::OpPtrAccessChain, Op::OpInBoundsPtrAccessChain}) table[opcode] = access_chain(true);
  table[Op::OpPtrDiff] = pointer_difference;
  table[Op::OpSizeOf] = size_of;
}

}  // namespace heddle::compiler::spirv
