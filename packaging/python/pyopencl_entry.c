// What the wheel's vendors file names. The loader in PyOpenCL's wheel reads that file whatever the environment says,
// after the system's files or those of `heddle run`, and lists a platform as often as it is named. So this stands for
// the wheel's Heddle only if the loader has not opened one already.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <string.h>

static void* (*find_in_heddle)(const char* name);

static int is_heddle(struct dl_phdr_info* library, size_t size, void* data) {
  (void)size;
  (void)data;
  const char* name = basename(library->dlpi_name);
  return strncmp(name, "libheddle.so", strlen("libheddle.so")) == 0;
}

__attribute__((constructor)) static void open_heddle(void) {
  if (dl_iterate_phdr(is_heddle, NULL)) return;
  void* heddle = dlopen("$ORIGIN/../" HEDDLE_ICD_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  if (heddle) find_in_heddle = (void* (*)(const char*))dlsym(heddle, "clGetExtensionFunctionAddress");
}

// The loader passes over a library that gives it no clIcdGetPlatformIDsKHR.
void* clGetExtensionFunctionAddress(const char* name) { return find_in_heddle ? find_in_heddle(name) : NULL; }
