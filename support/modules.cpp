#include "support/modules.h"

#include <dlfcn.h>

#include <filesystem>

namespace heddle {
namespace {

// Taken as we are loaded: the ICD loader may name us by a relative path, and the program may change directory later.
std::filesystem::path* const own_folder = [] {
  Dl_info self{};
  dladdr(static_cast<const void*>(&own_folder), &self);
  std::error_code ignored;
  return new std::filesystem::path(std::filesystem::weakly_canonical(self.dli_fname, ignored).parent_path());
}();

}  // namespace

void set_module_folder(const char* folder) { *own_folder = folder; }

void* find_in_module(const char* file, const char* function) {
  void* library = dlopen((*own_folder / file).c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  return library ? dlsym(library, function) : nullptr;
}

}  // namespace heddle
