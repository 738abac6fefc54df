// Lets the libraries of an ordinary build, such as pip makes from source, load into a process that already has GCC 11's
// libstdc++, as many conda environments do. This is the one function that they would need GCC 12's for
// (GLIBCXX_3.4.30). Their version scripts keep it to themselves.
#include <pthread.h>

#include <condition_variable>

void std::condition_variable::wait(std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}
