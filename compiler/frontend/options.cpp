#include "compiler/frontend/options.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <array>
#include <optional>

namespace heddle::compiler {
namespace {

// Permissions to be less exact, which compiling and linking both accept.
constexpr auto maths_options = std::to_array<std::string_view>(
    {"-cl-no-signed-zeros", "-cl-unsafe-math-optimizations", "-cl-finite-math-only", "-cl-fast-relaxed-math"});

constexpr auto clang_options = std::to_array<std::string_view>(
    {"-w", "-Werror", "-cl-single-precision-constant", "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-mad-enable",
     "-cl-uniform-work-group-size", "-cl-std=CL1.0", "-cl-std=CL1.1", "-cl-std=CL1.2", "-cl-std=CL2.0",
     "-cl-std=CL3.0"});

// Hints that are not passed to Clang. Argument information is always kept.
constexpr auto hints =
    std::to_array<std::string_view>({debug_option, "-cl-opt-disable", "-cl-denorms-are-zero", "-cl-strict-aliasing",
                                     "-cl-no-subgroup-ifp", "-cl-kernel-arg-info"});

// Splits at white space outside double quotes; \" is a quote that stays. Single quotes and other backslashes are
// ordinary characters, unlike in a shell, since -D values hold C character constants.
std::vector<std::string> split(std::string_view options) {
  std::vector<std::string> words;
  std::optional<std::string> word;
  bool quoted = false;
  for (std::size_t i = 0; i <= options.size(); ++i) {
    if (i == options.size() || (!quoted && llvm::isSpace(options[i]))) {
      if (word) words.push_back(*std::exchange(word, std::nullopt));
      continue;
    }
    if (!word) word.emplace();
    if (options.substr(i).starts_with("\\\""))
      word->push_back(options[++i]);
    else if (options[i] == '"')
      quoted = !quoted;
    else
      word->push_back(options[i]);
  }
  if (quoted) throw InvalidOption("a double quote in the options is not closed");
  return words;
}

}  // namespace

bool asks_for_debugging(std::string_view options) { return llvm::is_contained(split(options), debug_option); }

std::vector<std::string> clang_arguments(std::string_view options) {
  const std::vector<std::string> words = split(options);
  std::vector<std::string> arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word->starts_with("-D") || word->starts_with("-U") || word->starts_with("-I")) {
      arguments.push_back(word->substr(0, 2));
      if (word->size() > 2)
        arguments.push_back(word->substr(2));
      else if (++word != words.end())
        arguments.push_back(*word);
      else
        throw InvalidOption(fmt::format("the option '{}' needs a value", arguments.back()));
    } else if (llvm::is_contained(clang_options, *word) || llvm::is_contained(maths_options, *word)) {
      arguments.push_back(*word);
    } else if (word->starts_with("-cl-std=")) {
      throw InvalidOption(fmt::format("unknown version in '{}'; valid: CL1.0, CL1.1, CL1.2, CL2.0, CL3.0", *word));
    } else if (!llvm::is_contained(hints, *word)) {
      throw InvalidOption(fmt::format("unknown build option '{}'", *word));
    }
  }
  return arguments;
}

bool asks_for_library(std::string_view options) {
  const std::vector<std::string> words = split(options);
  const bool library = llvm::is_contained(words, "-create-library");
  for (const std::string& word : words) {
    if (word == "-enable-link-options") {
      if (!library) throw InvalidOption("-enable-link-options needs -create-library");
    } else if (word != "-create-library" && word != "-cl-no-signed-zeroes" &&
               !llvm::is_contained(maths_options, word) && !llvm::is_contained(hints, word)) {
      throw InvalidOption(fmt::format("unknown link option '{}'", word));
    }
  }
  return library;
}

}  // namespace heddle::compiler
