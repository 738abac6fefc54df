// The one symbol that the compiler's library exports.
#pragma once

#include "compiler/compiler.h"

// The caller owns the result.
extern "C" [[gnu::visibility("default")]] heddle::compiler::Compiler* heddle_create_compiler(
    const heddle::compiler::Configuration* configuration);
