// Makes a kernel's machine code, or takes it from the cache, and loads it.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>

#include "compiler/cache/disk_cache.h"
#include "compiler/cache/packer.h"
#include "compiler/compiler.h"
#include "compiler/cpu/pipeline.h"
#include "compiler/ir/context.h"
#include "compiler/jit/host.h"
#include "compiler/jit/library.h"
#include "compiler/jit/variables.h"
#include "compiler/kernel/linked_program.h"

namespace heddle::compiler {

struct LoadedCode {
  // As CpuRunner::run.
  using Entry = void (*)(const std::byte*, std::byte*, std::uint64_t, std::uint64_t, std::uint64_t);

  Entry entry = nullptr;
  FrameNeeds frames;
};

void transfer(Packer& packer, Specialisation& specialisation);

// What the generators of a program's kernels share. For any number of threads.
class CodeStore {
 public:
  CodeStore(LinkedProgram& program, const Configuration& configuration);

  // Gives the program's variables their symbols and first values, unless they have them. Throws Error.
  void load_variables();

  LinkedProgram& program;
  const Configuration configuration;
  const DiskCache cache;
  const CacheKey key;  // Of the program on this processor.
  const ProgramVariables variables;
  JitLibrary library;

 private:
  std::mutex mutex_;  // Guards has_variables_.
  bool has_variables_ = false;
};

// For one thread at a time. Its functions throw Error.
class Generator {
 public:
  Generator(CodeStore& store, const KernelInfo& kernel) : store_(store), kernel_(kernel) {}

  const Configuration& configuration() const { return store_.configuration; }
  const KernelInfo& kernel() const { return kernel_; }
  // Whether hints and load should find their results in the cache. Any thread may ask.
  bool is_cached(const Specialisation& specialisation) const { return store_.cache.may_have(key_of(specialisation)); }
  bool is_cached(const Specialisation& specialisation, const Packing& packing) const {
    return store_.cache.may_have(key_of(specialisation, packing));
  }

  TuningHints hints(const Specialisation& specialisation);
  LoadedCode load(const Specialisation& specialisation, const Packing& packing);
  // The processor time that the latest code not in the cache took to make, or zero. Any thread may ask.
  std::chrono::nanoseconds latest_build_time() const { return latest_build_time_; }

 private:
  // The kernel in a context of its own, so that other kernels can be worked on meanwhile.
  struct Ir {
    explicit Ir(const Unit& unit);

    Context context;
    std::unique_ptr<llvm::Module> module;
    std::map<std::string, PreparedKernel> prepared;  // By their keys' digests.
  };

  CacheKey key_of(Specialisation specialisation) const;
  CacheKey key_of(const Specialisation& specialisation, const Packing& packing) const;
  const PreparedKernel& prepared(const Specialisation& specialisation, const Host& host);
  DiskCache::Fields generate(const Specialisation& specialisation, const Packing& packing, const std::string& symbol,
                             Host& host);

  CodeStore& store_;
  const KernelInfo& kernel_;
  std::unique_ptr<Ir> ir_;  // Null until something is missing from the cache.
  std::atomic<std::chrono::nanoseconds> latest_build_time_{};
};

}  // namespace heddle::compiler
