// Drives the only core on the program's own thread: a step at a time, and then until it is told to stop.
#include <heddle/heddle.h>

#include <stop_token>
#include <thread>

#include "report.h"

using namespace heddle;

bool example() {
  set_worker_count(WorkerKind::cpu, 1);
  const Worker core = workers().front();
  DrivenWorker driven(core);

  const auto count_if_here = TaskType<ReadWrite<Variable<int>>, std::thread::id>("count").cpu(
      [](int& count, std::thread::id thread) { count += std::this_thread::get_id() == thread; });
  int value = 0;
  const Variable<int> count(value);
  const auto submit = [&] { return count_if_here.on(core)(count, std::this_thread::get_id()); };

  for (int task = 0; task < 3; ++task) submit();
  int steps = 0;
  while (driven.step()) ++steps;  // The program's own event loop would go here.

  const std::stop_source stop;
  submit().then([&](const std::exception_ptr&) { stop.request_stop(); });
  driven.run(stop.get_token());

  count.release();
  return steps == 3 && value == 4;
}

int main() { return report(example); }
