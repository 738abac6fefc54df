// Makes a program's machine code, or takes it from the cache, and loads it.
#pragma once

#include <llvm/IR/Module.h>

#include <map>

#include "compiler/cache/disk_cache.h"
#include "compiler/compiler.h"
#include "compiler/cpu/jit.h"
#include "compiler/cpu/pipeline.h"
#include "compiler/ir/context.h"

namespace heddle::compiler {

struct LoadedCode {
  // As CpuRunner::run.
  using Entry = void (*)(const std::byte*, std::byte*, std::uint64_t, std::uint64_t, std::uint64_t);

  Entry entry = nullptr;
  FrameNeeds frames;
};

// For one thread at a time. Its functions throw Error.
class Generator {
 public:
  // `module` is in `context`, as describe_kernels leaves it. `program` is the key of its IR.
  Generator(std::unique_ptr<Context> context, std::unique_ptr<llvm::Module> module, const Configuration& configuration,
            const CacheKey& program);

  std::size_t variable_bytes() const { return variable_bytes_; }
  const Configuration& configuration() const { return configuration_; }
  Advice advice(const KernelInfo& kernel, const Specialisation& specialisation);
  LoadedCode load(const KernelInfo& kernel, const Specialisation& specialisation, const Packing& packing);

 private:
  const Host& host();
  CacheKey key_of(const KernelInfo& kernel, const Specialisation& specialisation);
  const PreparedKernel& prepared(const KernelInfo& kernel, const Specialisation& specialisation);
  DiskCache::Fields generate(const KernelInfo& kernel, const Specialisation& specialisation, const Packing& packing,
                             const std::string& symbol);
  void load_variables();

  const Configuration configuration_;
  const DiskCache cache_;
  const CacheKey program_;
  std::unique_ptr<Context> context_;
  std::unique_ptr<llvm::Module> module_;
  std::optional<Host> host_;
  std::map<std::string, PreparedKernel> prepared_;  // By their keys' digests.
  JitLibrary library_;
  std::vector<const llvm::GlobalValue*> unloaded_variables_;
  std::size_t variable_bytes_ = 0;
};

}  // namespace heddle::compiler
