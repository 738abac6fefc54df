#include "compiler/spirv/functions.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/Verifier.h>

#include <functional>
#include <queue>

#include "compiler/frontend/limits.h"
#include "compiler/ir/address_space.h"
#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/intrinsics.h"
#include "compiler/spirv/limits.h"
#include "compiler/spirv/lines.h"
#include "compiler/spirv/operation.h"
#include "compiler/spirv/symbols.h"

namespace heddle::compiler::spirv {
namespace {

using llvm::Value;

void describe_parameter(llvm::Argument& argument, const Type& type, const Decorations& decorations,
                        Definitions& definitions) {
  if (type.kind != Op::OpTypePointer) return;
  if (decorations.is_restrict) argument.addAttr(llvm::Attribute::NoAlias);
  if (!decorations.is_by_value) return;
  const Type& copied = definitions.pointee(type);
  require(type.ir->getPointerAddressSpace() == private_space, "only what is in private memory is passed by value");
  require(definitions.bytes_in(copied) <= most_argument_bytes && decorations.alignment <= most_variable_alignment,
          "it is too large to be passed by value");
  definitions.spend(copied.nested_members / 8);
  const llvm::Align natural = definitions.module().getDataLayout().getABITypeAlign(copied.ir);
  argument.addAttr(llvm::Attribute::getWithByValType(definitions.context(), copied.ir));
  argument.addAttr(llvm::Attribute::getWithAlignment(definitions.context(),
                                                     std::max(natural, llvm::assumeAligned(decorations.alignment))));
}

void declare_function(const FunctionText& text, Definitions& definitions) {
  const Type& type = definitions.type(text.head->id(1));
  require(type.kind == Op::OpTypeFunction, "{} is not a type of function", type.id);
  const std::vector<const Instruction*> parameters = parameters_of(text, definitions.outline());
  require(parameters.size() + 1 == type.members.size(), "it has {} parameters, and its type has {}", parameters.size(),
          type.members.size() - 1);
  const Decorations& decorations = definitions.outline().decorations_of(text.head->result);
  require(text.body.empty() == (decorations.linkage == spv::LinkageType::Import),
          "a function has a body unless it is imported");
  auto* signature = llvm::cast<llvm::FunctionType>(type.ir);
  llvm::Function* function = text.body.empty()
                                 ? &import_function(definitions.module(), decorations.symbol, signature)
                                 : emulated_intrinsic(definitions.module(), decorations.symbol, signature);
  if (!function) {
    function = llvm::Function::Create(signature, llvm::GlobalValue::InternalLinkage, "", definitions.module());
    name_global(*function, text.head->result, decorations);
    function->setCallingConv(llvm::CallingConv::SPIR_FUNC);
    function->setDoesNotThrow();
    function->setConvergent();
    // So that it is not taken for a declaration before it has been read.
    llvm::BasicBlock::Create(definitions.context(), "", function);
  }
  for (auto [parameter, argument] : llvm::zip(parameters, function->args()))
    within(*parameter, [&] {
      const Type& own = definitions.data_type(parameter->type);
      require(own.ir == argument.getType(), "its type is not the one that the function's type has");
      describe_parameter(argument, own, definitions.outline().decorations_of(parameter->result), definitions);
    });
  definitions.add(text.head->result, {function, &type});
}

Value* call_declared(const Operation& op) {
  auto& callee = *llvm::cast<llvm::Function>(op.definitions.function(op.id(0)).ir);
  require(op.operands.size() == callee.arg_size() + 1, "the function takes {} arguments", callee.arg_size());
  op.definitions.spend_on_value(op.definitions.type(op.type));
  llvm::SmallVector<Value*> arguments;
  for (const llvm::Argument& parameter : callee.args())
    arguments.push_back(op.value(parameter.getArgNo() + 1, parameter.getType()));
  return call_function(op.builder, callee, arguments);
}

bool steps_into_packed_struct(const Operation& op) {
  if (!llvm::is_contained(
          {Op::OpAccessChain, Op::OpInBoundsAccessChain, Op::OpPtrAccessChain, Op::OpInBoundsPtrAccessChain},
          op.opcode))
    return false;
  return op.operand(0).is_in_packed_struct || op.operand(0).type->element->holds_packed_struct;
}

llvm::MDNode* loop_hint(const Instruction& merge, llvm::LLVMContext& context) {
  const Word control = merge.word(2);
  const bool forbids = has_bit(control, spv::LoopControlMask::DontUnroll);
  if (!forbids && !has_bit(control, spv::LoopControlMask::Unroll)) return nullptr;
  llvm::Metadata* name = llvm::MDString::get(context, forbids ? "llvm.loop.unroll.disable" : "llvm.loop.unroll.enable");
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, llvm::MDNode::get(context, name)});
  loop->replaceOperandWith(0, loop);
  return loop;
}

