// Loads object code into this process, with no linker program and no file.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace llvm::orc {
class JITDylib;
}

namespace heddle::compiler {

// Objects that can see one another's symbols and the host's maths functions. They are unloaded with it.
class JitLibrary {
 public:
  JitLibrary();
  ~JitLibrary();
  JitLibrary(const JitLibrary&) = delete;
  JitLibrary& operator=(const JitLibrary&) = delete;

  // These throw Error, and may be called from several threads at once.
  void add(llvm::StringRef object);
  void define(llvm::StringRef symbol, const void* address);
  std::uintptr_t address_of(llvm::StringRef symbol);

 private:
  llvm::orc::JITDylib& library_;
};

}  // namespace heddle::compiler
