// What the dispatcher asks of the runtime for one task.
#pragma once

#include <exception>

#include "support/small_vector.h"

namespace heddle::runtime {

class Task;

struct Verdict {
  enum class Kind {
    run_on_cpu,  // Its data is on the host.
    end,         // With the error, if there is one.
    hand_back,   // A follower that is to wait until it is ready.
  };

  Kind kind;
  Task* task;
  std::exception_ptr error;
};

using Verdicts = SmallVector<Verdict, 2>;

}  // namespace heddle::runtime
