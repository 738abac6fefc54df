#include "compiler/frontend/options.h"

#include <algorithm>
#include <array>

#include "tests/robustness/fuzz/fuzz.h"

void heddle::fuzz(std::string_view input) {
  try {
    const std::vector<std::string> arguments = compiler::parse_build_options(input).clang_arguments;
    for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
      const auto is = [&](const char* name) { return *argument == name; };
      const auto starts_with = [&](const char* start) { return argument->starts_with(start); };
      if (std::ranges::any_of(std::array{"-D", "-U", "-I", "-include", "-isystem", "-iquote"}, is))
        expect(++argument != arguments.end(), "the preprocessor's options are followed by their values");
      else
        expect(std::ranges::any_of(std::array{"-cl-", "-W", "-pedantic", "-ffp-contract="}, starts_with) ||
                   std::ranges::any_of(std::array{"-w", "-fwrapv", "-fno-offload-uniform-block"}, is),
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
