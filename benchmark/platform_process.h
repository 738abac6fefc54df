// Keeps a platform in a process of its own. Platforms need different versions of the same libraries, such as libstdc++,
// hwloc and LLVM, of which a process holds only one; and one that crashes must not end the race.
#pragma once

#include <sys/types.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "benchmark/runner.h"

namespace heddle::benchmark {

// The caller must have one thread, and must not have opened any platform itself. Errors are std::runtime_errors.
class PlatformProcess {
 public:
  using Open = std::function<std::vector<Contestant>()>;

  // `open` is called in the new process.
  PlatformProcess(Open open, std::span<const Workload> workloads);
  PlatformProcess(const PlatformProcess&) = delete;
  ~PlatformProcess() { stop(); }

  // Of its contestants.
  const std::vector<std::string>& names() const { return names_; }

  // `workload` is one of those given. If the process dies, the next call starts another.
  Measurement measure(const Workload& workload, std::size_t contestant, std::chrono::duration<double> least_time);

 private:
  void start();
  // Gives the status of waitpid.
  int stop() noexcept;
  template <class Exchange>
  auto converse(Exchange exchange);

  Open open_;
  std::span<const Workload> workloads_;
  std::vector<std::string> names_;
  pid_t child_ = 0;  // 0 if there is none.
  int socket_ = -1;
};

}  // namespace heddle::benchmark
