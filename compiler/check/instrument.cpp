#include "compiler/check/instrument.h"

#include <fmt/format.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/check/monitor.h"
#include "compiler/ir/access.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler::checking {
namespace {

using llvm::Value;
using ObjectValues = std::array<Value*, 3>;  // As the Monitor takes it. One whose name is empty is never spoken of.
using Item = std::array<Value*, 3>;

constexpr llvm::StringLiteral name_attribute = "heddle-name";
constexpr std::uint64_t all_memory = ~std::uint64_t{0};

std::string site_of(const llvm::Instruction& instruction) {
  const llvm::DILocation* place = instruction.getDebugLoc();
  while (place && place->getLine() == 0) place = place->getInlinedAt();
  return place ? fmt::format("{}:{}", place->getFilename().str(), place->getLine()) : "an unknown line";
}

class Instrumenter {
 public:
  Instrumenter(llvm::Function& entry, const KernelInfo& kernel)
      : entry_(entry), module_(*entry.getParent()), kernel_(kernel), builder_(entry.getContext()) {}

  void run() {
    std::vector<llvm::Instruction*> instructions;
    for (llvm::Function& function : module_)
      for (llvm::Instruction& instruction : llvm::instructions(function)) instructions.push_back(&instruction);
    const bool has_barriers = !calls_in(entry_, primitive::barrier).empty();
    llvm::Instruction* start = &*entry_.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
    builder_.SetInsertPoint(start);
    find_objects();
    for (unsigned d = 0; d < 3; ++d) item_[d] = query(primitive::global_id, d);
    if (has_barriers)
      group_items_ =
          builder_.CreateMul(query(primitive::local_size, 0),
                             builder_.CreateMul(query(primitive::local_size, 1), query(primitive::local_size, 2)));
    // Only a kernel with a pointer of unknown origin needs these.
    std::vector<llvm::Instruction*> notes;
    for (const auto& [index, object] : llvm::enumerate(objects_))
      notes.push_back(call(note_object, {number(index), object[0], object[1], object[2]}));

    for (llvm::Instruction* instruction : instructions) visit(*instruction);
    if (!has_unknown_origins_)
      for (llvm::Instruction* note : notes) note->eraseFromParent();
  }

 private:
  Value* number(std::uint64_t value) { return builder_.getInt64(value); }
  Value* address(Value* pointer) { return builder_.CreatePtrToInt(pointer, builder_.getInt64Ty()); }

  Value* field(std::size_t offset) {
    return builder_.CreateLoad(builder_.getInt64Ty(), builder_.CreatePtrAdd(entry_.getArg(0), number(offset)));
  }

  Value* query(std::string_view name, unsigned dimension) {
    llvm::FunctionCallee callee = module_.getOrInsertFunction(name, builder_.getInt64Ty(), builder_.getInt32Ty());
    mark_pure(*llvm::cast<llvm::Function>(callee.getCallee()));
    return builder_.CreateCall(callee, builder_.getInt32(dimension));
  }

  Value* new_text(llvm::StringRef text) {
    llvm::GlobalVariable* string = builder_.CreateGlobalString(text, "", private_space, &module_);
    string->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
    return address(string);
  }

  Value* text(llvm::StringRef text) {
    Value*& made = texts_[text];
    return made ? made : made = new_text(text);
  }

  llvm::CallInst* call(std::string_view name, llvm::ArrayRef<Value*> arguments) {
    llvm::Type* result = name == reads || name == writes ? builder_.getInt64Ty() : builder_.getVoidTy();
    const std::vector<llvm::Type*> words(arguments.size(), builder_.getInt64Ty());
    llvm::FunctionCallee callee = module_.getOrInsertFunction(name, llvm::FunctionType::get(result, words, false));
    llvm::cast<llvm::Function>(callee.getCallee())->setOnlyAccessesInaccessibleMemory();
    return builder_.CreateCall(callee, arguments);
  }

  ObjectValues bounded(llvm::StringRef name, Value* pointer, std::size_t bounds_index) {
    const std::size_t offset = *kernel_.bounds_offset + bounds_index * sizeof(Bounds);
    Value* before = field(offset + offsetof(Bounds, before));
    return objects_.emplace_back(ObjectValues{text(name), builder_.CreateSub(pointer, before),
                                              builder_.CreateAdd(before, field(offset + offsetof(Bounds, after)))});
  }

