// Stops Clang as soon as the source passes one of the limits of limits.h.
#pragma once

#include <functional>
#include <memory>

#include "compiler/frontend/budget.h"

namespace clang {
class ASTConsumer;
class Preprocessor;
class SourceLocation;
class Token;
}  // namespace clang

namespace heddle::compiler {

// What these give throws Error through Clang.

// A function for the preprocessor to call with each token. It keeps the latest place in the source in `place`.
std::function<void(const clang::Token&)> limit_tokens(clang::Preprocessor& preprocessor, Budget& budget,
                                                      clang::SourceLocation& place);

std::unique_ptr<clang::ASTConsumer> limit_structs();

}  // namespace heddle::compiler
