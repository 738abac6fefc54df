#include "compiler/spirv/builtin_variables.h"

#include <llvm/IR/ReplaceConstant.h>

#include "compiler/ir/address_space.h"
#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/operation.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

enum class Answer { size_for_dimension, size, number, mask };

struct Query {
  spv::BuiltIn variable;
  const char* function;
  Answer answer;
};

constexpr auto queries = std::to_array<Query>({
    {spv::BuiltIn::GlobalInvocationId, "get_global_id", Answer::size_for_dimension},
    {spv::BuiltIn::GlobalSize, "get_global_size", Answer::size_for_dimension},
    {spv::BuiltIn::GlobalOffset, "get_global_offset", Answer::size_for_dimension},
    {spv::BuiltIn::LocalInvocationId, "get_local_id", Answer::size_for_dimension},
    {spv::BuiltIn::WorkgroupSize, "get_local_size", Answer::size_for_dimension},
    {spv::BuiltIn::EnqueuedWorkgroupSize, "get_enqueued_local_size", Answer::size_for_dimension},
    {spv::BuiltIn::WorkgroupId, "get_group_id", Answer::size_for_dimension},
    {spv::BuiltIn::NumWorkgroups, "get_num_groups", Answer::size_for_dimension},
    {spv::BuiltIn::GlobalLinearId, "get_global_linear_id", Answer::size},
    {spv::BuiltIn::LocalInvocationIndex, "get_local_linear_id", Answer::size},
    {spv::BuiltIn::WorkDim, "get_work_dim", Answer::number},
    {spv::BuiltIn::SubgroupSize, "get_sub_group_size", Answer::number},
    {spv::BuiltIn::SubgroupMaxSize, "get_max_sub_group_size", Answer::number},
    {spv::BuiltIn::NumSubgroups, "get_num_sub_groups", Answer::number},
    {spv::BuiltIn::NumEnqueuedSubgroups, "get_enqueued_num_sub_groups", Answer::number},
    {spv::BuiltIn::SubgroupId, "get_sub_group_id", Answer::number},
    {spv::BuiltIn::SubgroupLocalInvocationId, "get_sub_group_local_id", Answer::number},
    {spv::BuiltIn::SubgroupEqMask, "get_sub_group_eq_mask", Answer::mask},
    {spv::BuiltIn::SubgroupGeMask, "get_sub_group_ge_mask", Answer::mask},
    {spv::BuiltIn::SubgroupGtMask, "get_sub_group_gt_mask", Answer::mask},
    {spv::BuiltIn::SubgroupLeMask, "get_sub_group_le_mask", Answer::mask},
    {spv::BuiltIn::SubgroupLtMask, "get_sub_group_lt_mask", Answer::mask},
});

class VariableLowering {
 public:
  VariableLowering(const Operation& declaration, llvm::GlobalVariable& variable)
      : op_(declaration),
        variable_(variable),
        type_(variable.getValueType()),
        query_(std::ranges::find(queries, op_.decorations().built_in, &Query::variable)) {
    require(query_ != queries.end(), "the built-in variable {} is not supported",
            static_cast<Word>(*op_.decorations().built_in));
    require(type_->isIntOrIntVectorTy(32) || type_->isIntOrIntVectorTy(64), "it is not of 32-bit or 64-bit integers");
    require(components_in(type_) <= 4, "it has too many components");
  }

  void run() {
    llvm::convertUsersOfConstantsToInstructions({&variable_});
    variable_.removeDeadConstantUsers();
    replace_loads();
    replace_address();
    variable_.eraseFromParent();
  }

 private:
  Value* component(unsigned index) const {
    llvm::IRBuilder<>& builder = op_.builder;
    const bool is_size = query_->answer == Answer::size_for_dimension || query_->answer == Answer::size;
    llvm::Type* given = vector_of(builder.getIntNTy(is_size ? 64 : 32), query_->answer == Answer::mask ? 4 : 1);
    std::vector<Argument> arguments;
    if (query_->answer == Answer::size_for_dimension) arguments.push_back(unsigned_argument(builder.getInt32(index)));
    Value* answer = op_.component(call_builtin(builder, query_->function, given, arguments), index);
    return builder.CreateZExtOrTrunc(answer, type_->getScalarType());
  }

