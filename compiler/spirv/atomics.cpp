// Atomic instructions, fences and barriers. Their scopes and semantics need not be constants.
#include "compiler/ir/address_space.h"
#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;
using Semantics = spv::MemorySemanticsMask;

// OpenCL C's values, as Clang defines them.
enum class MemoryOrder : Word { relaxed = 0, acquire = 2, release = 3, acq_rel = 4, seq_cst = 5 };
enum class MemoryScope : Word { work_item, work_group, device, all_devices, sub_group };
enum class Fence : Word { local = 1, global = 2, image = 4 };

template <class Enumeration>
Value* enumerator(const Operation& op, Enumeration value) {
  return op.builder.getInt32(static_cast<Word>(value));
}

Value* has_semantics(const Operation& op, std::size_t index, Semantics bit) {
  return op.builder.CreateIsNotNull(op.builder.CreateAnd(op.integer(index, 32), enumerator(op, bit)));
}

Argument order_argument(const Operation& op, std::size_t index) {
  Value* order = enumerator(op, MemoryOrder::relaxed);
  for (const auto& [bit, meaning] : {std::pair{Semantics::Acquire, MemoryOrder::acquire},
                                     {Semantics::Release, MemoryOrder::release},
                                     {Semantics::AcquireRelease, MemoryOrder::acq_rel},
                                     {Semantics::SequentiallyConsistent, MemoryOrder::seq_cst}})
    order = op.builder.CreateSelect(has_semantics(op, index, bit), enumerator(op, meaning), order);
  return named_argument(order, "memory_order");
}

Argument scope_argument(const Operation& op, std::size_t index) {
  Value* scope = enumerator(op, MemoryScope::all_devices);
  for (const auto& [given, meaning] : {std::pair{spv::Scope::Device, MemoryScope::device},
                                       {spv::Scope::Workgroup, MemoryScope::work_group},
                                       {spv::Scope::Subgroup, MemoryScope::sub_group},
                                       {spv::Scope::Invocation, MemoryScope::work_item}})
    scope = op.builder.CreateSelect(op.builder.CreateICmpEQ(op.integer(index, 32), enumerator(op, given)),
                                    enumerator(op, meaning), scope);
  return named_argument(scope, "memory_scope");
}

Argument fence_argument(const Operation& op, std::size_t index) {
  Value* flags = op.builder.getInt32(0);
  for (const auto& [bit, meaning] : {std::pair{Semantics::WorkgroupMemory, Fence::local},
                                     {Semantics::CrossWorkgroupMemory, Fence::global},
                                     {Semantics::ImageMemory, Fence::image}})
    flags = op.builder.CreateOr(
        op.builder.CreateSelect(has_semantics(op, index, bit), enumerator(op, meaning), op.builder.getInt32(0)), flags);
  return unsigned_argument(flags);
}

Value* object_address(const Operation& op) {
  Value* address = op.pointer(0);
  const bool is_private = address->getType()->getPointerAddressSpace() == private_space;
  return is_private ? op.builder.CreateAddrSpaceCast(address, op.builder.getPtrTy(generic_space)) : address;
}

// `operands` come between the object and the last order, which is operand `order_index`.
Value* call_atomic(const Operation& op, const std::string& name, llvm::Type* result, llvm::Type* object, bool is_signed,
                   llvm::ArrayRef<Argument> operands, std::size_t order_index = 2) {
  Value* address = object_address(op);
  std::vector arguments{pointer_argument(address, object, is_signed, Pointee::atomic)};
  llvm::append_range(arguments, operands);
  arguments.push_back(order_argument(op, order_index));
  // Compilers give OpenCL C 1.x's functions the scope of a work-group, though programs use them across the device.
  arguments.push_back(address->getType()->getPointerAddressSpace() == local_space
                          ? scope_argument(op, 1)
                          : named_argument(enumerator(op, MemoryScope::device), "memory_scope"));
  return call_builtin(op.builder, "atomic_" + name + "_explicit", result, arguments);
}

Translator atomic_update(const char* name, bool is_signed = true) {
  return [=](const Operation& op) {
    llvm::Type* type = op.number_result();
    return call_atomic(op, name, type, type, is_signed, number_argument(op.value(3, type), is_signed));
  };
}

Translator atomic_step(const char* name) {
  return [=](const Operation& op) {
    llvm::Type* type = op.integer_result();
    return call_atomic(op, name, type, type, true, signed_argument(llvm::ConstantInt::get(type, 1)));
  };
}

