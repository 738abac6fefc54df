// One GPU's primary context, and whether it still works.
#pragma once

#include <atomic>
#include <functional>

#include "cuda/driver.h"

namespace heddle::cuda {

// It is never released, nor are the streams, events and pinned memory made in it: they last as long as the process.
// Only Heddle's own threads keep it current, so the program's threads keep whatever context they have.
class Context {
 public:
  // Clears `is_usable` after a sticky error.
  Context(int ordinal, std::atomic<bool>& is_usable);

  CUdevice device() const { return device_; }
  CUcontext handle() const { return context_; }

  // Like cuda::call, with the context current. From any thread.
  template <class Pointer, class... Arguments>
  void call(Function<Pointer> Driver::* member, Arguments... arguments) {
    try {
      make_current();
      cuda::call(member, arguments...);
    } catch (const DriverError& error) {
      if (error.is_sticky()) retire(error);
      throw;
    }
  }

  void make_current();
  void call_while_pushed(const std::function<void()>& calls);
  CUstream make_stream();
  CUevent make_event(bool is_timed = false);
  // Blocks until the stream is empty. An error that it repeats is sticky, whatever its code.
  void synchronize(CUstream stream);
  // Blocks until the event, last recorded on `stream`, has been reached.
  void await(CUevent event, CUstream stream);

 private:
  void retire(const DriverError& error);

  int ordinal_;
  std::atomic<bool>& is_usable_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace heddle::cuda
