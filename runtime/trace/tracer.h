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

#include "runtime/work.h"

namespace heddle::runtime {

struct Option;
struct Transfer;

// Any thread may call these, with any lock, but for the two that flush.
class Tracer {
 public:
  struct Options {
    std::string trace_file;  // Empty for none.
    std::string graph_file;
    std::vector<std::string> nodes;
  };

  explicit Tracer(const Options& options);
  ~Tracer();

  // Otherwise they are opened when there is first something to write.
  void open_files();

  std::shared_ptr<Traced> submit(std::string_view name) noexcept;
  void wait(const std::shared_ptr<Traced>& task, const std::shared_ptr<Traced>& earlier) noexcept;
  void infer(const Work& work) noexcept;
  void forget(Range addresses) noexcept;

  // Why it goes where it does. The rule is a phrase; the last word counts.
  void weigh(const Work& work, std::string_view rule, std::span<const Option> options) noexcept;
  void remark(const Work& work, std::string_view remark) noexcept;

  // On an accelerator that runs `width` tasks at once, and has just been heard to end this one.
  void ran(const Work& work, NodeId node, std::uint32_t width, Clock::time_point issued, Duration time) noexcept;
  // Likewise just ended. The cause may be null.
  void transferred(const Transfer& transfer, Duration time, const std::shared_ptr<Traced>& cause) noexcept;
  void end(const std::shared_ptr<Traced>& task, bool has_failed) noexcept;

  void flush() noexcept;
  void flush_if_full() noexcept;
  std::vector<std::string> summary();

 private:
  friend class Span;
  struct State;

  void ran_on_cpu(const Work& work, std::optional<std::uint32_t> core, Clock::time_point began, bool is_tile) noexcept;

  std::unique_ptr<State> state_;
};

// Is set before the first task, if at all.
inline Tracer* tracer = nullptr;

// While it lives, the calling thread is running the work on the CPU.
class Span {
 public:
  // With no core, the thread is one of the program's that has just submitted the work.
  Span(const Work& work, std::optional<std::uint32_t> core) {
    if (work.traced) [[unlikely]]
      open(work, core);
  }
  // One tile of a chain. The tiles are shown in place of the span around them.
  explicit Span(const Work& work) : is_tile_(true) {
    if (work.traced) [[unlikely]]
      open(work, std::nullopt);
  }
  Span(const Span&) = delete;
  ~Span() {
    if (work_) [[unlikely]]
      close();
  }

 private:
  void open(const Work& work, std::optional<std::uint32_t> core);
  void close();

  const Work* work_ = nullptr;
  Span* outer_ = nullptr;
  std::optional<std::uint32_t> core_;
  Clock::time_point began_;
  bool is_tile_ = false;
  bool has_tiles_ = false;
};

}  // namespace heddle::runtime
