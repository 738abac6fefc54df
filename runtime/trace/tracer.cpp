#include "runtime/trace/tracer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <mutex>
#include <set>
#include <utility>

#include "runtime/trace/outputs.h"
#include "runtime/trace/summary.h"
#include "support/attempt.h"
#include "support/threads.h"

namespace heddle::runtime {

// What is known of one task, or of a transfer for one. Guarded by its tracer's mutex.
struct Traced {
  const Tracer* owner = nullptr;  // A forked child has a tracer of its own.
  std::uint64_t number = 0;       // 0 for a transfer.
  TotalsByName::value_type* kind = nullptr;
  std::string quoted_name;
  std::string why;  // Members of a JSON object, as are the remarks.
  std::string remarks;
  std::vector<TracedPtr> earlier;  // Until its first slice.
  std::vector<std::uint64_t> edges_from;
  std::optional<Mark> first, last;
  std::set<std::uint32_t> nodes;
  Duration busy{};
};

namespace {

constexpr std::size_t flush_bytes = 256 << 10;

// Tracks are ranked by these, and then by node or core.
enum class Rank : std::uint32_t { core, program, accelerator, link, other };

thread_local Span* open_span = nullptr;

double in_microseconds(Duration time) { return std::chrono::duration<double, std::micro>(time).count(); }

}  // namespace

struct Tracer::State {
  explicit State(const Options& options)
      : nodes(options.nodes), timeline(options.trace_file), drawing(options.graph_file), free_at(nodes.size()) {}

  // With no memory, the record is left out.
  template <class Change>
  void locked(Change change) noexcept {
    attempt([&] {
      const std::scoped_lock lock(mutex);
      change();
    });
  }

  void flush(std::size_t least_bytes) noexcept {
    attempt([&] {
      timeline.flush(least_bytes);
      drawing.flush(least_bytes);
    });
  }

  TrackId track(Rank rank, std::uint32_t index, const std::string& name) {
    return timeline.track(static_cast<std::uint32_t>(rank) << 16 | index, name);
  }

  void count(Traced& task, NodeId node, Duration time) {
    if (task.nodes.insert(node.index()).second) ++task.kind->second.tasks_on[node.index()];
    task.busy += time;
    task.kind->second.busy += time;
  }

  // Arrows come from each earlier task's last slice; or from its first, where the two overlap as tiles do.
  void show(Traced& task, Mark start, Duration time, std::string_view more) {
    timeline.slice(start, time, task.quoted_name,
                   fmt::format(R"("task":{}{}{}{})", task.number, more, task.why, task.remarks));
    std::ranges::sort(task.earlier);
    task.earlier.erase(std::unique(task.earlier.begin(), task.earlier.end()), task.earlier.end());
    for (const TracedPtr& earlier : std::exchange(task.earlier, {}))
      if (earlier->first && earlier->first->time < start.time)
        timeline.arrow(earlier->last->time < start.time ? *earlier->last : *earlier->first, start);
    if (!task.first) task.first = start;
    task.last = start;
  }

  void follow(Traced& task, const TracedPtr& earlier) {
    if (earlier.get() == &task || earlier->owner != task.owner) return;
    if (timeline) task.earlier.push_back(earlier);
    if (drawing) task.edges_from.push_back(earlier->number);
  }

