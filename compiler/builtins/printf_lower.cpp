#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <bit>

#include "compiler/builtins/printf.h"
#include "compiler/ir/address_space.h"
#include "compiler/launch_block.h"

namespace heddle::compiler {
namespace {

using namespace llvm;

bool holds_characters(const GlobalVariable& variable) {
  Type* type = variable.getValueType();
  while (type->isArrayTy()) type = type->getArrayElementType();
  return type->isIntegerTy(8) && variable.isConstant() && variable.hasInitializer() &&
         variable.getAddressSpace() == constant_space;
}

std::string characters(const GlobalVariable& variable) {
  const auto* bytes = dyn_cast_or_null<ConstantDataArray>(ReadByteArrayFromGlobal(&variable, 0));
  return bytes ? bytes->getRawDataValues().str() : std::string();
}

class Lowering {
 public:
  Lowering(Module& module, Function& printf) : module_(module), printf_(printf), builder_(module.getContext()) {
    // Found first, since lowering gives the strings other users.
    for (GlobalVariable& variable : module.globals()) {
      const auto is_printf = [&](User* user) {
        return isa<CallInst>(user) && cast<CallInst>(user)->getCalledOperand() == &printf;
      };
      if (holds_characters(variable) && !all_of(variable.users(), is_printf)) passed_around_.push_back(&variable);
    }
  }

  PrintfStrings run() && {
    std::vector<CallInst*> calls;  // In the module's order, so that every copy of a program numbers them alike.
    for (Function& function : module_) {
      for (Instruction& instruction : instructions(function)) {
        auto* call = dyn_cast<CallInst>(&instruction);
        if (call && call->getCalledOperand() == &printf_) calls.push_back(call);
      }
    }
    for (CallInst* call : calls) lower(*call);
    if (printf_.use_empty()) printf_.eraseFromParent();
    return std::move(result_);
  }

 private:
  Value* word(PrintfStringPlace place) { return builder_.getInt64(std::bit_cast<std::uint64_t>(place)); }

  std::uint32_t index_of(const GlobalVariable& string) {
    const auto [entry, is_new] = indices_.try_emplace(&string, static_cast<std::uint32_t>(result_.strings.size()));
    if (is_new) result_.strings.push_back(characters(string));
    return entry->second;
  }

  // ulong f(ulong address): the PrintfStringPlace of a constant pointer that is known only at run time.
  Function* string_finder() {
    if (string_finder_) return string_finder_;
    Type* i64 = builder_.getInt64Ty();
    string_finder_ = Function::Create(FunctionType::get(i64, {i64}, false), GlobalValue::InternalLinkage, 0,
                                      "__heddle_printf_find_string", &module_);
    string_finder_->addFnAttr(Attribute::NoInline);
    string_finder_->setDoesNotAccessMemory();
    IRBuilder<> body(BasicBlock::Create(module_.getContext(), "", string_finder_));
    Value* place = word({});
    for (GlobalVariable* string : passed_around_) {
      Value* offset = body.CreateSub(string_finder_->getArg(0), body.CreatePtrToInt(string, i64));
      Value* size = body.getInt64(module_.getDataLayout().getTypeAllocSize(string->getValueType()));
      Value* here = body.CreateOr(body.CreateShl(offset, 32), word({index_of(*string), 0}));
      place = body.CreateSelect(body.CreateICmpULT(offset, size), here, place);
    }
    body.CreateRet(place);
    return string_finder_;
  }

  PrintfArgument append_pointer(Value* pointer, std::vector<Value*>& words) {
    words.push_back(builder_.CreatePtrToInt(pointer, builder_.getInt64Ty()));
    const auto* string = dyn_cast<GlobalVariable>(pointer->stripPointerCasts());
    if (string && holds_characters(*string)) {
      words.push_back(word({index_of(*string), 0}));
    } else if (pointer->getType()->getPointerAddressSpace() == constant_space) {
      words.push_back(builder_.CreateCall(string_finder(), words.back()));
    } else {
      words.push_back(word({}));
    }
    return {PrintfArgument::Kind::pointer, 2};
  }

  PrintfArgument append(Value* argument, std::vector<Value*>& words) {
    Type* type = argument->getType();
    if (type->isPointerTy()) return append_pointer(argument, words);
    if (!type->isIntOrIntVectorTy() && !type->isFPOrFPVectorTy()) return {PrintfArgument::Kind::integer, 0};
    const auto* vector = dyn_cast<FixedVectorType>(type);
    const unsigned count = vector ? vector->getNumElements() : 1;
    for (unsigned i = 0; i < count; ++i) {
      Value* component = vector ? builder_.CreateExtractElement(argument, i) : argument;
      words.push_back(type->isFPOrFPVectorTy() ? builder_.CreateFPExt(component, builder_.getDoubleTy())
                                               : builder_.CreateSExtOrTrunc(component, builder_.getInt64Ty()));
    }
    return {type->isFPOrFPVectorTy() ? PrintfArgument::Kind::real : PrintfArgument::Kind::integer, count};
  }

  // See library/printf.cl.
  Value* claim_record(std::size_t words) {
    Type* i64 = builder_.getInt64Ty();
    FunctionCallee claim =
        module_.getOrInsertFunction("__heddle_printf_claim", builder_.getPtrTy(global_space), i64, i64, i64);
    cast<Function>(claim.getCallee())->setCallingConv(CallingConv::SPIR_FUNC);
    CallInst* record = builder_.CreateCall(claim, {builder_.getInt64(result_.calls.size()), builder_.getInt64(words),
                                                   builder_.getInt64(printf_buffer_bytes / sizeof(std::uint64_t))});
    record->setCallingConv(CallingConv::SPIR_FUNC);
    return record;
  }

  void lower(CallInst& call) {
    builder_.SetInsertPoint(&call);
    std::vector<Value*> words;
    std::vector<PrintfArgument> arguments;
    for (Value* argument : call.args()) arguments.push_back(append(argument, words));
    Value* record = claim_record(words.size());
    result_.calls.push_back(std::move(arguments));

    Value* fits = builder_.CreateIsNotNull(record);
    call.replaceAllUsesWith(builder_.CreateSExt(builder_.CreateNot(fits), call.getType()));
    builder_.SetInsertPoint(SplitBlockAndInsertIfThen(fits, &call, false));
    for (auto [i, value] : enumerate(words)) {
      builder_.CreateAlignedStore(value, builder_.CreateConstInBoundsGEP1_64(builder_.getInt64Ty(), record, i),
                                  Align(8));
    }
    call.eraseFromParent();
  }

  Module& module_;
  Function& printf_;
  IRBuilder<> builder_;
  std::vector<GlobalVariable*> passed_around_;  // The strings that a pointer of unknown value may point into.
  DenseMap<const GlobalVariable*, std::uint32_t> indices_;
  Function* string_finder_ = nullptr;
  PrintfStrings result_;
};

}  // namespace

PrintfStrings lower_printf(llvm::Module& module) {
  Function* printf = module.getFunction("printf");
  if (!printf || !printf->isDeclaration() || !printf->getReturnType()->isIntegerTy()) return {};
  return Lowering(module, *printf).run();
}

}  // namespace heddle::compiler