// A block is read only once a branch to it has been. So a value is defined before its uses whatever the order of the
// blocks, and code that a specialisation constant rules out is left out.
class BodyReader {
 public:
  BodyReader(const FunctionText& text, Definitions& definitions, Lines& lines)
      : text_(text),
        definitions_(definitions),
        lines_(lines),
        function_(*llvm::cast<llvm::Function>(definitions.function(text.head->result).ir)),
        builder_(&function_.getEntryBlock()) {}

  void read() {
    for (auto [parameter, argument] : llvm::zip(parameters_of(text_, definitions_.outline()), function_.args()))
      definitions_.add(parameter->result, {&argument, &definitions_.type(parameter->type)});
    find_blocks();
    builder_.CreateBr(reach(text_.body[0].result));
    while (!waiting_.empty()) {
      Block& block = blocks_[waiting_.top()];
      waiting_.pop();
      read_block(block);
    }
    for (const auto& [instruction, phi] : phis_) within(instruction, [&] { fill(*phi, instruction); });
    for (const std::span<const Instruction> part : {text_.parameters, text_.body})
      for (const Instruction& instruction : part) definitions_.forget(instruction.result);
  }

 private:
  struct Block {
    std::span<const Instruction> text;  // With its label.
    llvm::BasicBlock* ir = nullptr;     // Once it has been reached.
    llvm::MDNode* loop = nullptr;       // For the branches back to it.
  };

  void find_blocks() {
    for (const Instruction& instruction : text_.body) {
      if (instruction.opcode == Op::OpLabel) {
        indices_[instruction.result] = blocks_.size();
        blocks_.emplace_back();
      }
      std::span<const Instruction>& text = blocks_.back().text;
      text = {text.empty() ? &instruction : text.data(), text.size() + 1};
    }
  }

  Block& block_of(Id label) {
    const auto found = indices_.find(label);
    require(found != indices_.end(), "{} is not a block of this function", label);
    return blocks_[found->second];
  }

  llvm::BasicBlock* reach(Id label) {
    Block& block = block_of(label);
    if (!block.ir) {
      block.ir = llvm::BasicBlock::Create(definitions_.context(), "", &function_);
      waiting_.push(indices_[label]);
    }
    return block.ir;
  }

  void read_block(Block& block) {
    block.ir->moveAfter(builder_.GetInsertBlock());
    builder_.SetInsertPoint(block.ir);
    lines_.follow(block.text[0], builder_);
    for (const Instruction& instruction : block.text.subspan(1))
      within(instruction, [&] {
        lines_.follow(instruction, builder_);
        if (definitions_.outline().is_hint(instruction)) return;
        require(!block.ir->getTerminator(), "it comes after the end of its block");
        read_instruction(Operation(instruction, definitions_, builder_), block);
      });
    within(block.text[0], [&] { require(block.ir->getTerminator() != nullptr, "the block has no end"); });
  }

  void read_instruction(const Operation& op, Block& block) {
    switch (op.opcode) {
      case Op::OpLoopMerge: block.loop = loop_hint(op, definitions_.context()); break;
      case Op::OpBranch: return jump(op.id(0));
      case Op::OpBranchConditional: return branch(op);
      case Op::OpSwitch: return branch_by_cases(op);
      case Op::OpUnreachable: builder_.CreateUnreachable(); break;
      case Op::OpReturnValue: builder_.CreateRet(op.value(0, function_.getReturnType())); break;
      case Op::OpReturn:
        require(function_.getReturnType()->isVoidTy(), "the function has to return a value");
        builder_.CreateRetVoid();
        break;
      case Op::OpPhi: return define(op, start_phi(op));
      case Op::OpFunctionCall: return define(op, call_declared(op));
      default: return define(op, translate(op));
    }
  }

  void define(const Operation& op, Value* value) {
    if (op.result == Id::none) return;
    const Type& type = definitions_.type(op.type);
    if (!type.is_data()) return;
    require(value != nullptr, "it has no result");
    definitions_.add(op.result, {value, &type, steps_into_packed_struct(op)});
  }

