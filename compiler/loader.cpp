// Loads the compiler's library. This is the only part of compiler/ that its users link.
#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "compiler/compiler.h"
#include "compiler/library.h"
#include "support/settings.h"

namespace heddle::compiler {
namespace {

// Taken as we are loaded: the ICD loader may name us by a relative path, and the program may change directory later.
const std::filesystem::path* const own_folder = [] {
  Dl_info self{};
  dladdr(static_cast<const void*>(&own_folder), &self);
  std::error_code ignored;
  return new std::filesystem::path(std::filesystem::weakly_canonical(self.dli_fname, ignored).parent_path());
}();

}  // namespace

std::unique_ptr<Compiler> open_compiler(const Configuration& configuration) {
  const std::filesystem::path path = *own_folder / HEDDLE_COMPILER_LIBRARY;
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  void* create = library ? dlsym(library, "heddle_create_compiler") : nullptr;
  if (!create) throw Error(fmt::format("cannot load Heddle's compiler: {}", dlerror()));
  return std::unique_ptr<Compiler>(reinterpret_cast<decltype(&heddle_create_compiler)>(create)(&configuration));
}

Compiler& compiler() {
  // Never destroyed: programs build and launch from their exit handlers.
  static Compiler* const shared = open_compiler({.simd = settings().simd,
                                                 .dump_folder = settings().dump_folder,
                                                 .cache_folder = settings().cache_folder,
                                                 .reports_accesses = settings().check != Check::off})
                                      .release();
  return *shared;
}

}  // namespace heddle::compiler
