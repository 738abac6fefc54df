#include "compiler/frontend/intel_functions.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/TargetInfo.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

namespace heddle::compiler {
namespace {

using clang::QualType;
using Signature = std::vector<QualType>;  // The result, and then the parameters.

QualType with_width(const clang::ASTContext& context, QualType scalar, unsigned width) {
  return width == 1 ? scalar : context.getExtVectorType(scalar, width);
}

std::vector<QualType> narrow_integers(const clang::ASTContext& context) {
  return {context.CharTy, context.UnsignedCharTy, context.ShortTy, context.UnsignedShortTy};
}

// Each takes `values` of its own type, and then a lane or a distance.
std::vector<Signature> exchanges(const clang::ASTContext& context, std::size_t values) {
  std::vector<QualType> scalars = narrow_integers(context);
  scalars.insert(scalars.end(), {context.IntTy, context.UnsignedIntTy, context.LongTy, context.UnsignedLongTy,
                                 context.HalfTy, context.FloatTy, context.DoubleTy});
  std::vector<Signature> signatures;
  for (const QualType scalar : scalars)
    for (const unsigned width : {1U, 2U, 3U, 4U, 8U, 16U})
      signatures.emplace_back(1 + values, with_width(context, scalar, width)).push_back(context.UnsignedIntTy);
  return signatures;
}

// `suffix` is what follows "block_read" or "block_write", such as "_us4".
std::vector<Signature> block_accesses(const clang::ASTContext& context, bool writes, llvm::StringRef suffix) {
  const llvm::StringRef letters = suffix.take_until(llvm::isDigit);
  const QualType scalar = llvm::StringSwitch<QualType>(letters)
                              .Case("_uc", context.UnsignedCharTy)
                              .Case("_us", context.UnsignedShortTy)
                              .Cases({"", "_ui"}, context.UnsignedIntTy)
                              .Case("_ul", context.UnsignedLongTy)
                              .Default({});
  const unsigned width = llvm::StringSwitch<unsigned>(suffix.drop_front(letters.size()))
                             .Case("", 1)
                             .Case("2", 2)
                             .Case("4", 4)
                             .Case("8", 8)
                             .Case("16", 16)
                             .Default(0);
  if (scalar.isNull() || width == 0) return {};
  const QualType data = with_width(context, scalar, width);
  const QualType place = with_width(context, context.IntTy, 2);
  const QualType pointer = context.getPointerType(
      context.getAddrSpaceQualType(writes ? scalar : scalar.withConst(), clang::LangAS::opencl_global));
  if (!writes) return {{data, pointer}, {data, context.OCLImage2dROTy, place}, {data, context.OCLImage2dRWTy, place}};
  return {{context.VoidTy, pointer, data},
          {context.VoidTy, context.OCLImage2dWOTy, place, data},
          {context.VoidTy, context.OCLImage2dRWTy, place, data}};
}

std::vector<Signature> signatures_of(const clang::ASTContext& context, llvm::StringRef name) {
  if (!name.consume_front("intel_sub_group_")) return {};
  if (name.consume_front("block_read")) return block_accesses(context, false, name);
  if (name.consume_front("block_write")) return block_accesses(context, true, name);
  if (llvm::is_contained({"shuffle", "shuffle_xor", "broadcast"}, name)) return exchanges(context, 1);
  if (llvm::is_contained({"shuffle_up", "shuffle_down"}, name)) return exchanges(context, 2);
  const auto [collective, operation] = name.rsplit('_');
  std::vector<Signature> signatures;
  if (llvm::is_contained({"reduce", "scan_inclusive", "scan_exclusive"}, collective) &&
      llvm::is_contained({"add", "min", "max"}, operation))
    for (const QualType type : narrow_integers(context)) signatures.push_back({type, type});
  return signatures;
}

}  // namespace

std::vector<clang::FunctionDecl*> declare_intel_overloads(clang::ASTContext& context, clang::IdentifierInfo& name,
                                                          clang::SourceLocation place) {
  std::vector<clang::FunctionDecl*> overloads;
  for (const Signature& signature : signatures_of(context, name.getName())) {
    const llvm::ArrayRef types = llvm::ArrayRef(signature).drop_front();
    const clang::FunctionProtoType::ExtProtoInfo convention(context.getTargetInfo().getDefaultCallingConv());
    auto* function = clang::FunctionDecl::Create(context, context.getTranslationUnitDecl(), place, place, &name,
                                                 context.getFunctionType(signature[0], types, convention), nullptr,
                                                 clang::SC_Extern);
    std::vector<clang::ParmVarDecl*> parameters;
    for (const QualType type : types) {
      auto* parameter =
          clang::ParmVarDecl::Create(context, function, {}, {}, nullptr, type, nullptr, clang::SC_None, nullptr);
      parameter->setScopeInfo(0, static_cast<unsigned>(parameters.size()));
      parameters.push_back(parameter);
    }
    function->setParams(parameters);
    function->setImplicit();
    function->addAttr(clang::ConvergentAttr::CreateImplicit(context));
    function->addAttr(clang::OverloadableAttr::CreateImplicit(context));
    overloads.push_back(function);
  }
  return overloads;
}

}  // namespace heddle::compiler
