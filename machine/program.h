// A compiled program, with what the workers have loaded and learned of its kernels.
#pragma once

#include <memory>
#include <vector>

#include "compiler/compiler.h"
#include "support/ref.h"

namespace heddle::machine {

struct KernelRecord;

// Make one for each Executable, and use it for all launches. They keep it alive.
class Program final : public RefCounted {
 public:
  explicit Program(std::shared_ptr<compiler::Executable> executable);

  compiler::Executable& executable() const { return *executable_; }
  KernelRecord& record(compiler::KernelId kernel) const { return *records_[kernel.index()]; }

 private:
  ~Program() override;

  std::shared_ptr<compiler::Executable> executable_;
  std::vector<std::unique_ptr<KernelRecord>> records_;
};

}  // namespace heddle::machine