  void hint_if_backward(llvm::Instruction* branch, Id label) {
    if (llvm::MDNode* loop = block_of(label).loop) branch->setMetadata(llvm::LLVMContext::MD_loop, loop);
  }

  void jump(Id label) { hint_if_backward(builder_.CreateBr(reach(label)), label); }

  void branch(const Operation& op) {
    Value* condition = op.value(0, Op::OpTypeBool);
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return jump(op.id(known->isOne() ? 1 : 2));
    llvm::BasicBlock* taken = reach(op.id(1));
    llvm::Instruction* made = builder_.CreateCondBr(condition, taken, reach(op.id(2)));
    hint_if_backward(made, op.id(1));
    hint_if_backward(made, op.id(2));
  }

  void branch_by_cases(const Operation& op) {
    Value* selector = op.value(0, Op::OpTypeInt);
    const unsigned width = selector->getType()->getIntegerBitWidth();
    const std::size_t literal_words = width > 32 ? 2 : 1;
    llvm::SwitchInst* made = builder_.CreateSwitch(selector, reach(op.id(1)));
    llvm::SmallPtrSet<const llvm::ConstantInt*, 16> seen;
    for (std::size_t i = 2; i < op.operands.size(); i += literal_words + 1) {
      const std::uint64_t literal = op.word(i) | (width > 32 ? std::uint64_t{op.word(i + 1)} << 32 : 0);
      llvm::ConstantInt* value = builder_.getInt(llvm::APInt(64, literal).trunc(width));
      require(seen.insert(value).second, "the case {} is given twice", literal);
      made->addCase(value, reach(op.id(i + literal_words)));
    }
  }

  Value* start_phi(const Operation& op) {
    const llvm::BasicBlock& block = *builder_.GetInsertBlock();
    require(block.empty() || llvm::isa<llvm::PHINode>(block.back()), "it is not at the start of its block");
    definitions_.spend_on_value(definitions_.type(op.type));
    llvm::PHINode* phi = builder_.CreatePHI(op.result_type(), 2);
    phis_.emplace_back(op, phi);
    return phi;
  }

  // LLVM wants a value for each edge, and SPIR-V has one for each block.
  void fill(llvm::PHINode& phi, const Instruction& instruction) {
    const Operation op(instruction, definitions_, builder_);
    llvm::SmallDenseMap<const llvm::BasicBlock*, std::size_t> operands;
    for (std::size_t i = 0; i < op.operands.size(); i += 2) operands[block_of(op.id(i + 1)).ir] = i;
    for (llvm::BasicBlock* predecessor : llvm::predecessors(phi.getParent())) {
      require(operands.contains(predecessor), "it has no value for a block that branches to it");
      definitions_.spend(1);
      phi.addIncoming(op.value(operands[predecessor], phi.getType()), predecessor);
    }
  }

  const FunctionText& text_;
  Definitions& definitions_;
  Lines& lines_;
  llvm::Function& function_;
  llvm::IRBuilder<> builder_;
  std::vector<Block> blocks_;
  llvm::DenseMap<Id, std::size_t> indices_;
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> waiting_;  // Reached, and not yet read.
  std::vector<std::pair<Instruction, llvm::PHINode*>> phis_;
};

}  // namespace

std::vector<const Instruction*> parameters_of(const FunctionText& text, const Outline& outline) {
  std::vector<const Instruction*> parameters;
  for (const Instruction& instruction : text.parameters)
    within(instruction, [&] {
      if (outline.is_hint(instruction)) return;
      require(instruction.opcode == Op::OpFunctionParameter, "it is outside any block");
      parameters.push_back(&instruction);
    });
  return parameters;
}

void read_functions(Definitions& definitions) {
  const std::vector<FunctionText>& functions = definitions.outline().functions;
  // Definitions come first, since a module may import what it also exports.
  for (const bool are_imported : {false, true})
    for (const FunctionText& text : functions)
      if (text.body.empty() == are_imported) within(*text.head, [&] { declare_function(text, definitions); });
  Lines lines(definitions);
  for (const FunctionText& text : functions) {
    auto& function = *llvm::cast<llvm::Function>(definitions.function(text.head->result).ir);
    if (text.body.empty() || function.isIntrinsic()) continue;
    within(*text.head, [&] {
      BodyReader(text, definitions, lines).read();
      require(!llvm::verifyFunction(function),
              "the function is not valid: it may use a value on a path that does not define it");
    });
  }
  lines.finish();
}

}  // namespace heddle::compiler::spirv
