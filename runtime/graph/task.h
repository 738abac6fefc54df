// One piece of submitted work as the graph knows it, or a user event.
#pragma once

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <functional>
#include <vector>

#include "runtime/graph/exclusion.h"
#include "runtime/graph/failure.h"
#include "runtime/graph/family.h"
#include "runtime/work/job.h"

namespace heddle::runtime {

class Queue;

// What the program sees. States only rise. In an ordered queue a task is reported as running or later only once all
// before it are done, whenever it really ran.
enum class State : std::uint32_t {
  queued,     // Blocked by a wait, its own or an earlier task's.
  submitted,  // Needs nothing more from the program. A user event starts here.
  running,
  complete,
  failed,
};

constexpr bool is_done(State state) { return state >= State::complete; }

// Recorded only in a timed queue. They never decrease in this order.
struct Times {
  Clock::time_point queued, submitted, started, ended;
};

// Which of a task's accesses are looked up to infer its order. The last bit stands for all from there on.
class AccessMask {
 public:
  static constexpr AccessMask all() { return AccessMask(~std::uint64_t{0}); }
  static constexpr AccessMask none() { return AccessMask(0); }

  void add(std::size_t index) { bits_ |= bit(index); }
  bool has(std::size_t index) const { return (bits_ & bit(index)) != 0; }
  bool operator==(const AccessMask&) const = default;

 private:
  constexpr explicit AccessMask(std::uint64_t bits) : bits_(bits) {}
  static std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << std::min<std::size_t>(index, 63); }

  std::uint64_t bits_;
};

// Only the graph changes it, under its lock. The first accessors need no lock.
class Task final : public RefCounted, public Recycled, private Job {
 public:
  // Is given the state that was asked for, or `failed`.
  using Callback = std::function<void(State)>;

  // What the graph knows, which may be well ahead of the State.
  enum class Stage : std::uint8_t { blocked, registered, started, executed, retired };

  // To a later task that needs this one to have executed.
  struct Edge {
    Task* later;
    bool is_named;  // Its submitter asked for it, so it passes a failure on. Otherwise it only keeps the order.
  };

  // To a later task that is blocked until this one has retired.
  struct Wait {
    Ref<Task> later;
    bool is_firm;  // That stays blocked even if it has failed.
  };

  static Ref<Task> make(WorkPtr work) { return Ref<Task>::adopt(new Task(std::move(work), State::queued)); }
  // A task that the program itself completes.
  static Ref<Task> make_user_event() { return Ref<Task>::adopt(new Task({}, State::submitted)); }
  static Task& of(Job& job) { return static_cast<Task&>(job.parent ? *job.parent : job); }

  Job& job() { return *this; }
  const Job& job() const { return *this; }
  State state() const { return state_.load(std::memory_order_acquire); }
  const std::atomic<State>& state_word() const { return state_; }  // To sleep on.
  Queue* queue() const { return queue_; }  // Null for a user event. May dangle once the task is done.
  bool is_ordered() const { return kind_.is_ordered; }
  bool may_block() const { return kind_.may_block; }
  bool may_be_grouped() const { return kind_.may_be_grouped; }
  bool is_recursive() const { return kind_.is_recursive; }
  bool is_child_of(const Task& task) const { return kind_.parent == &task; }

  // Once it is done. It has a failure only if it failed.
  const Failure& failure() const { return *failure_; }
  bool has_inherited_failure() const { return has_inherited_failure_; }
  const Times& times() const { return times_; }
  NodeId ran_on() const { return node; }

  boost::intrusive::list_member_hook<> in_queue;

  // These need the lock.
  Stage stage() const { return stage_; }
  bool has_executed() const { return stage_ >= Stage::executed; }  // It will touch its data no more.
  bool has_failure() const { return failure_ != nullptr; }
  bool has_waits() const { return unmet_.waits != 0; }
  std::uint32_t unmet_edges() const { return unmet_.edges; }
  std::span<const Edge> edges() const { return {edges_.data(), edges_.size()}; }  // They dangle once it has executed.
  std::span<const Wait> waits() const { return waits_; }

 private:
  friend class Graph;

  // Fixed on submission.
  struct Kind {
    bool is_ordered = false;
    bool is_fence = false;
    bool may_block = false;
    bool computes = false;
    bool may_be_grouped = false;
    bool follows_all = false;  // Of the earlier tasks of an unordered queue.
    bool follows_signalling = false;
    bool runs_after_failure = false;
    bool is_recursive = false;
    bool follows_only_data = false;
    AccessMask inferred = AccessMask::all();
    std::uint64_t reports_seen = 0;
    const Task* parent = nullptr;  // May dangle once this has executed.
    Load::Share load;
  };

  struct Unmet {
    std::uint32_t waits = 0;
    std::uint32_t firm_waits = 0;  // Of those.
    std::uint32_t edges = 0;
  };

  // A task may be taken before it is ready: into a group, or onto the stream that has all that it still needs.
  struct Ahead {
    enum class Status : std::uint8_t { possible, taken, ruled_out };

    Status status = Status::possible;
    bool is_on_stream = false;
    NodeId behind;
    StreamId stream;
    std::uint32_t edges_on_stream = 0;  // Those of the unmet that come from that stream of `behind`.
  };

  struct Watcher {
    State state;
    Callback callback;
  };

  Task(WorkPtr its_work, State state) : state_(state) { work = std::move(its_work); }
  ~Task() override = default;

  std::atomic<State> state_;
  Stage stage_ = Stage::blocked;
  bool has_sleepers_ = false;
  bool has_inherited_failure_ = false;
  bool is_in_load_ = false;
  Queue* queue_ = nullptr;
  Kind kind_;
  Unmet unmet_;
  Ahead ahead_;
  SmallVector<Edge, 2> edges_;
  std::vector<Wait, Recycler<Wait>> waits_;
  std::vector<Watcher> watchers_;
  Exclusions exclusions_;
  std::unique_ptr<Family> family_;  // From its expansion until it has executed.
  FailurePtr failure_;
  Times times_;
};

}  // namespace heddle::runtime
