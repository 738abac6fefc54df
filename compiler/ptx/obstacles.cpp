#include <fmt/format.h>
#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

using Obstacle = std::optional<std::string>;

// The driver reserves this for every thread that could be resident: 32 KiB is over 8 GiB on a large GPU.
constexpr std::uint64_t max_private_bytes = 32 << 10;

bool is_lowerable(llvm::Intrinsic::ID id) {
  namespace ir = llvm::Intrinsic;
  // clang-format off
  static constexpr auto lowerable = std::to_array<ir::ID>({
      // Hints and memory.
      ir::assume, ir::experimental_noalias_scope_decl, ir::invariant_start, ir::invariant_end, ir::lifetime_start,
      ir::lifetime_end, ir::memcpy, ir::memmove, ir::memset, ir::ptrmask, ir::trap,
      // Integers.
      ir::abs, ir::smin, ir::smax, ir::umin, ir::umax, ir::scmp, ir::ucmp, ir::bitreverse, ir::bswap, ir::ctlz,
      ir::cttz, ir::ctpop, ir::fshl, ir::fshr, ir::sadd_sat, ir::ssub_sat, ir::uadd_sat, ir::usub_sat,
      ir::sadd_with_overflow, ir::ssub_with_overflow, ir::smul_with_overflow, ir::uadd_with_overflow,
      ir::usub_with_overflow, ir::umul_with_overflow, ir::vector_reduce_add, ir::vector_reduce_mul,
      ir::vector_reduce_and, ir::vector_reduce_or, ir::vector_reduce_xor, ir::vector_reduce_smin,
      ir::vector_reduce_smax, ir::vector_reduce_umin, ir::vector_reduce_umax,
      // Floating point.
      ir::fma, ir::fmuladd, ir::sqrt, ir::fabs, ir::copysign, ir::floor, ir::ceil, ir::trunc, ir::rint, ir::nearbyint,
      ir::round, ir::roundeven, ir::minnum, ir::maxnum, ir::minimum, ir::maximum, ir::minimumnum, ir::maximumnum,
      ir::is_fpclass, ir::ldexp, ir::fptosi_sat, ir::fptoui_sat,
      // What the passes before this one add.
      ir::nvvm_read_ptx_sreg_tid_x, ir::nvvm_read_ptx_sreg_tid_y, ir::nvvm_read_ptx_sreg_tid_z,
      ir::nvvm_read_ptx_sreg_ntid_x, ir::nvvm_read_ptx_sreg_ntid_y, ir::nvvm_read_ptx_sreg_ntid_z,
      ir::nvvm_read_ptx_sreg_ctaid_x, ir::nvvm_read_ptx_sreg_ctaid_y, ir::nvvm_read_ptx_sreg_ctaid_z,
      ir::nvvm_barrier_cta_sync_aligned_all, ir::nvvm_isspacep_shared, ir::nvvm_isspacep_local, ir::nvvm_div_approx_f,
      ir::nvvm_div_full, ir::nvvm_sqrt_approx_f, ir::nvvm_rsqrt_approx_f, ir::nvvm_sin_approx_f, ir::nvvm_cos_approx_f,
      ir::nvvm_ex2_approx, ir::nvvm_lg2_approx_f, ir::nvvm_shfl_sync_idx_i32, ir::nvvm_vote_ballot_sync,
      ir::nvvm_bar_warp_sync, ir::nvvm_f2i_rz, ir::nvvm_f2ui_rz, ir::nvvm_div_approx_ftz_f, ir::nvvm_div_full_ftz,
      ir::nvvm_sqrt_approx_ftz_f, ir::nvvm_rsqrt_approx_ftz_f, ir::nvvm_sin_approx_ftz_f, ir::nvvm_cos_approx_ftz_f,
      ir::nvvm_ex2_approx_ftz, ir::nvvm_lg2_approx_ftz_f,
      // What the built-in functions use besides.
      ir::nvvm_rcp_approx_ftz_f, ir::nvvm_rcp_approx_ftz_d, ir::nvvm_rsqrt_approx_ftz_d,
      ir::nvvm_idp4a_s_s, ir::nvvm_idp4a_s_u, ir::nvvm_idp4a_u_s, ir::nvvm_idp4a_u_u,
  });
  // clang-format on
  return llvm::is_contained(lowerable, id);
}

bool has_ptx_form(const llvm::Type* type) {
  if (type->isFloatingPointTy()) return type->isHalfTy() || type->isFloatTy() || type->isDoubleTy();
  if (type->isIntegerTy()) return type->getIntegerBitWidth() <= 128;
  return !type->isTargetExtTy() && llvm::all_of(type->subtypes(), has_ptx_form);
}

bool is_plain_atomic(const llvm::Instruction& atomic, llvm::Type* type, llvm::Align alignment) {
  const std::uint64_t bytes = atomic.getDataLayout().getTypeStoreSize(type);
  const std::uint64_t fewest = llvm::isa<llvm::AtomicCmpXchgInst>(atomic) ? 4 : 2;
  return !type->isVectorTy() && bytes >= fewest && bytes <= 8 && alignment.value() >= bytes;
}

bool is_plain_atomic(const llvm::Instruction& atomic) {
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic))
    return is_plain_atomic(atomic, update->getType(), update->getAlign());
  if (const auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&atomic))
    return is_plain_atomic(atomic, exchange->getNewValOperand()->getType(), exchange->getAlign());
  return llvm::isa<llvm::FenceInst>(atomic) ||
         is_plain_atomic(atomic, llvm::getLoadStoreType(&atomic), llvm::getLoadStoreAlignment(&atomic));
}

// NVPTX would call a library to convert between such an integer and a float.
bool mixes_wide_integers_and_floats(const llvm::Instruction& instruction) {
  if (!llvm::isa<llvm::CastInst, llvm::IntrinsicInst>(instruction) || llvm::isa<llvm::BitCastInst>(instruction))
    return false;
  const llvm::Type* to = instruction.getType();
  const llvm::Type* from = instruction.getOperand(0)->getType();
  return (to->isFPOrFPVectorTy() || from->isFPOrFPVectorTy()) &&
         std::max(to->getScalarSizeInBits(), from->getScalarSizeInBits()) > 64;
}

Obstacle obstacle_in(const llvm::Instruction& instruction) {
  if (!has_ptx_form(instruction.getType()) || !llvm::all_of(instruction.operand_values(), [](const llvm::Value* value) {
        return has_ptx_form(value->getType());
      }))
    return "a type that PTX lacks";
  if (mixes_wide_integers_and_floats(instruction)) return "a conversion of an integer of over 64 bits";
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    const llvm::Function* callee = call->getCalledFunction();
    if (call->isInlineAsm()) return std::nullopt;
    if (!callee || callee->isVarArg()) return "an indirect or variadic call";
    if (callee->isDeclaration() && !is_lowerable(callee->getIntrinsicID()))
      return "a call of " + callee->getName().str();
  }
  if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction); variable && !variable->isStaticAlloca())
    return "a variable whose size is not constant";
  if (instruction.isAtomic() && !is_plain_atomic(instruction)) return "an atomic of an odd size or alignment";
  // NVPTX's frem is not exact.
  if (instruction.getOpcode() == llvm::Instruction::FRem ||
      llvm::isa<llvm::IndirectBrInst, llvm::VAArgInst>(instruction))
    return fmt::format("the instruction {}", instruction.getOpcodeName());
  return std::nullopt;
}

// An initialiser may hold numbers, and addresses within other variables that do not lead back to it.
class Initialisers {
 public:
  bool can_print(const llvm::Constant& value) {
    if (llvm::isa<llvm::ConstantData>(value)) return has_ptx_form(value.getType());
    const auto [known, added] = verdicts_.try_emplace(&value, false);
    if (!added) return known->second;
    const bool plain = llvm::isa<llvm::GlobalVariable, llvm::ConstantArray, llvm::ConstantStruct, llvm::GEPOperator,
                                 llvm::AddrSpaceCastOperator, llvm::PtrToIntOperator>(value);
    const bool verdict = plain && llvm::all_of(value.operand_values(), [&](const llvm::Value* part) {
                           return can_print(*llvm::cast<llvm::Constant>(part));
                         });
    return verdicts_[&value] = verdict || is_vector_of_numbers(value);
  }

 private:
  static bool is_vector_of_numbers(const llvm::Constant& value) {
    return llvm::isa<llvm::ConstantVector>(value) && !value.containsConstantExpression() &&
           !value.getType()->isPtrOrPtrVectorTy();
  }

  llvm::DenseMap<const llvm::Constant*, bool> verdicts_;  // False while a constant is being looked at.
};

Obstacle obstacle_in_variables(const llvm::Module& module) {
  Initialisers initialisers;
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == nvptx_shared) continue;
    if (!variable.isConstant() || !variable.hasInitializer() || !initialisers.can_print(variable))
      return "the variable " + variable.getName().str();
  }
  return std::nullopt;
}

bool is_recursive(llvm::Module& module) {
  llvm::CallGraph calls(module);
  for (auto group = llvm::scc_begin(&calls); !group.isAtEnd(); ++group)
    if (group.hasCycle()) return true;
  return false;
}

}  // namespace

Obstacle find_obstacle(llvm::Module& module) {
  if (!module.getModuleInlineAsm().empty() || !module.alias_empty() || !module.ifunc_empty())
    return "assembly or an alias at program scope";
  std::uint64_t private_bytes = 0;
  for (const llvm::Function& function : module) {
    if (function.hasAddressTaken()) return "the address of a function";
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (Obstacle obstacle = obstacle_in(instruction)) return obstacle;
      if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
        private_bytes =
            llvm::SaturatingAdd<std::uint64_t>(private_bytes, *variable->getAllocationSize(module.getDataLayout()));
    }
  }
  if (private_bytes > max_private_bytes) return fmt::format("{} bytes of private memory", private_bytes);
  if (is_recursive(module)) return "recursion";
  return obstacle_in_variables(module);
}

}  // namespace heddle::compiler::ptx
