// OpenCL C to spir64 IR, by Clang in this process.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <memory>
#include <string>
#include <vector>

#include "compiler/frontend/budget.h"
#include "compiler/frontend/options.h"
#include "compiler/ir/context.h"

namespace heddle::compiler {

struct Source {
  std::string text;
  std::vector<Header> headers;
  BuildOptions options;
};

struct Translation {
  std::unique_ptr<Context> context;
  std::unique_ptr<llvm::Module> module;  // Null if the source has errors.
  unsigned errors = 0;
};

// Runs on a large stack. Clang's diagnostics are appended to `log`. Past a limit it throws Error, and `log` ends with
// the place in the source.
Translation run_clang(const Source& source, llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk, Budget& budget,
                      std::string& log);

}  // namespace heddle::compiler
