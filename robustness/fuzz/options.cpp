#include "compiler/frontend/options.h"

#include "robustness/fuzz/fuzz.h"

void heddle::fuzz(std::string_view input) {
  try {
    const std::vector<std::string> arguments = compiler::clang_arguments(input);
    for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
      if (*argument == "-D" || *argument == "-U" || *argument == "-I")
        expect(++argument != arguments.end(), "-D, -U and -I are followed by their values");
      else
        expect(argument->starts_with("-cl-") || *argument == "-w" || *argument == "-Werror",
               "no other option of Clang's gets through");
    }
  } catch (const compiler::InvalidOption& error) {
    expect(*error.what() != '\0', "a refusal has a reason");
  }
  try {
    compiler::asks_for_library(input);
  } catch (const compiler::InvalidOption& error) {
    expect(*error.what() != '\0', "a refusal has a reason");
  }
}
