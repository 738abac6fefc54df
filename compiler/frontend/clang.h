// OpenCL C to spir64 IR, by Clang in this process.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "compiler/compiler.h"

namespace heddle::compiler {

// Gives null if the source has errors. Clang's diagnostics are appended to `log`.
std::unique_ptr<llvm::Module> run_clang(llvm::LLVMContext& context, std::string_view source,
                                        std::span<const std::string> options, std::span<const Header> headers,
                                        llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk, std::string& log);

}  // namespace heddle::compiler
