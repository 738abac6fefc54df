#include "compiler/frontend/options.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <array>
#include <span>

#include "compiler/frontend/option_words.h"

namespace heddle::compiler {
namespace {

// In these tables, a name that ends in * stands for all that start with it.

// clang-format off
constexpr auto clang_options = std::to_array<std::string_view>({
    "-cl-fast-relaxed-math", "-cl-finite-math-only", "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-mad-enable",
    "-cl-no-signed-zeros", "-cl-single-precision-constant", "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations", "-ffp-contract=fast", "-ffp-contract=off", "-ffp-contract=on", "-fwrapv",
    "-pedantic", "-pedantic-errors", "-w"});

struct Synonym {
  std::string_view name;
  std::string_view clang_option;
};

constexpr auto synonyms = std::to_array<Synonym>({
    {"-cl-no-signed-zeroes", "-cl-no-signed-zeros"},  // As the specification spells it for the linker.
    {"-cl-arm-non-uniform-work-group-size", "-fno-offload-uniform-block"},
    {"-ffast-math", "-cl-fast-relaxed-math"},
    {"-Ofast", "-cl-fast-relaxed-math"},
    {"-use_fast_math", "-cl-fast-relaxed-math"},
    {"-ffinite-math-only", "-cl-finite-math-only"},
    {"-fno-signed-zeros", "-cl-no-signed-zeros"},
    {"-fsingle-precision-constant", "-cl-single-precision-constant"},
    {"-funsafe-math-optimizations", "-cl-unsafe-math-optimizations"},
    {"-fmad=false", "-ffp-contract=off"},
    {"-fmad=true", "-ffp-contract=on"},
    {"-prec-div=true", "-cl-fp32-correctly-rounded-divide-sqrt"},
    {"-prec-sqrt=true", "-cl-fp32-correctly-rounded-divide-sqrt"}});

// These tune or report on another compiler, ask for what is done anyway, or permit what we need not do.
constexpr auto hints = std::to_array<std::string_view>({
    // The specification's.
    "-cl-kernel-arg-info", "-cl-no-subgroup-ifp", "-cl-opt-disable", "-cl-strict-aliasing",
    // GCC's and Clang's.
    "-O", "-O0", "-O1", "-O2", "-O3", "-O4", "-O5", "-Og", "-Os", "-Oz", "-g0", "-v", "-pipe", "-m64", "-march=*",
    "-mcpu=*", "-mtune=*", "-xcl", "-fPIC", "-fpic", "-fbuiltin", "-fno-builtin", "-fcolor-diagnostics",
    "-fno-color-diagnostics", "-fdiagnostics-*", "-ferror-limit=*", "-finline*", "-fno-inline*", "-fno-math-errno",
    "-fno-trapping-math", "-fomit-frame-pointer", "-fno-omit-frame-pointer", "-fsigned-char", "-fstrict-aliasing",
    "-fno-strict-aliasing", "-funroll-loops", "-fno-unroll-loops", "-fvectorize", "-fno-vectorize", "-ftree-vectorize",
    "-fno-tree-vectorize", "-fslp-vectorize", "-fno-slp-vectorize",
    // NVIDIA's.
    "-cl-nv-*", "-nv-line-info", "-nv-debug-info", "-lineinfo", "-prec-div=false", "-prec-sqrt=false", "-ftz=false",
    // AMD's.
    "-fbin-*", "-fno-bin-*", "-save-temps*", "-fuse-native*", "-fno-alias", "-fper-pointer-uav", "-fdisable-avx",
    "-legacy", "-frontend=*", "-mcumode", "-mno-cumode", "-mcode-object-version=*", "-munsafe-fp-atomics",
    // Intel's.
    "-profiling", "-auto-prefetch-level=*", "-cl-intel-128-GRF-per-thread", "-cl-intel-256-GRF-per-thread",
    "-cl-intel-enable-auto-large-GRF-mode", "-cl-intel-greater-than-2GB-buffer-required",
    "-cl-intel-greater-than-4GB-buffer-required", "-cl-intel-has-buffer-offset-arg", "-cl-intel-no-prera-scheduling",
    "-cl-intel-no-subgroup-ifp", "-cl-intel-gtpin-rera", "-cl-intel-debug-info", "-cl-intel-disable-a64WA",
    "-cl-intel-num-thread-per-eu=*", "-cl-intel-reqd-eu-thread-count=*", "-cl-poison-unsupported-fp64-kernels",
    "-cl-take-global-address", "-ze-opt-disable", "-ze-opt-level=*", "-ze-opt-large-register-file",
    "-ze-opt-greater-than-4GB-buffer-required",
    // Apple's, Arm's and Qualcomm's.
    "-cl-auto-vectorize-enable", "-cl-auto-vectorize-disable", "-fkernel-vectorizer*", "-fno-kernel-vectorizer",
    "-fkernel-unroller*", "-fno-kernel-unroller", "-qcom-accelerate-16-bit"});

struct HintWithValue {
  std::string_view name;
  std::string_view value;  // The next word.
};

constexpr auto hints_with_values = std::to_array<HintWithValue>({
    {"-s", "*"},  // Intel's name for the source's file.
    {"-x", "cl"}, {"-cl-nv-arch", "*"}, {"-cl-nv-opt-level", "*"},
    {"-cl-intel-num-thread-per-eu", "*"}, {"-cl-intel-reqd-eu-thread-count", "*"},
    {"-mllvm", "-amdgpu-*"}, {"-mllvm", "-inline-*"}, {"-mllvm", "-unroll-*"}, {"-mllvm", "-pragma-unroll-*"}});

constexpr auto debug_options = std::to_array<std::string_view>({
    debug_option, "-g1", "-g2", "-g3", "-ggdb*", "-gdwarf*", "-gline-tables-only"});

// The value is the rest of the word, or else the next word.
constexpr auto preprocessor_options = std::to_array<std::string_view>({
    "-D", "-U", "-I", "-include", "-isystem", "-iquote"});

// The specification has the options of relaxed maths include the first.
constexpr auto flushing_options = std::to_array<std::string_view>({
    "-cl-denorms-are-zero", "-ftz=true", "-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"});

// The value follows "=", or is the next word.
constexpr auto register_options = std::to_array<std::string_view>({"-cl-nv-maxrregcount", "-maxrregcount"});

constexpr auto version_options = std::to_array<std::string_view>({"-cl-std=*", "-cl-nv-cstd=*", "-std=*"});
// clang-format on

bool matches(std::string_view pattern, std::string_view word) {
  return pattern.ends_with('*') ? word.starts_with(pattern.substr(0, pattern.size() - 1)) : word == pattern;
}

bool is_among(std::span<const std::string_view> patterns, std::string_view word) {
  return llvm::any_of(patterns, [&](std::string_view pattern) { return matches(pattern, word); });
}

// Not -Wl,... and its kin, which carry any option to another tool.
bool is_warning_option(std::string_view word) { return word.starts_with("-W") && !llvm::is_contained(word, ','); }

std::string language_version(llvm::StringRef word) {
  std::string version = word.split('=').second.upper();
  if (version == "CL2.1" || version == "CL2.2") version = "CL2.0";  // The language of those versions of OpenCL.
  if (!llvm::is_contained({"CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CL3.1"}, version))
    throw InvalidOption(
        fmt::format("unknown version in '{}'; valid: CL1.0, CL1.1, CL1.2, CL2.0, CL3.0, CL3.1", word.str()));
  return version;
}

class OptionParser {
 public:
  // `step` is for messages.
  OptionParser(std::vector<std::string> words, const char* step) : words_(std::move(words)), step_(step) {}

