// heddle-probe LIBRARY: opens an OpenCL platform as cl_khr_icd describes. It prints three fields, with a
// zero byte before and after each: the platform's name, or else why there is none, and the path of the libstdc++ that
// the library brought.
//
// It is a C program because a process can hold only one libstdc++, and a platform may need a later one than the
// system's.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

// Gives null, or the reason for a failure.
static const char* read_name(const char* path, char* name, size_t capacity) {
  void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  void* find = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
  if (!find) return dlerror();
  void* list = ((void* (*)(const char*))find)("clIcdGetPlatformIDsKHR");
  cl_platform_id platform = NULL;
  cl_uint count = 0;
  if (list) ((cl_int (*)(cl_uint, cl_platform_id*, cl_uint*))list)(1, &platform, &count);
  if (platform) (*(cl_icd_dispatch**)platform)->clGetPlatformInfo(platform, CL_PLATFORM_NAME, capacity, name, NULL);
  return *name ? NULL : "it has no platform";
}

static const char* libstdcxx_path(void) {
  void* library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
  const struct link_map* loaded = NULL;
  return library && dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : "";
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  // What the library prints is no part of the answer.
  const int answer = dup(STDOUT_FILENO);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);

  char name[1024] = "";
  const char* error = read_name(arguments[1], name, sizeof name - 1);
  dprintf(answer, "%c%s%c%s%c", 0, name, 0, error ? error : "", 0);
  dprintf(answer, "%s%c", libstdcxx_path(), 0);
  _exit(0);
}
