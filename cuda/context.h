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

  // For a call that names its stream, from a thread whose context must stay as it is. CUDA 12 needs no current context
  // for such a call; if one fails, it is made once more with ours.
  template <class Pointer, class... Arguments>
  void call_as_guest(Function<Pointer> Driver::* member, Arguments... arguments) {
    if ((driver()->*member).pointer(arguments...) != CUDA_SUCCESS)
      call_while_pushed([&] { call(member, arguments...); });
  }

  // Throws Declined, and is used no more, if the program has reset the GPU. That destroys the streams, the events and
  // the pinned memory too, so this comes before each spell of work with them. It needs no current context.
  void require_intact();

  void make_current();
  static void doubt_current();  // The program's code is about to run on this thread, and may change it.
  void call_while_pushed(const std::function<void()>& calls);  // From any thread, which is left as it was.
  CUstream make_stream();
  CUevent make_event(unsigned flags = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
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
  unsigned long long id_ = 0;  // A reset keeps the handle, but not this.
};

}  // namespace heddle::cuda