  BuildOptions parse() && {
    while (next_ < words_.size()) {
      const std::string& word = words_[next_++];
      // NVIDIA's tools take one dash or two.
      if (!take(std::string_view(word).substr(word.starts_with("--") ? 1 : 0)))
        throw InvalidOption(fmt::format("unknown {} option '{}'", step_, word));
    }
    // Clang does not know that version, which only requires some of 3.0's extensions.
    if (is_version_3_1_)
      options_.clang_arguments.insert(options_.clang_arguments.begin(),
                                      {"-U__OPENCL_C_VERSION__", "-D__OPENCL_C_VERSION__=310"});
    return std::move(options_);
  }

 private:
  bool take(std::string_view word) {
    std::vector<std::string>& arguments = options_.clang_arguments;
    if (const auto* synonym = std::ranges::find(synonyms, word, &Synonym::name); synonym != synonyms.end()) {
      arguments.emplace_back(word = synonym->clang_option);
    } else if (is_among(clang_options, word) || is_warning_option(word)) {
      arguments.emplace_back(word);
    } else if (is_among(version_options, word)) {
      const std::string version = language_version(word);
      is_version_3_1_ = version == "CL3.1";
      arguments.push_back("-cl-std=" + (is_version_3_1_ ? "CL3.0" : version));
      options_.names_version = true;
    } else if (is_among(debug_options, word)) {
      options_.is_for_debugger = true;
    } else if (!is_among(flushing_options, word)) {
      return take_register_limit(word) || take_hint_with_value(word) || is_among(hints, word) ||
             take_preprocessor_option(word);
    }
    options_.gpu.flushes_denormals |= is_among(flushing_options, word);
    return true;
  }

  bool take_register_limit(llvm::StringRef word) {
    const auto [name, value] = word.split('=');
    if (!is_among(register_options, name)) return false;
    if ((name == word ? llvm::StringRef(next_word(word)) : value).getAsInteger(10, options_.gpu.most_registers))
      throw InvalidOption(fmt::format("the option '{}' needs a number", name.str()));
    return true;
  }

  bool take_hint_with_value(std::string_view word) {
    if (std::ranges::count(hints_with_values, word, &HintWithValue::name) == 0) return false;
    const std::string_view value = next_word(word);
    if (llvm::none_of(hints_with_values, [&](auto hint) { return hint.name == word && matches(hint.value, value); }))
      throw InvalidOption(fmt::format("unknown {} option '{} {}'", step_, word, value));
    return true;
  }

  bool take_preprocessor_option(std::string_view word) {
    const auto* name = llvm::find_if(preprocessor_options, [&](auto option) { return word.starts_with(option); });
    if (name == preprocessor_options.end()) return false;
    const std::string_view value = word == *name ? next_word(word) : word.substr(name->size());
    options_.clang_arguments.emplace_back(*name);
    options_.clang_arguments.emplace_back(value);
    if (*name == "-D") options_.defined_names.emplace_back(value.substr(0, value.find_first_of("=( ")));
    return true;
  }

  std::string_view next_word(std::string_view option) {
    if (next_ == words_.size()) throw InvalidOption(fmt::format("the option '{}' needs a value", option));
    return words_[next_++];
  }

  const std::vector<std::string> words_;
  const char* step_;
  std::size_t next_ = 0;
  bool is_version_3_1_ = false;
  BuildOptions options_;
};

}  // namespace

BuildOptions parse_build_options(std::string_view options) {
  return OptionParser(option_words(options), "build").parse();
}

bool asks_for_library(std::string_view options) {
  std::vector<std::string> words = option_words(options);
  const bool is_library = std::erase(words, "-create-library") != 0;
  std::erase(words, "-enable-link-options");
  // Programs give the linker the options that they gave the compiler, where those have had their effect.
  OptionParser(std::move(words), "link").parse();
  return is_library;
}

}  // namespace heddle::compiler