Value* atomic_store(const Operation& op, Value* value) {
  return call_atomic(op, "store", op.builder.getVoidTy(), value->getType(), true, signed_argument(value));
}

Value* compare_exchange(const Operation& op) {
  llvm::Type* type = op.number_result();
  Value* seen = op.make_variable(type);
  op.builder.CreateStore(op.value(5, type), seen);
  const bool is_generic = object_address(op)->getType()->getPointerAddressSpace() == generic_space;
  Value* expected = is_generic ? op.builder.CreateAddrSpaceCast(seen, op.builder.getPtrTy(generic_space)) : seen;
  call_atomic(op, "compare_exchange_strong", op.builder.getInt1Ty(), type, true,
              {pointer_argument(expected, type, true, Pointee::writable), signed_argument(op.value(4, type)),
               order_argument(op, 2)},
              3);
  return op.builder.CreateLoad(type, seen);
}

Value* test_and_set(const Operation& op) {
  llvm::Type* flag = op.builder.getInt32Ty();
  return op.builder.CreateIsNotNull(
      call_atomic(op, "exchange", flag, flag, true, signed_argument(op.builder.getInt32(1))));
}

Value* memory_barrier(const Operation& op) {
  return call_builtin(op.builder, "atomic_work_item_fence", op.builder.getVoidTy(),
                      {fence_argument(op, 1), order_argument(op, 1), scope_argument(op, 0)});
}

Value* control_barrier(const Operation& op) {
  const auto execution = op.constant<spv::Scope>(0);
  require(execution == spv::Scope::Workgroup || execution == spv::Scope::Subgroup,
          "a barrier is for a work-group or a sub-group");
  std::vector arguments{fence_argument(op, 2)};
  // The form without a scope shows that no other group is told anything.
  const auto* scope = llvm::dyn_cast<llvm::ConstantInt>(op.integer(1, 32));
  if (!scope || scope->getZExtValue() < static_cast<Word>(spv::Scope::Workgroup))
    arguments.push_back(scope_argument(op, 1));
  return call_builtin(op.builder, execution == spv::Scope::Workgroup ? "work_group_barrier" : "sub_group_barrier",
                      op.builder.getVoidTy(), arguments);
}

}  // namespace

void add_atomics(Translators& table) {
  table[Op::OpAtomicLoad] = [](const Operation& op) {
    return call_atomic(op, "load", op.number_result(), op.number_result(), true, {});
  };
  table[Op::OpAtomicStore] = [](const Operation& op) { return atomic_store(op, op.numbers(3)); };
  table[Op::OpAtomicExchange] = atomic_update("exchange");
  table[Op::OpAtomicCompareExchange] = compare_exchange;
  table[Op::OpAtomicCompareExchangeWeak] = compare_exchange;
  table[Op::OpAtomicIIncrement] = atomic_step("fetch_add");
  table[Op::OpAtomicIDecrement] = atomic_step("fetch_sub");
  table[Op::OpAtomicIAdd] = atomic_update("fetch_add");
  table[Op::OpAtomicISub] = atomic_update("fetch_sub");
  table[Op::OpAtomicSMin] = atomic_update("fetch_min");
  table[Op::OpAtomicUMin] = atomic_update("fetch_min", false);
  table[Op::OpAtomicSMax] = atomic_update("fetch_max");
  table[Op::OpAtomicUMax] = atomic_update("fetch_max", false);
  table[Op::OpAtomicAnd] = atomic_update("fetch_and");
  table[Op::OpAtomicOr] = atomic_update("fetch_or");
  table[Op::OpAtomicXor] = atomic_update("fetch_xor");
  table[Op::OpAtomicFAddEXT] = atomic_update("fetch_add");
  table[Op::OpAtomicFMinEXT] = atomic_update("fetch_min");
  table[Op::OpAtomicFMaxEXT] = atomic_update("fetch_max");
  table[Op::OpAtomicFlagTestAndSet] = test_and_set;
  table[Op::OpAtomicFlagClear] = [](const Operation& op) { return atomic_store(op, op.builder.getInt32(0)); };
  table[Op::OpMemoryBarrier] = memory_barrier;
  table[Op::OpControlBarrier] = control_barrier;
}

}  // namespace heddle::compiler::spirv
