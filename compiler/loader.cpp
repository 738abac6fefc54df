// Loads the compiler's library. This is the only part of compiler/ that its users link.
#include <dlfcn.h>
#include <fmt/format.h>

#include "compiler/compiler.h"
#include "compiler/library.h"
#include "support/modules.h"
#include "support/settings.h"

namespace heddle::compiler {

std::unique_ptr<Compiler> open_compiler(const Configuration& configuration) {
  void* create = find_in_module(HEDDLE_COMPILER_LIBRARY, "heddle_create_compiler");
  if (!create) throw Error(fmt::format("cannot load Heddle's compiler: {}", dlerror()));
  return std::unique_ptr<Compiler>(reinterpret_cast<decltype(&heddle_create_compiler)>(create)(&configuration));
}

Compiler& compiler() {
  // Never destroyed: programs build and launch from their exit handlers.
  static Compiler* const shared = open_compiler({.simd = settings().simd,
                                                 .dump_folder = settings().dump_folder,
                                                 .cache_folder = settings().cache_folder,
                                                 .reports_accesses = settings().check == Check::footprints,
                                                 .checks_kernels = settings().check == Check::kernels})
                                      .release();
  return *shared;
}

}  // namespace heddle::compiler
