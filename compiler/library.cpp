#include "compiler/library.h"

heddle::compiler::Compiler* heddle_create_compiler(const heddle::compiler::Configuration*) {
  throw heddle::compiler::Error("the compiler has no front end yet");
}
