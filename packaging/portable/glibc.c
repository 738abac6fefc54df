// What code that was compiled with glibc 2.36's headers calls, and glibc 2.28 lacks.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
char __libc_single_threaded = 0;

pid_t gettid(void) { return (pid_t)syscall(SYS_gettid); }

// On 64-bit Linux the kernel's structure is the library's, and the names with 64 mean the same.
int fstatat(int folder, const char* path, struct stat* status, int flags) {
  return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}
int stat(const char* path, struct stat* status) { return fstatat(AT_FDCWD, path, status, 0); }
int lstat(const char* path, struct stat* status) { return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW); }
int fstat(int file, struct stat* status) { return (int)syscall(SYS_fstat, file, status); }
int stat64(const char* path, struct stat64* status) { return stat(path, (struct stat*)status); }
int lstat64(const char* path, struct stat64* status) { return lstat(path, (struct stat*)status); }
int fstat64(int file, struct stat64* status) { return fstat(file, (struct stat*)status); }
int mknod(const char* path, mode_t mode, dev_t device) {
  return (int)syscall(SYS_mknodat, AT_FDCWD, path, mode, device);
}

// LLVM names its temporary files by it.
uint32_t arc4random(void) {
  uint32_t bits = 0;
  return getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits ? bits : (uint32_t)clock() ^ (uint32_t)gettid();
}

// LLVM's timers and the tests read only the bytes in use.
struct mallinfo2 mallinfo2(void) {
  struct mallinfo2 (*const own)(void) = (struct mallinfo2 (*)(void))dlsym(RTLD_DEFAULT, "mallinfo2");
  if (own) return own();
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  const struct mallinfo narrow = mallinfo();
  return (struct mallinfo2){.uordblks = (unsigned)narrow.uordblks, .hblkhd = (unsigned)narrow.hblkhd};
}

typedef int ClockWait(pthread_cond_t*, pthread_mutex_t*, clockid_t, const struct timespec*);
static ClockWait* own_clock_wait;

__attribute__((constructor)) static void find_clock_wait(void) {
  own_clock_wait = (ClockWait*)dlsym(RTLD_DEFAULT, "pthread_cond_clockwait");
}

// Where the host's glibc lacks it, the wait follows the wall clock, as libstdc++'s own do there.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const struct timespec* deadline) {
  if (own_clock_wait) return own_clock_wait(condition, mutex, clock, deadline);
  const long second = 1000000000;
  struct timespec now;
  struct timespec wall;
  if (clock_gettime(clock, &now) != 0 || clock_gettime(CLOCK_REALTIME, &wall) != 0) return errno;
  const long nanoseconds = second + wall.tv_nsec + deadline->tv_nsec - now.tv_nsec;
  wall.tv_sec += deadline->tv_sec - now.tv_sec - 1 + nanoseconds / second;
  wall.tv_nsec = nanoseconds % second;
  return pthread_cond_timedwait(condition, mutex, &wall);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
