#include "compiler/library.h"

#include <fmt/format.h>

#include <mutex>

#include "compiler/executable.h"
#include "compiler/frontend/compile.h"
#include "compiler/frontend/options.h"
#include "compiler/ir/large_stack.h"
#include "compiler/ir/mappable_memory.h"
#include "compiler/ir/units.h"
#include "compiler/spirv/read.h"

namespace heddle::compiler {
namespace {

// Runs a step of a build, which gives its product, or nothing after logging why not.
template <class Product, class Step>
Result<Product> attempt(Step step) {
  Result<Product> result;
  // Each thread of ours takes address space for its stack and its heap, so steps take turns when that is scarce.
  static std::mutex turn_mutex;
  const auto turn = is_address_space_scarce() ? std::unique_lock(turn_mutex) : std::unique_lock<std::mutex>();
  try {
    if (std::optional<Product> product = step(result.log)) {
      result.outcome = Outcome::success;
      result.product = std::move(*product);
    }
  } catch (const InvalidOption& error) {
    result.outcome = Outcome::invalid_options;
    result.log += fmt::format("error: {}\n", error.what());
  } catch (const Error& error) {
    result.log += fmt::format("error: {}\n", error.what());
  }
  return result;
}

class LlvmCompiler final : public Compiler {
 public:
  explicit LlvmCompiler(Configuration configuration) : configuration_(std::move(configuration)) {}

  Result<Unit> compile(std::string_view source, std::string_view options, std::span<const Header> headers) override {
    return attempt<Unit>(
        [&](std::string& log) { return compile_source(source, options, headers, configuration_, log); });
  }

  Result<SpecialisationSizes> inspect_spirv(std::string_view module) override {
    return attempt<SpecialisationSizes>([&](std::string&) { return spirv::inspect_module(module); });
  }

  Result<Unit> compile_spirv(std::string_view module, std::string_view options,
                             const Specialisations& specialisations) override {
    return attempt<Unit>([&](std::string&) {
      return on_large_stack([&] { return spirv::read_module(module, options, specialisations); });
    });
  }

  Result<Linked> link(std::span<const Unit> units, std::string_view options) override {
    return attempt<Linked>([&](std::string&) {
      const bool is_library = asks_for_library(options);
      return Linked{on_large_stack([&] { return link_units(units); }), is_library};
    });
  }

  Result<std::shared_ptr<Executable>> load(const Unit& unit) override {
    return attempt<std::shared_ptr<Executable>>(
        [&](std::string&) { return on_large_stack([&] { return load_executable(unit, configuration_); }); });
  }

 private:
  const Configuration configuration_;
};

}  // namespace
}  // namespace heddle::compiler

heddle::compiler::Compiler* heddle_create_compiler(const heddle::compiler::Configuration* configuration) {
  heddle::compiler::Configuration own = *configuration;
  if (own.checks_kernels) own.simd = heddle::SimdLimit::none;
  return new heddle::compiler::LlvmCompiler(std::move(own));
}

// The library is linked with --wrap=__cxa_atexit, so LLVM's static objects are never destroyed: a program may exit
// while another thread compiles, or build from an exit handler.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name.
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }
