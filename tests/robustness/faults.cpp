#include "tests/robustness/faults.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace heddle::robustness {

thread_local long allocations_left = -1;
std::atomic<WriteFault> write_fault = WriteFault::none;
std::atomic<long> writes_left = 0;

}  // namespace heddle::robustness

using namespace heddle::robustness;

#pragma GCC visibility push(default)
extern "C" {

ssize_t write(int file, const void* bytes, size_t count) {
  struct stat status{};
  const bool is_cache =
      write_fault != WriteFault::none && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && file > STDERR_FILENO;
  if (!is_cache || writes_left-- > 0) return syscall(SYS_write, file, bytes, count);
  syscall(SYS_write, file, bytes, count / 2);
  if (write_fault == WriteFault::killed) kill(getpid(), SIGKILL);
  errno = ENOSPC;
  return -1;
}

#if HEDDLE_CAN_FAIL_ALLOCATIONS
// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own.
void* __libc_malloc(size_t);
void* __libc_memalign(size_t, size_t);
// NOLINTEND(bugprone-reserved-identifier)

static bool fails() {
  if (allocations_left < 0) return false;
  return allocations_left-- == 0;
}

void* malloc(size_t bytes) noexcept { return fails() ? nullptr : __libc_malloc(bytes); }
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return fails() ? nullptr : __libc_memalign(alignment, bytes);
}
#endif
}
#pragma GCC visibility pop
