// The formats of a trace, which is Chrome's Trace Event JSON, and of a graph, which is Graphviz's DOT.
//
// Perfetto 52 imports every slice and arrow of such a trace, with no error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/trace/growing_file.h"
#include "support/clock.h"
#include "support/id.h"
#include "support/threads.h"

namespace heddle::runtime {

using TrackId = Id<struct TrackTag>;

inline constexpr GrowingFile::Syntax trace_syntax{R"({"otherData":{"heddle_trace_version":1},"traceEvents":[)", ",",
                                                  "\n]}\n"};
inline constexpr GrowingFile::Syntax graph_syntax{
    "// Heddle's task graph, version 1\ndigraph tasks {\nnode [shape=box]", "", "\n}\n"};

// With its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// Entries on their way to a file, from any thread. After an error, which is printed, they are dropped.
class Output {
 public:
  // An empty path is for no file.
  Output(std::filesystem::path path, GrowingFile::Syntax syntax) : path_(std::move(path)), syntax_(syntax) {}

  explicit operator bool() const { return !path_.empty(); }
  void flush(std::size_t least_bytes = 1);

 protected:
  void add(std::string_view entry);

 private:
  const std::filesystem::path path_;
  const GrowingFile::Syntax syntax_;
  SpinLock entries_mutex_;
  std::string entries_;
  std::mutex file_mutex_;  // Guards these two, and is taken first.
  std::optional<GrowingFile> file_;
  bool has_failed_ = false;
};

struct Mark {
  TrackId track;
  Clock::time_point time;
};

// Only flush may be called from several threads at once.
class Timeline : public Output {
 public:
  explicit Timeline(std::filesystem::path path);

  void name_process();
  // Makes it if need be. Viewers show tracks in the order of their ranks.
  TrackId track(std::uint32_t rank, const std::string& name);
  // The name is a JSON string, and the details are the members of a JSON object.
  void slice(Mark start, Duration time, std::string_view name, std::string_view details);
  // Between the slices that start at these marks.
  void arrow(Mark from, Mark to);

 private:
  const int process_;
  std::map<std::string, TrackId> tracks_;
  std::uint64_t arrows_ = 0;
  bool is_named_ = false;
};

class Drawing : public Output {
 public:
  explicit Drawing(std::filesystem::path path);

  void name_process();
  void task(std::uint64_t number, std::string_view label);
  void edge(std::uint64_t from, std::uint64_t to);

 private:
  const int process_;
};

}  // namespace heddle::runtime