  Value* whole() const {
    return op_.make_vector(components_in(type_), [&](unsigned i) { return component(i); });
  }

  // Only the dimensions that are used are asked for, since the choice of the lanes' direction goes by that.
  void replace_whole(llvm::LoadInst& load) const {
    for (llvm::User* user : llvm::make_early_inc_range(load.users())) {
      auto* extraction = llvm::dyn_cast<llvm::ExtractElementInst>(user);
      const auto* index = extraction ? llvm::dyn_cast<llvm::ConstantInt>(extraction->getIndexOperand()) : nullptr;
      if (!index || index->getZExtValue() >= components_in(type_)) continue;
      extraction->replaceAllUsesWith(component(static_cast<unsigned>(index->getZExtValue())));
      extraction->eraseFromParent();
    }
    if (!load.use_empty()) load.replaceAllUsesWith(whole());
  }

  void replace(llvm::LoadInst& load, std::uint64_t offset) const {
    op_.builder.SetInsertPoint(&load);
    const std::uint64_t stride = type_->getScalarSizeInBits() / 8;
    if (load.getType() == type_ && offset == 0)
      replace_whole(load);
    else if (load.getType() == type_->getScalarType() && offset % stride == 0 && offset / stride < components_in(type_))
      load.replaceAllUsesWith(component(static_cast<unsigned>(offset / stride)));
    if (load.use_empty()) load.eraseFromParent();
  }

  // Those at a constant offset.
  void replace_loads() const {
    std::vector<std::pair<Value*, std::uint64_t>> addresses{{&variable_, 0}};
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      const auto [address, offset] = addresses[i];
      for (llvm::User* user : llvm::make_early_inc_range(address->users())) {
        const auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
        if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user))
          replace(*load, offset);
        else if (llvm::isa<llvm::AddrSpaceCastInst>(user))
          addresses.emplace_back(user, offset);
        else if (llvm::APInt further(64, 0); step && step->accumulateConstantOffset(step->getDataLayout(), further))
          addresses.emplace_back(user, offset + further.getZExtValue());
      }
    }
    for (const auto& [address, offset] : llvm::reverse(llvm::drop_begin(addresses)))
      if (address->use_empty()) llvm::cast<llvm::Instruction>(address)->eraseFromParent();
  }

  // A function that uses it in any other way gets a copy.
  void replace_address() const {
    llvm::DenseMap<llvm::Function*, Value*> copies;
    for (llvm::Use& use : llvm::make_early_inc_range(variable_.uses())) {
      require(variable_.getAddressSpace() == private_space, "its storage class is not Input");
      llvm::Function* function = llvm::cast<llvm::Instruction>(use.getUser())->getFunction();
      Value*& copy = copies[function];
      if (!copy) {
        op_.builder.SetInsertPoint(function->getEntryBlock().getTerminator());
        copy = op_.make_variable(type_);
        op_.builder.CreateStore(whole(), copy);
      }
      use.set(copy);
    }
  }

  const Operation& op_;
  llvm::GlobalVariable& variable_;
  llvm::Type* type_;
  decltype(queries)::const_iterator query_;
};

}  // namespace

void lower_builtin_variables(Definitions& definitions) {
  llvm::IRBuilder<> builder(definitions.context());
  for (const Instruction* declaration : definitions.outline().declarations) {
    const Operation op(*declaration, definitions, builder);
    if (op.opcode != Op::OpVariable || !op.decorations().built_in) continue;
    within(op, [&] { VariableLowering(op, *llvm::cast<llvm::GlobalVariable>(definitions.value(op.result).ir)).run(); });
  }
}

}  // namespace heddle::compiler::spirv
