#include "runtime/trace/outputs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "support/log.h"

namespace heddle::runtime {
namespace {

std::string microseconds(Duration time) { return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000); }

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : nlohmann::json::parse(json_string(text)).get<std::string>()) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    if (letter == '&')
      quoted += "&amp;";  // Graphviz reads entities even in plain labels.
    else if (letter == '\n')
      quoted += "\\n";
    else
      quoted += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return quoted + '"';
}

}  // namespace

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void Output::add(std::string_view entry) {
  if (!*this) return;
  const std::string line = fmt::format("{}\n{}", syntax_.separator, entry);
  const std::scoped_lock lock(entries_mutex_);
  entries_ += line;
}

void Output::flush(std::size_t least_bytes) {
  std::unique_lock entries_lock(entries_mutex_);
  if (least_bytes > 1 && entries_.size() < least_bytes) return;
  entries_lock.unlock();
  const std::scoped_lock file_lock(file_mutex_);
  entries_lock.lock();
  const std::string entries = std::exchange(entries_, {});
  entries_lock.unlock();
  if (entries.empty() || has_failed_) return;
  try {
    if (!file_) file_.emplace(path_);
    file_->append(syntax_, entries);
  } catch (const std::system_error& error) {
    has_failed_ = true;
    print_message(fmt::format("cannot write {}'{}': {}", file_ ? "any more to " : "", path_.string(), error.what()));
  }
}

Timeline::Timeline(std::filesystem::path path) : Output(std::move(path), trace_syntax), process_(getpid()) {}

void Timeline::name_process() {
  if (std::exchange(is_named_, true)) return;
  add(fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", process_,
                  json_string(program_invocation_short_name)));
}

TrackId Timeline::track(std::uint32_t rank, const std::string& name) {
  name_process();  // In a forked child too.
  // Perfetto takes thread ids to be unique in the system, and track ids stand for them.
  constexpr std::uint32_t spread = 4096;
  const auto first = (static_cast<std::uint32_t>(process_) % (INT32_MAX / spread / 2) + 1024) * spread;
  const auto [at, is_new] = tracks_.try_emplace(name, TrackId{first + static_cast<std::uint32_t>(tracks_.size())});
  if (is_new) {
    const std::string which = fmt::format(R"("ph":"M","pid":{},"tid":{})", process_, at->second.index());
    add(fmt::format(R"({{{},"name":"thread_name","args":{{"name":{}}}}})", which, json_string(name)));
    add(fmt::format(R"({{{},"name":"thread_sort_index","args":{{"sort_index":{}}}}})", which, rank));
  }
  return at->second;
}

void Timeline::slice(Mark start, Duration time, std::string_view name, std::string_view details) {
  add(fmt::format(R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"name":{},"args":{{{}}}}})", process_,
                  start.track.index(), microseconds(start.time.time_since_epoch()),
                  microseconds(std::max(time, Duration(1))), name, details));
}

void Timeline::arrow(Mark from, Mark to) {
  ++arrows_;
  for (const auto& [phase, mark] : {std::pair{R"("s")", from}, std::pair{R"("f","bp":"e")", to}})
    add(fmt::format(R"({{"ph":{},"pid":{},"tid":{},"ts":{},"cat":"task","name":"after","id":"0x{:x}{:09x}"}})", phase,
                    process_, mark.track.index(), microseconds(mark.time.time_since_epoch()), process_, arrows_));
}

Drawing::Drawing(std::filesystem::path path) : Output(std::move(path), graph_syntax), process_(getpid()) {}

void Drawing::name_process() { add("label=" + dot_string(program_invocation_short_name)); }

void Drawing::task(std::uint64_t number, std::string_view label) {
  add(fmt::format("p{}_{} [label={}]", process_, number, dot_string(label)));
}

void Drawing::edge(std::uint64_t from, std::uint64_t to) {
  add(fmt::format("p{0}_{1} -> p{0}_{2}", process_, from, to));
}

}  // namespace heddle::runtime
