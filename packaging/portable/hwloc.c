// What Debian's static hwloc gets in place of the imports that link.cmake renames.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <stdio.h>

// It was compiled for programs, so it can reach only variables in its own file.
FILE* heddle_hwloc_stderr;
FILE* heddle_hwloc_stdout;
char* heddle_hwloc_program_invocation_name;

__attribute__((constructor)) static void copy_variables(void) {
  heddle_hwloc_stderr = stderr;
  heddle_hwloc_stdout = stdout;
  heddle_hwloc_program_invocation_name = program_invocation_name;
}

// The host's plug-ins belong to the host's hwloc. They and udev tell only of I/O devices, which we do not ask for.
static void* nothing(void) { return NULL; }
void* heddle_hwloc_dlopen(void) __attribute__((alias("nothing")));
void* heddle_hwloc_udev_device_get_property_value(void) __attribute__((alias("nothing")));
void* heddle_hwloc_udev_device_new_from_subsystem_sysname(void) __attribute__((alias("nothing")));
void* heddle_hwloc_udev_device_unref(void) __attribute__((alias("nothing")));
void* heddle_hwloc_udev_new(void) __attribute__((alias("nothing")));
void* heddle_hwloc_udev_unref(void) __attribute__((alias("nothing")));
