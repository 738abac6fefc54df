// Runs a kernel that GCC has compiled as a library, on buffers that lie end to end in a file.
// Usage: LIBRARY FILE BACKWARDS GLOBAL*3 LOCAL*3 OFFSET*3 BYTES*8 [BUFFER*8 SCALAR*7]...
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "work_items.h"

enum { buffer_count = 8, scalar_count = 7, guard_bytes = 1 << 20 };

static void (*entry)(char*, char*, char*, char*, char*, char*, char*, char*, int, int, int, int, unsigned, int, long);
static char* pointers[buffer_count];
static long scalars[scalar_count];
static char** words;

static long next_number(void) {
  if (!*words) errx(EXIT_FAILURE, "too few arguments");
  return strtol(*words++, NULL, 10);
}

static void call_kernel(void) {
  entry(pointers[0], pointers[1], pointers[2], pointers[3], pointers[4], pointers[5], pointers[6], pointers[7],
        (int)scalars[0], (int)scalars[1], (int)scalars[2], (int)scalars[3], (unsigned)scalars[4], (int)scalars[5],
        scalars[6]);
}

static char* map_between_guards(int file, long start, size_t bytes) {
  char* guarded = mmap(NULL, bytes + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (guarded == MAP_FAILED ||
      mmap(guarded + guard_bytes, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, start) == MAP_FAILED)
    err(EXIT_FAILURE, "cannot map a buffer");
  return guarded + guard_bytes;
}

int main(int count, char** arguments) {
  if (count < 3) errx(EXIT_FAILURE, "too few arguments");
  void* library = dlopen(arguments[1], RTLD_NOW);
  if (!library || !(entry = dlsym(library, "k"))) errx(EXIT_FAILURE, "%s", dlerror());
  const int file = open(arguments[2], O_RDWR);
  words = arguments + 3;

  const bool backwards = next_number();
  struct Range range;
  for (int d = 0; d < 3; ++d) range.global[d] = (size_t)next_number();
  for (int d = 0; d < 3; ++d) range.local[d] = (size_t)next_number();
  for (int d = 0; d < 3; ++d) range.offset[d] = (size_t)next_number();
  char* buffers[buffer_count];
  for (long index = 0, start = 0; index < buffer_count; ++index) {
    const long bytes = next_number();
    buffers[index] = map_between_guards(file, start, (size_t)bytes);
    start += bytes;
  }
  while (*words) {
    for (int index = 0; index < buffer_count; ++index) pointers[index] = buffers[next_number()];
    for (int index = 0; index < scalar_count; ++index) scalars[index] = next_number();
    run_range(range, backwards, call_kernel);
  }
}
