// Loads the compiler's library. This is the only part of compiler/ that its users link.
#include <dlfcn.h>
#include <fmt/format.h>

#include "compiler/compiler.h"
#include "compiler/library.h"
#include "support/log.h"
#include "support/modules.h"
#include "support/private_files.h"
#include "support/settings.h"

namespace heddle::compiler {

std::unique_ptr<Compiler> open_compiler(const Configuration& configuration) {
  void* create = find_in_module(HEDDLE_COMPILER_LIBRARY, "heddle_create_compiler");
  if (!create) throw Error(fmt::format("cannot load Heddle's compiler: {}", dlerror()));
  return std::unique_ptr<Compiler>(reinterpret_cast<decltype(&heddle_create_compiler)>(create)(&configuration));
}

Compiler& compiler() {
  // Never destroyed: programs build and launch from their exit handlers.
  static Compiler* const shared = [] {
    const std::string& cache = settings().cache_folder;
    if (access(cache.c_str(), F_OK) == 0 && !is_private_folder(cache))
      warn(fmt::format("the cache {} is not used, as another user owns it or may write to it", cache));
    return open_compiler({.simd = settings().simd,
                          .dump_folder = settings().dump_folder,
                          .cache_folder = cache,
                          .starts_early = settings().dump_folder.empty(),
                          .reports_accesses = settings().check == Check::footprints,
                          .checks_kernels = settings().check == Check::kernels})
        .release();
  }();
  return *shared;
}

}  // namespace heddle::compiler