  void find_objects() {
    for (llvm::GlobalVariable* variable : llvm::to_vector(llvm::make_pointer_range(module_.globals()))) {
      const llvm::StringRef name = variable->getAttribute(name_attribute).getValueAsString();
      const ObjectValues object{text(name), address(variable), number(*size_of(*variable))};
      objects_.push_back(object);
      origins_[variable] = name.empty() ? trusted() : object;
    }
    llvm::Function* local_memory = module_.getFunction(primitive::local_memory);
    for (const auto& [index, argument] : llvm::enumerate(kernel_.arguments)) {
      const bool is_local = argument.kind == ArgumentKind::local_pointer;
      if (argument.kind == ArgumentKind::value || argument.kind == ArgumentKind::sampler || (is_local && !local_memory))
        continue;
      Value* pointer = field(argument.offset);
      if (is_local) pointer = builder_.CreateAdd(pointer, address(builder_.CreateCall(local_memory)));
      arguments_[static_cast<std::int64_t>(argument.offset)] =
          bounded(fmt::format("argument {} ('{}')", index, argument.name), pointer, index);
    }
    bounded("", number(0), kernel_.arguments.size());
    // One of them may point to another, which this kernel does not name.
    if (kernel_.uses_program_variables) objects_.push_back(trusted());
    origins_[entry_.getArg(0)] = objects_.emplace_back(
        ObjectValues{text("the block of arguments"), address(entry_.getArg(0)), number(kernel_.block_bytes)});
  }

  ObjectValues trusted() { return {text(""), number(0), number(all_memory)}; }

