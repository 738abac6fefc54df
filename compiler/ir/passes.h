// Runs passes, LLVM's and ours, and checks the IR that they leave.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <string_view>
#include <type_traits>

namespace heddle::compiler {

// `pipeline` is in the syntax of `opt -passes`, with one more loop pass: `narrow-indvars` is `indvars` without the
// widening of counters to 64 bits, which would halve the lanes in a register.
void run_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* target = nullptr);
void run_passes(llvm::Function& function, llvm::StringRef pipeline, llvm::TargetMachine* target = nullptr);

// Throws Error if Clang or one of our passes has left invalid IR, on which LLVM could crash.
void verify(const llvm::Function& function);
// The same for a whole module, naming the pass. Source lines are not checked: see describe_new_functions.
void verify_after(std::string_view pass, const llvm::Module& module);

#ifdef NDEBUG
inline constexpr bool verifies_each_pass = false;
#else
inline constexpr bool verifies_each_pass = true;
#endif

inline const llvm::Module* module_of(const llvm::Module& module) { return &module; }
inline const llvm::Module* module_of(const llvm::Function& function) { return function.getParent(); }

// Each of our passes is run through this. `subject` is a module or a function, which the pass may erase.
template <class Pass, class Subject, class... Arguments>
decltype(auto) run_pass(std::string_view name, Pass pass, Subject& subject, Arguments&&... arguments) {
  const llvm::Module& module = *module_of(subject);
  if constexpr (std::is_void_v<std::invoke_result_t<Pass, Subject&, Arguments...>>) {
    pass(subject, std::forward<Arguments>(arguments)...);
    if constexpr (verifies_each_pass) verify_after(name, module);
  } else {
    decltype(auto) result = pass(subject, std::forward<Arguments>(arguments)...);
    if constexpr (verifies_each_pass) verify_after(name, module);
    return result;
  }
}

// For a pass that takes one function, run on each that the module defines.
template <class Pass>
void run_on_each_function(std::string_view name, Pass pass, llvm::Module& module) {
  const auto on_each = [&](llvm::Module& all) {
    for (llvm::Function& function : all)
      if (!function.isDeclaration()) pass(function);
  };
  run_pass(name, on_each, module);
}

}  // namespace heddle::compiler
