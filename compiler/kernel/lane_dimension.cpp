#include "compiler/kernel/lane_dimension.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>

#include <map>

#include "compiler/ir/loops.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;

constexpr std::uint64_t longest_near_factor = 4;
constexpr std::uint64_t longest_near_bytes = 32;
// Past this many instructions, the dimensions are not compared.
constexpr std::size_t most_steps = 20'000;

// How far a value moves when the id rises by one.
enum class Motion { none, near, far };

struct Effect {
  Motion result = Motion::none;
  double far_accesses = 0;  // Weighted by the loops that they are in.
};

class Walk {
 public:
  explicit Walk(unsigned dimension) : dimension_(dimension) {}

  // Nothing, if the kernel does not ask for this id, or is too large.
  std::optional<double> far_accesses(const llvm::Function& kernel) {
    const Effect effect = effect_of(kernel, std::vector(kernel.arg_size(), Motion::none));
    return has_seen_id_ && steps_ <= most_steps ? std::optional(effect.far_accesses) : std::nullopt;
  }

 private:
  using Motions = llvm::DenseMap<const llvm::Value*, Motion>;

  Effect effect_of(const llvm::Function& function, const std::vector<Motion>& arguments) {
    if (const auto known = effects_.find({&function, arguments}); known != effects_.end()) return known->second;
    steps_ += function.getInstructionCount();
    if (steps_ > most_steps) return {};
    Motions motions;
    for (auto [argument, motion] : llvm::zip(function.args(), arguments)) motions[&argument] = motion;
    const llvm::DominatorTree dominators(const_cast<llvm::Function&>(function));
    const llvm::LoopInfo loops(dominators);
    Effect effect;
    for (const llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
      for (const Instruction& instruction : *block) {
        const Effect own = effect_of(instruction, motions);
        motions[&instruction] = own.result;
        effect.far_accesses += own.far_accesses * assumed_runs(*block, loops);
        if (llvm::isa<llvm::ReturnInst>(instruction)) effect.result = std::max(effect.result, own.result);
      }
    }
    return effects_[{&function, arguments}] = effect;
  }

  Effect effect_of(const Instruction& instruction, const Motions& motions) {
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        call && !call->getIntrinsicID() && !call->isInlineAsm())
      return effect_of_call(*call, motions);
    if (const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction)) {
      const Motion motion = motions.lookup(address);
      return {motion == Motion::none ? motion : Motion::far, motion == Motion::far ? 1.0 : 0.0};
    }
    Motion worst = Motion::none;
    for (const llvm::Use& operand : llvm::drop_begin(instruction.operands(), llvm::isa<llvm::SelectInst>(instruction)))
      if (const Motion motion = motions.lookup(operand); motion != Motion::none)
        worst = std::max(worst, is_scaled_up(operand) ? Motion::far : motion);
    return {worst};
  }

  Effect effect_of_call(const llvm::CallInst& call, const Motions& motions) {
    const llvm::Function& callee = *call.getCalledFunction();
    if (callee.getName() == "_Z13get_global_idj" || callee.getName() == "_Z12get_local_idj") {
      const auto* asked = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(0));
      if (!asked || !asked->equalsInt(dimension_)) return {};
      has_seen_id_ = true;
      return {Motion::near};
    }
    if (callee.isDeclaration()) return {};
    std::vector<Motion> arguments;
    for (const llvm::Value* argument : call.args()) arguments.push_back(motions.lookup(argument));
    return effect_of(callee, arguments);
  }

  static bool is_scaled_up(const llvm::Use& operand) {
    const auto& user = *llvm::cast<Instruction>(operand.getUser());
    const unsigned index = operand.getOperandNo();
    if (llvm::isa<llvm::GetElementPtrInst>(user) && index > 0)
      return std::next(llvm::gep_type_begin(&user), index - 1).getSequentialElementStride(user.getDataLayout()) >
             longest_near_bytes;
    if (user.getOpcode() != Instruction::Mul && user.getOpcode() != Instruction::Shl) return false;
    const auto* other = llvm::dyn_cast<llvm::ConstantInt>(user.getOperand(1 - index));
    return !other ||
           other->getLimitedValue() >
               (user.getOpcode() == Instruction::Mul ? longest_near_factor : llvm::Log2_64(longest_near_factor));
  }

  const unsigned dimension_;
  bool has_seen_id_ = false;
  std::size_t steps_ = 0;
  std::map<std::pair<const llvm::Function*, std::vector<Motion>>, Effect> effects_;
};

}  // namespace

unsigned best_lane_dimension(const llvm::Function& kernel) {
  const std::array others{Walk(1).far_accesses(kernel), Walk(2).far_accesses(kernel)};
  if (!others[0] && !others[1]) return 0;
  unsigned best = 0;
  double to_beat = Walk(0).far_accesses(kernel).value_or(0) / 2;
  for (unsigned dimension = 1; dimension < 3; ++dimension)
    if (const std::optional<double> cost = others[dimension - 1]; cost && *cost < to_beat)
      std::tie(best, to_beat) = std::pair(dimension, *cost);
  return best;
}

}  // namespace heddle::compiler
