// Where an accelerator's blocking steps run, and the clock. A simulation has another, in virtual time.
#pragma once

#include <array>
#include <exception>
#include <functional>
#include <memory>

#include "runtime/backend/nodes.h"
#include "support/clock.h"
#include "support/serial_thread.h"

namespace heddle::runtime {

// An accelerator has one of each, so that loading code, launches, their completion and transfers each way overlap. The
// last closes the bursts that nobody waits for.
enum class DeviceThread { load, issue, complete, inward, outward, watch };

class Executor {
 public:
  using Step = std::function<void()>;
  // Is given what the step threw, and how long it blocked.
  using Sequel = std::function<void(const std::exception_ptr&, Duration)>;

  virtual ~Executor() = default;

  virtual Clock::time_point now() const = 0;

  // Comes before a node's first post, and may be repeated. Throws std::system_error.
  virtual void open(NodeId node) = 0;

  // A thread calls each step and then its sequel, in order, and never from within this call. Without a sequel the step
  // must not throw.
  virtual void post(NodeId node, DeviceThread thread, Step step, Sequel sequel) = 0;
};

class ThreadExecutor final : public Executor {
 public:
  // `on_start` is called first on each thread.
  explicit ThreadExecutor(std::function<void(NodeId)> on_start = nullptr) : on_start_(std::move(on_start)) {}

  Clock::time_point now() const override { return Clock::now(); }
  void open(NodeId node) override;
  void post(NodeId node, DeviceThread thread, Step step, Sequel sequel) override;

 private:
  using Threads = std::array<SerialThread, 6>;

  std::function<void(NodeId)> on_start_;
  std::array<std::unique_ptr<Threads>, max_nodes> threads_;
};

}  // namespace heddle::runtime
