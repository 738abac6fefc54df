// A program with its built-in functions. One that the cache describes is not even read until its IR is asked for.
#pragma once

#include <llvm/IR/Module.h>

#include <mutex>

#include "compiler/cache/disk_cache.h"
#include "compiler/compiler.h"
#include "compiler/ir/context.h"
#include "compiler/kernel/description.h"

namespace heddle::compiler {

// For any number of threads. Call all but its accessors on a large stack. Throws Error, with text for the build log.
class LinkedProgram {
 public:
  LinkedProgram(Unit unit, const Configuration& configuration);

  const CacheKey& key() const { return key_; }
  const Description& description() const { return description_; }
  bool was_built_before() const { return was_built_before_; }  // As far as the cache knows.

  // For the CPU: a kernel with all that it uses but the program's variables, which it only declares.
  Unit kernel(const KernelInfo& kernel);
  // A constant under first_value_symbol for each of those that is not zero at first. Pointers in it are to the
  // variables.
  Unit first_values();

  // The kernel finds the program's variables from primitive::variables.
  std::unique_ptr<llvm::Module> link_for_gpu(Context& context, const KernelInfo& kernel) const;

 private:
  struct Ir {
    Context context;
    std::unique_ptr<llvm::Module> module;
  };

  Description link_for_cpu();
  const llvm::Module& module();

  const Unit unit_;
  const bool is_checked_;
  const std::string dump_folder_;
  const CacheKey key_;
  Description description_;
  bool was_built_before_ = false;
  std::mutex mutex_;  // Guards ir_.
  std::unique_ptr<Ir> ir_;
};

}  // namespace heddle::compiler
