// Finds the built-in functions that a source names, in Clang's table of them.
#pragma once

#include <clang/Sema/ExternalSemaSource.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <vector>

namespace clang {
class Token;
}

namespace heddle::compiler {

// Left to itself, Clang declares all the overloads of a function anew at each call, which takes up to 50 KiB; lets them
// clash with the source's own names; and loses them all once the source declares a function of their name.
class BuiltinLookup final : public clang::ExternalSemaSource {
 public:
  // Takes over from Clang's own lookup.
  explicit BuiltinLookup(clang::Sema& sema);

  // Clang calls this for a name that it cannot find.
  bool LookupUnqualified(clang::LookupResult& result, clang::Scope* scope) override;
  // To be called before the parser looks the token up.
  void notice(const clang::Token& token);

 private:
  using Overloads = std::vector<clang::FunctionDecl*>;

  const Overloads& overloads_of(clang::IdentifierInfo& name, clang::SourceLocation place);

  clang::Sema& sema_;
  llvm::DenseMap<const clang::IdentifierInfo*, Overloads> overloads_;
  llvm::DenseSet<const clang::IdentifierInfo*> own_functions_;  // Those of the source's that have been noticed.
};

}  // namespace heddle::compiler
