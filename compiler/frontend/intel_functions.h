// Declares the functions of cl_intel_subgroups and its companions, which Clang's table of built-in functions lacks.
#pragma once

#include <clang/AST/Decl.h>

#include <vector>

namespace heddle::compiler {

// Empty for any other name. They are in no scope yet.
std::vector<clang::FunctionDecl*> declare_intel_overloads(clang::ASTContext& context, clang::IdentifierInfo& name,
                                                          clang::SourceLocation place);

}  // namespace heddle::compiler