  std::optional<std::uint64_t> size_of(const Value& object) const {
    const llvm::DataLayout& data = module_.getDataLayout();
    if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&object))
      return data.getTypeAllocSize(global->getValueType());
    if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&object)) return *variable->getAllocationSize(data);
    return &object == entry_.getArg(0) ? std::optional(kernel_.block_bytes) : std::nullopt;
  }

  // Null unless the value is loaded from where the block has a pointer argument.
  const ObjectValues* argument_in(Value* value) const {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
    const auto offset = load
                            ? load->getPointerOperand()->getPointerOffsetFrom(entry_.getArg(0), module_.getDataLayout())
                            : std::nullopt;
    const auto found = offset ? arguments_.find(*offset) : arguments_.end();
    return found == arguments_.end() ? nullptr : &found->second;
  }

  // The object that the pointer was derived from, as values that are there wherever it is.
  ObjectValues origin(Value* pointer) {
    if (const auto found = origins_.find(pointer); found != origins_.end()) return found->second;
    const ObjectValues found = find_origin(pointer);
    return origins_[pointer] = found;
  }

  ObjectValues find_origin(Value* pointer) {
    if (const ObjectValues* argument = argument_in(pointer)) return *argument;
    if (auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer)) {
      const ObjectValues* argument =
          is_call_of(*step->getPointerOperand(), primitive::local_memory) ? argument_in(step->getOperand(1)) : nullptr;
      return argument ? *argument : origin(step->getPointerOperand());
    }
    if (llvm::isa<llvm::AddrSpaceCastOperator, llvm::FreezeInst>(pointer))
      return origin(llvm::cast<llvm::User>(pointer)->getOperand(0));
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) return origin_of_phi(*phi);
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
      ObjectValues object = origin(choice->getTrueValue());
      const ObjectValues other = origin(choice->getFalseValue());
      builder_.SetInsertPoint(choice);
      for (auto [part, or_else] : llvm::zip_equal(object, other))
        part = builder_.CreateSelect(choice->getCondition(), part, or_else);
      return object;
    }
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(pointer)) {
      builder_.SetInsertPoint(variable->getNextNode());
      return {text(fmt::format("private variable '{}'", variable->getName().split('.').first.str())), address(variable),
              number(*size_of(*variable))};
    }
    if (is_call_of(*pointer, primitive::printf_buffer)) return trusted();
    has_unknown_origins_ = true;
    return {number(0), number(0), number(0)};
  }

  ObjectValues origin_of_phi(llvm::PHINode& phi) {
    ObjectValues object;
    builder_.SetInsertPoint(&phi);
    for (Value*& part : object) part = builder_.CreatePHI(builder_.getInt64Ty(), phi.getNumIncomingValues());
    origins_[&phi] = object;
    for (auto [value, block] : llvm::zip_equal(phi.incoming_values(), phi.blocks())) {
      const ObjectValues incoming = origin(value);
      for (auto [part, from] : llvm::zip_equal(object, incoming))
        llvm::cast<llvm::PHINode>(part)->addIncoming(from, block);
    }
    return object;
  }

  bool is_plainly_within(Value* pointer, Value* bytes) const {
    llvm::APInt offset(64, 0);
    const std::optional<std::uint64_t> size =
        size_of(*pointer->stripAndAccumulateConstantOffsets(module_.getDataLayout(), offset, true));
    const auto* count = llvm::dyn_cast<llvm::ConstantInt>(bytes);
    return size && count && count->getZExtValue() <= *size && offset.ule(*size - count->getZExtValue());
  }

  void check_access(llvm::Instruction& instruction, llvm::Use& pointer, const DirectAccess& access) {
    if (is_plainly_within(pointer, access.bytes)) return;
    const auto [name, begin, size] = origin(pointer);
    builder_.SetInsertPoint(&instruction);
    Item item = item_;
    if (instruction.getFunction() != &entry_) item.fill(number(same_item));
    Value* zero = call(access.access.writes ? writes : reads, {text(site_of(instruction)), address(pointer),
                                                               builder_.CreateZExt(access.bytes, builder_.getInt64Ty()),
                                                               name, begin, size, item[0], item[1], item[2]});
    // An access that needs the call's result cannot be moved before it.
    Value* checked = builder_.CreatePtrAdd(pointer, zero);
    pointer.set(checked);
  }

  void visit(llvm::Instruction& instruction) {
    if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
      step->setNoWrapFlags(llvm::GEPNoWrapFlags::none());
    for (llvm::Use& use : instruction.operands())
      if (const std::optional<DirectAccess> access = direct_access(use)) check_access(instruction, use, *access);
    if (instruction.getFunction() != &entry_) return;

    builder_.SetInsertPoint(&instruction);
    const auto* other = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (other && !other->getCalledFunction()->isDeclaration()) {
      call(note_item, item_);
    } else if (is_call_of(instruction, primitive::barrier)) {
      Value* site = new_text(site_of(instruction));  // Its address tells the barrier from others on its line.
      call(arrives, {site, group_items_, item_[0], item_[1], item_[2]});
      builder_.SetInsertPoint(instruction.getNextNode());
      call(departs, site);
    } else if (group_items_ && llvm::isa<llvm::ReturnInst>(instruction)) {
      call(arrives, {number(0), group_items_, item_[0], item_[1], item_[2]});
    }
  }

  llvm::Function& entry_;
  llvm::Module& module_;
  const KernelInfo& kernel_;
  llvm::IRBuilder<> builder_;
  Item item_{};
  Value* group_items_ = nullptr;  // Null if there are no barriers.
  std::vector<ObjectValues> objects_;
  std::map<std::int64_t, ObjectValues> arguments_;  // By their offsets in the block.
  llvm::DenseMap<Value*, ObjectValues> origins_;
  llvm::StringMap<Value*> texts_;
  bool has_unknown_origins_ = false;
};

}  // namespace

void name_variables(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    // Clang calls a function's variable "function.name", and the first value of a private one "__const.function.name".
    llvm::StringRef name = variable.getName();
    const bool is_private = name.consume_front("__const.");
    if (name.contains('.')) name = name.split('.').second.split('.').first;
    const unsigned space = variable.getAddressSpace();
    const char* kind = is_private              ? "private"
                       : space == local_space  ? "local"
                       : space == global_space ? "global"
                                               : "constant";
    variable.addAttribute(name_attribute, variable.getName().starts_with(".str")
                                              ? "a string literal"
                                              : fmt::format("{} variable '{}'", kind, name.str()));
  }
}

void instrument(llvm::Function& entry, const KernelInfo& kernel) {
  run_passes(*entry.getParent(), "function(sroa,dce),globaldce");
  for (llvm::Function& function : *entry.getParent()) {
    if (function.isDeclaration()) continue;
    for (const auto claim : {llvm::Attribute::Memory, llvm::Attribute::Speculatable, llvm::Attribute::WillReturn,
                             llvm::Attribute::MustProgress})
      function.removeFnAttr(claim);
  }
  Instrumenter(entry, kernel).run();
}

}  // namespace heddle::compiler::checking
