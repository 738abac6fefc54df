#include "compiler/frontend/builtin_lookup.h"

#include <clang/AST/Attr.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>

#include "compiler/frontend/intel_functions.h"

namespace heddle::compiler {
namespace {

// The compiler's invocation owns them, and is ours to change.
clang::LangOptions& language_of(clang::Sema& sema) { return const_cast<clang::LangOptions&>(sema.getLangOpts()); }

bool have_same_parameters(const clang::FunctionDecl& a, const clang::FunctionDecl& b) {
  return llvm::equal(a.parameters(), b.parameters(), [&](const clang::ParmVarDecl* x, const clang::ParmVarDecl* y) {
    return a.getASTContext().hasSameUnqualifiedType(x->getType(), y->getType());
  });
}

}  // namespace

BuiltinLookup::BuiltinLookup(clang::Sema& sema) : sema_(sema) { language_of(sema).DeclareOpenCLBuiltins = false; }

bool BuiltinLookup::LookupUnqualified(clang::LookupResult& result, clang::Scope*) {
  clang::IdentifierInfo* name = result.getLookupName().getAsIdentifierInfo();
  if (!name || result.isForRedeclaration() || result.getLookupKind() != clang::Sema::LookupOrdinaryName) return false;
  for (clang::FunctionDecl* overload : overloads_of(*name, result.getNameLoc())) result.addDecl(overload);
  result.resolveKind();
  return !result.empty();
}

void BuiltinLookup::notice(const clang::Token& token) {
  if (token.isNot(clang::tok::identifier)) return;
  clang::IdentifierInfo& name = *token.getIdentifierInfo();
  const auto innermost = sema_.IdResolver.begin(&name);
  if (innermost == sema_.IdResolver.end()) return;
  const auto* own = llvm::dyn_cast<clang::FunctionDecl>(*innermost);
  if (!own || own->isImplicit() || own->isLocalExternDecl() || !own_functions_.insert(&name).second) return;

  const Overloads& overloads = overloads_of(name, token.getLocation());
  const auto is_replaced = [&](const clang::FunctionDecl* overload) { return have_same_parameters(*own, *overload); };
  // Such a function stands in for the built-in one, and takes all the calls.
  if (!own->hasAttr<clang::OverloadableAttr>() && llvm::any_of(overloads, is_replaced)) return;
  for (clang::FunctionDecl* overload : overloads)
    if (!is_replaced(overload)) sema_.PushOnScopeChains(overload, sema_.TUScope, /*AddToContext=*/false);
}

const BuiltinLookup::Overloads& BuiltinLookup::overloads_of(clang::IdentifierInfo& name, clang::SourceLocation place) {
  if (const auto known = overloads_.find(&name); known != overloads_.end()) return known->second;
  clang::LangOptions& language = language_of(sema_);
  const unsigned version = language.OpenCLVersion;
  clang::LookupResult found(sema_, &name, place, clang::Sema::LookupOrdinaryName);
  found.suppressDiagnostics();
  language.DeclareOpenCLBuiltins = true;
  // Vendors give the functions of OpenCL C 1.2 to the earlier versions too.
  language.OpenCLVersion = std::max(version, 120U);
  // With no number, the name is not taken for one of Clang's own built-ins, which Clang finds without us.
  const unsigned clang_builtin = name.getBuiltinID();
  if (clang_builtin != 0) name.clearBuiltinID();
  sema_.LookupBuiltin(found);
  if (clang_builtin != 0) name.setBuiltinID(clang_builtin);
  language.OpenCLVersion = version;
  language.DeclareOpenCLBuiltins = false;
  Overloads& overloads = overloads_[&name] = declare_intel_overloads(sema_.getASTContext(), name, place);
  for (clang::NamedDecl* overload : found) overloads.push_back(llvm::cast<clang::FunctionDecl>(overload));
  return overloads;
}

}  // namespace heddle::compiler
