// What kernels need of the thread that runs them, which may be one of the program's.
#pragma once

#include <span>

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace heddle::cpu {

// Round to nearest, denormals kept and exceptions masked, for as long as it lives.
class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

#if defined(__x86_64__)
  // Kernels use no x87 state, which is much slower to switch.
  DefaultFloatMode() : saved_(_mm_getcsr()) {
    if ((saved_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  }
  ~DefaultFloatMode() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }

 private:
  unsigned saved_;
#else
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

// False on a small stack, and on one that is not the thread's own, such as a coroutine's.
bool has_stack_for_kernels();

// Keeps the calling thread on these processors, if there are any.
void bind_thread(std::span<const unsigned> processors);

// The same, and stops it from preempting the program's threads when it is woken.
void become_worker(std::span<const unsigned> processors);

}  // namespace heddle::cpu