  const std::vector<std::string> nodes;
  Timeline timeline;
  Drawing drawing;
  // Guards the rest, and the outputs but for their flushing. A worker that slept on it would distort the trace.
  SpinLock mutex;
  TotalsByName totals;
  std::uint64_t submitted = 0;
  std::vector<std::vector<Clock::time_point>> free_at;  // For each accelerator's tracks.
};

Tracer::Tracer(const Options& options) : state_(std::make_unique<State>(options)) {}

Tracer::~Tracer() = default;

void Tracer::open_files() {
  state_->timeline.name_process();
  state_->drawing.name_process();
  flush();
}

bool Tracer::shows_edges() const { return state_->timeline || state_->drawing; }

TracedPtr Tracer::submit(std::string_view name) noexcept {
  TracedPtr made;
  state_->locked([&] {
    auto kind = state_->totals.find(name);
    if (kind == state_->totals.end()) kind = state_->totals.emplace(name, Totals()).first;
    ++kind->second.tasks;
    Traced task{.owner = this, .number = ++state_->submitted, .kind = &*kind};
    if (state_->timeline) task.quoted_name = json_string(name);
    if (state_->timeline && state_->nodes.size() == 1) task.why = R"(,"why":"the only worker")";
    made = std::make_shared<Traced>(std::move(task));
  });
  return made;
}

void Tracer::edge(const TracedPtr& task, const TracedPtr& earlier) noexcept {
  if (task && earlier && shows_edges()) state_->locked([&] { state_->follow(*task, earlier); });
}

void Tracer::weigh(const TracedPtr& task, std::string_view rule, std::span<const Estimate> options) noexcept {
  if (!task || !state_->timeline) return;
  state_->locked([&] {
    std::string estimates;
    for (const Estimate& option : options)
      estimates += fmt::format(R"({}{}:"wait {:.0f} us, fetch {} bytes in {:.0f} us, run {:.0f} us{}")",
                               estimates.empty() ? "" : ",", json_string(state_->nodes[option.node.index()]),
                               in_microseconds(option.wait), option.bytes_to_fetch, in_microseconds(option.transfer),
                               in_microseconds(option.run), option.is_guess ? " (a guess)" : "");
    task->why = fmt::format(R"(,"why":{},"estimates":{{{}}})", json_string(rule), estimates);
  });
}

void Tracer::remark(const TracedPtr& task, std::string_view remark) noexcept {
  if (task) state_->locked([&] { task->remarks = R"(,"remark":)" + json_string(remark); });
}

void Tracer::ran_on_cpu(Traced& task, std::optional<std::uint32_t> core, Clock::time_point began,
                        bool is_tile) noexcept {
  const Duration time = Clock::now() - began;
  state_->locked([&] {
    if (state_->timeline) {
      static thread_local const pid_t thread = gettid();
      const TrackId track = core ? state_->track(Rank::core, *core, fmt::format("cpu core {}", *core))
                                 : state_->track(Rank::program, 0, fmt::format("cpu, program thread {}", thread));
      state_->show(task, {track, began}, time, is_tile ? R"(,"tile":true)" : "");
    }
    state_->count(task, host_node, time);
  });
  flush_if_full();
}

// The device's clock gives the time. The start is the earliest possible: when it was issued and the device was free.
void Tracer::ran(const TracedPtr& task, NodeId node, std::uint32_t width, Clock::time_point issued,
                 Duration time) noexcept {
  if (!task) return;
  state_->locked([&] {
    if (state_->timeline) {
      std::vector<Clock::time_point>& free_at = state_->free_at[node.index()];
      free_at.resize(width);
      auto slot = std::ranges::find_if(free_at, [&](Clock::time_point free) { return free <= issued; });
      if (slot == free_at.end()) slot = std::ranges::min_element(free_at);
      const Clock::time_point began = std::max(issued, *slot);
      *slot = began + time + Duration(1);
      std::string name = state_->nodes[node.index()];
      if (width > 1) name += fmt::format(" slot {}", slot - free_at.begin());
      state_->show(*task, {state_->track(Rank::accelerator, node.index(), name), began}, time, "");
    }
    state_->count(*task, node, time);
  });
}

void Tracer::transferred(NodeId from, NodeId to, std::uint64_t bytes, Duration time, const TracedPtr& cause) noexcept {
  const Clock::time_point began = Clock::now() - time;
  state_->locked([&] {
    if (cause) cause->kind->second.bytes_fetched += bytes;
    if (!state_->timeline) return;
    const std::string link = fmt::format("{} -> {}", state_->nodes[from.index()], state_->nodes[to.index()]);
    const Mark start{state_->track(Rank::link, (to == host_node ? from : to).index(), link), began};
    state_->timeline.slice(
        start, time, cause ? json_string("for " + cause->kind->first) : R"("write back")",
        fmt::format(R"("bytes":{}{})", bytes, cause ? fmt::format(R"(,"task":{})", cause->number) : ""));
    if (cause) cause->earlier.push_back(std::make_shared<Traced>(Traced{.first = start, .last = start}));
  });
}

void Tracer::end(const TracedPtr& task, bool has_failed) noexcept {
  if (!task) return;
  state_->locked([&] {
    if (state_->timeline && (!task->first || has_failed))
      state_->show(*task, {state_->track(Rank::other, 0, "markers and failures"), Clock::now()}, {},
                   has_failed ? R"(,"failed":true)" : "");
    if (state_->drawing) {
      std::string label = task->kind->first + (has_failed ? "\nfailed" : "");
      for (const std::uint32_t node : task->nodes)
        label += (node == *task->nodes.begin() ? "\n" : " + ") + state_->nodes[node];
      if (!task->nodes.empty()) label += fmt::format(", {:.0f} us", in_microseconds(task->busy));
      state_->drawing.task(task->number, label);
      for (const std::uint64_t from : std::set(task->edges_from.begin(), task->edges_from.end()))
        state_->drawing.edge(from, task->number);
    }
    *task = {.owner = this, .number = task->number, .kind = task->kind, .first = task->first, .last = task->last};
  });
}

void Tracer::flush() noexcept { state_->flush(1); }

void Tracer::flush_if_full() noexcept { state_->flush(flush_bytes); }

std::vector<std::string> Tracer::summary() {
  const std::scoped_lock lock(state_->mutex);
  return summary_table(state_->totals, state_->nodes);
}

void Span::open(const TracedPtr& task, std::optional<std::uint32_t> core) {
  task_ = task.get();
  outer_ = std::exchange(open_span, this);
  core_ = is_tile_ && outer_ ? outer_->core_ : core;
  if (outer_ && is_tile_) outer_->has_tiles_ = true;
  began_ = Clock::now();
}

void Span::close() {
  open_span = outer_;
  if (!has_tiles_) tracer->ran_on_cpu(*task_, core_, began_, is_tile_);
}

}  // namespace heddle::runtime
