#include "compiler/ir/rewrite_types.h"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include <vector>

namespace heddle::compiler {
namespace {

using namespace llvm;

class Rewriter final : ValueMapTypeRemapper, ValueMaterializer {
 public:
  Rewriter(Module& module, TypeRule rule) : module_(module), rule_(rule) {}

  void run() {
    for (GlobalVariable* variable : to_vector(make_pointer_range(module_.globals()))) replace_if_changed(*variable);
    for (Function* function : to_vector(make_pointer_range(module_.functions()))) replace_if_changed(*function);

    for (GlobalVariable& variable : module_.globals()) {
      if (variable.hasInitializer()) variable.setInitializer(map(variable.getInitializer()));
    }
    for (Function& function : module_) rewrite(function);
    for (auto [old, replacement] : replaced_) {
      if (auto* variable = dyn_cast<GlobalVariable>(old); variable && variable->hasInitializer()) {
        cast<GlobalVariable>(replacement)->setInitializer(map(variable->getInitializer()));
      }
    }

    values_.clear();
    for (auto [old, replacement] : replaced_) {
      old->replaceAllUsesWith(PoisonValue::get(old->getType()));  // Only dead constants still use it.
      old->eraseFromParent();
    }
    rename_intrinsics();
  }

 private:
  static constexpr auto flags = static_cast<RemapFlags>(+RF_NoModuleLevelChanges | +RF_IgnoreMissingLocals);

  Type* remapType(Type* type) override {
    if (Type* known = types_.lookup(type)) return known;
    Type* result = rebuild(type);
    return types_[type] = result;
  }

  Type* rebuild(Type* type) {
    if (!isa<VectorType, ArrayType, StructType, FunctionType>(type)) return rule_(type);
    const auto parts = to_vector(map_range(type->subtypes(), [this](Type* part) { return remapType(part); }));
    if (equal(parts, type->subtypes())) return type;
    if (auto* vector = dyn_cast<VectorType>(type)) return VectorType::get(parts[0], vector->getElementCount());
    if (auto* array = dyn_cast<ArrayType>(type)) return ArrayType::get(parts[0], array->getNumElements());
    if (auto* function = dyn_cast<FunctionType>(type)) {
      return FunctionType::get(parts[0], ArrayRef(parts).drop_front(), function->isVarArg());
    }
    auto* structure = cast<StructType>(type);
    return structure->isLiteral() ? StructType::get(type->getContext(), parts, structure->isPacked())
                                  : StructType::create(parts, structure->getName(), structure->isPacked());
  }

  // The constants that LLVM's mapper cannot rebuild by itself.
  Value* materialize(Value* value) override {
    if (isa<ConstantTargetNone>(value)) return Constant::getNullValue(remapType(value->getType()));
    auto* expression = dyn_cast<ConstantExpr>(value);
    if (!expression || expression->getOpcode() != Instruction::AddrSpaceCast) return nullptr;
    return ConstantExpr::getPointerBitCastOrAddrSpaceCast(map(expression->getOperand(0)), remapType(value->getType()));
  }

  Constant* map(Constant* constant) { return MapValue(constant, values_, flags, this, this); }

  void replace(GlobalObject& old, GlobalObject& replacement) {
    replacement.copyMetadata(&old, 0);
    replacement.takeName(&old);
    values_[&old] = &replacement;
    replaced_.emplace_back(&old, &replacement);
  }

  void replace_if_changed(GlobalVariable& variable) {
    Type* type = remapType(variable.getValueType());
    const unsigned space = remapType(variable.getType())->getPointerAddressSpace();
    if (type == variable.getValueType() && space == variable.getAddressSpace()) return;
    auto* replacement = new GlobalVariable(module_, type, variable.isConstant(), variable.getLinkage(), nullptr, "",
                                           &variable, variable.getThreadLocalMode(), space);
    replacement->copyAttributesFrom(&variable);
    // Its initialiser is mapped last, from the old variable, so that it is mapped only once.
    replace(variable, *replacement);
  }

  void replace_if_changed(Function& function) {
    auto* type = cast<FunctionType>(remapType(function.getFunctionType()));
    if (type == function.getFunctionType()) return;
    Function* replacement = Function::Create(type, function.getLinkage(), function.getAddressSpace());
    module_.getFunctionList().insert(function.getIterator(), replacement);
    replacement->copyAttributesFrom(&function);
    replacement->splice(replacement->begin(), &function);
    for (auto [old, argument] : zip(function.args(), replacement->args())) {
      old.mutateType(argument.getType());
      old.replaceAllUsesWith(&argument);
      argument.takeName(&old);
    }
    replace(function, *replacement);
    replacement->updateAfterNameChange();  // Taking an intrinsic's name does not by itself make it that intrinsic.
  }

  AttributeList without_misfits(AttributeList list, FunctionType* type) const {
    LLVMContext& context = module_.getContext();
    list =
        list.removeRetAttributes(context, AttributeFuncs::typeIncompatible(type->getReturnType(), list.getRetAttrs()));
    for (unsigned i = 0; i < type->getNumParams(); ++i) {
      list = list.removeParamAttributes(context, i,
                                        AttributeFuncs::typeIncompatible(type->getParamType(i), list.getParamAttrs(i)));
    }
    return list;
  }

  // Those such as byval, which name a type.
  void rewrite_type_attributes(Function& function) {
    for (Argument& argument : function.args()) {
      for (const Attribute attribute : argument.getAttributes()) {
        if (!attribute.isTypeAttribute()) continue;
        argument.addAttr(
            Attribute::get(module_.getContext(), attribute.getKindAsEnum(), remapType(attribute.getValueAsType())));
      }
    }
  }

  void rewrite(Function& function) {
    rewrite_type_attributes(function);
    function.setAttributes(without_misfits(function.getAttributes(), function.getFunctionType()));
    ValueMapper mapper(values_, flags, this, this);
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallBase>(&instruction);
      FunctionType* signature = call ? call->getFunctionType() : nullptr;
      mapper.remapInstruction(instruction);
      if (call && call->getFunctionType() != signature) {
        call->setAttributes(without_misfits(call->getAttributes(), call->getFunctionType()));
      }
    }
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      if (isa<AddrSpaceCastInst>(instruction) && instruction.getType() == instruction.getOperand(0)->getType()) {
        instruction.replaceAllUsesWith(instruction.getOperand(0));
        instruction.eraseFromParent();
      }
    }
  }

  void rename_intrinsics() {
    for (Function* function : to_vector(make_pointer_range(module_.functions()))) {
      if (!function->isIntrinsic()) continue;
      if (const std::optional<Function*> renamed = Intrinsic::remangleIntrinsicFunction(function)) {
        function->replaceAllUsesWith(*renamed);
        function->eraseFromParent();
      }
    }
  }

  Module& module_;
  TypeRule rule_;
  DenseMap<Type*, Type*> types_;
  ValueToValueMapTy values_;
  std::vector<std::pair<GlobalObject*, GlobalObject*>> replaced_;
};

}  // namespace

void rewrite_types(llvm::Module& module, TypeRule rule) { Rewriter(module, rule).run(); }

}  // namespace heddle::compiler
