// Records what the runtime does, for a trace, a graph and the summary. With none of them, each hook is one test of a
// null pointer.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/backend/nodes.h"
#include "support/clock.h"

namespace heddle::runtime {

// One task's record. The functions that take one do nothing if it is null.
struct Traced;
using TracedPtr = std::shared_ptr<Traced>;

// Any thread may call these, with any lock, but for the two that flush.
class Tracer {
 public:
  struct Options {
    std::string trace_file;  // Empty for none.
    std::string graph_file;
    std::vector<std::string> nodes;
  };

  // For one node.
  struct Estimate {
    NodeId node;
    Duration wait;
    std::uint64_t bytes_to_fetch;
    Duration transfer;
    Duration run;
    bool is_guess;
  };

  explicit Tracer(const Options& options);
  ~Tracer();

  // Otherwise they are opened when there is first something to write.
  void open_files();
  bool shows_edges() const;

  TracedPtr submit(std::string_view name) noexcept;
  void edge(const TracedPtr& task, const TracedPtr& earlier) noexcept;

  // Why it goes where it does. The rule is a phrase; the last word counts.
  void weigh(const TracedPtr& task, std::string_view rule, std::span<const Estimate> estimates) noexcept;
  void remark(const TracedPtr& task, std::string_view remark) noexcept;

  // On an accelerator that runs `width` tasks at once, and has just been heard to end this one.
  void ran(const TracedPtr& task, NodeId node, std::uint32_t width, Clock::time_point issued, Duration time) noexcept;
  // Likewise just ended. It is shown even with no cause.
  void transferred(NodeId from, NodeId to, std::uint64_t bytes, Duration time, const TracedPtr& cause) noexcept;
  void end(const TracedPtr& task, bool has_failed) noexcept;

  void flush() noexcept;
  void flush_if_full() noexcept;
  std::vector<std::string> summary();

 private:
  friend class Span;
  struct State;

  void ran_on_cpu(Traced& task, std::optional<std::uint32_t> core, Clock::time_point began, bool is_tile) noexcept;

  std::unique_ptr<State> state_;
};

// Is set before the first task, if at all.
inline Tracer* tracer = nullptr;

// While it lives, the calling thread is running the task on the CPU.
class Span {
 public:
  // With no core, the thread is one of the program's that has just submitted the task.
  Span(const TracedPtr& task, std::optional<std::uint32_t> core) {
    if (task) [[unlikely]]
      open(task, core);
  }
  // One tile of a chain. The tiles are shown in place of the span around them.
  explicit Span(const TracedPtr& task) : is_tile_(true) {
    if (task) [[unlikely]]
      open(task, std::nullopt);
  }
  Span(const Span&) = delete;
  ~Span() {
    if (task_) [[unlikely]]
      close();
  }

 private:
  void open(const TracedPtr& task, std::optional<std::uint32_t> core);
  void close();

  Traced* task_ = nullptr;
  Span* outer_ = nullptr;
  std::optional<std::uint32_t> core_;
  Clock::time_point began_;
  bool is_tile_ = false;
  bool has_tiles_ = false;
};

}  // namespace heddle::runtime
