// On a machine with accelerators: takes each ready task through placement, its data's arrival and its node.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/data/coherence.h"
#include "runtime/lanes.h"
#include "runtime/offload.h"
#include "runtime/placement/planner.h"
#include "runtime/task.h"
#include "runtime/verdict.h"

namespace heddle::runtime {

// A state machine under one lock. Whatever blocks is a step on a lane, and the runtime is called only without the lock.
class Dispatcher {
 public:
  Dispatcher(Runtime& runtime, Offload offload);
  ~Dispatcher();

  // For the runtime, which carries out the verdicts that these add.
  void place(Task& ready, Verdicts& verdicts);
  void place_follower(Task& follower, Verdicts& verdicts);
  // For a task that waits only for one that is starting on the host, and for others that have been kept there. If it
  // would be placed there too, and needs no transfer, it may use its data from now on, and will run nowhere else.
  bool keep_on_host(Task& later);
  // Destroys a piece. The verdicts then end its whole, if it was the last.
  void note_end(Task& task, const std::exception_ptr& error, Verdicts& verdicts);

  void retire_accelerators(Duration patience);
  std::vector<WorkerStatistics> statistics();
  bool has_threads() const { return has_threads_; }
  void abandon() { coherence_.abandon(); }

 private:
  using Lock = Coherence::Lock;

  // A task, or a piece of one, on its way through a node.
  struct Job {
    enum class Stage { nowhere, waiting, gathering, gathered, started };

    Task& task;
    Ref<Task> piece;  // Owns the task, if it is one.
    NodeSet refused;
    bool is_follower = false;
    std::uint64_t arrival = 0;
    NodeSet movable_to;  // For a thief.
    Stage stage = Stage::nowhere;
    bool is_expected = false;    // By the coherence.
    bool awaits_others = false;  // It is gathering, and a transfer to another node may be what it needs.
    bool may_block = false;      // And has started on the host.
    Booking booking;
    Pins pins;
    std::optional<Duration> device_time;
    Clock::time_point issued;  // If it is traced.
  };

  // A task whose pieces run in its place.
  struct Whole {
    std::size_t pieces_left = 0;
    Range rest;
    std::uint64_t most_slabs = 0;  // In one piece, whose node stands for the task's.
    std::exception_ptr error;
  };

  struct ByUrgency {
    bool operator()(const Job* left, const Job* right) const {
      return std::pair(right->booking.priority, left->arrival) < std::pair(left->booking.priority, right->arrival);
    }
  };
  using Jobs = std::set<Job*, ByUrgency>;

  struct Station {
    Jobs waiting;
    Jobs gathering;  // They have room, and their data is on its way.
    Jobs gathered;
    std::size_t started = 0;
    std::size_t may_block = 0;  // Of those.
    bool is_open = false;       // It has its lanes.
    bool is_called = false;     // `serve` has been posted, and has not begun.
    bool is_evacuated = false;
    WorkerStatistics statistics;

    std::size_t in_hand() const { return gathering.size() + gathered.size() + started; }
  };

  // Placement, in dispatcher.cpp.
  NodeSet usable_nodes(const Task& task, NodeSet refused);
  Planner::Request request_for(const Task& task, NodeSet refused);
  void place(Task& task, Range slabs, NodeSet refused, Verdicts& verdicts);
  void enqueue(Job& job, NodeId node, const Booking& booking, Verdicts& verdicts);
  void withdraw(Job& job);
  void give_up(Job& job, const std::string& reason, Verdicts& verdicts);
  void fail(Job& job, const std::string& message, Verdicts& verdicts);
  bool steal(NodeId thief, Verdicts& verdicts);
  void end_piece(Task& whole, const std::exception_ptr& error, Verdicts& verdicts);

  // Each node's work, in dispatcher_nodes.cpp.
  bool open(NodeId node);
  void call(NodeId node);
  void settle(Lock& lock, Verdicts& verdicts);
  void send_transfers(const std::shared_ptr<Traced>& cause = nullptr);
  void end_transfer(const Transfer& transfer, bool has_arrived, const std::exception_ptr& error, Duration time);
  void move(Job& job, Job::Stage stage);
  void gather(Job& job, Verdicts& verdicts);
  bool is_held_back(const Job& job);
  void relieve_host();
  void serve_host(Verdicts& verdicts);
  void start_on_host(Job& job, Verdicts& verdicts);
  void serve(NodeId node);
  bool serve_next(NodeId node, Lock& lock, Verdicts& verdicts);
  bool has_room_in_queue(NodeId node);
  bool stage_next(NodeId node, Lock& lock, Verdicts& verdicts);
  Coherence::Room stage(Job& job, Lock& lock, Verdicts& verdicts);
  void issue(Job& job, Lock& lock);
  void complete(Job& job, Duration time, std::exception_ptr error, const std::optional<std::string>& refusal);
  void close_down(NodeId node, Verdicts& verdicts);

  std::uint32_t node_count() const { return static_cast<std::uint32_t>(stations_.size()); }
  Accelerator& accelerator(NodeId node) const { return *accelerators_[node.index() - 1]; }
  Station& station(NodeId node) { return stations_[node.index()]; }
  // Other hosts outlast the exit handlers, as a driver does not.
  bool is_retired(NodeId node) const { return is_retired_ && node != host_node && !coherence_.remote(node); }
  bool is_usable(NodeId node) const { return !is_retired(node) && coherence_.is_usable(node); }
  bool steals() const { return planner_.policy() == Policy::work_stealing; }

  Runtime& runtime_;
  const std::vector<std::unique_ptr<Accelerator>> accelerators_;
  std::atomic<bool> has_threads_ = false;
  std::atomic<bool> drops_transfers_ = false;
  Coherence coherence_;  // Its mutex guards the rest, but for the lanes.
  LinkSpeeds links_;
  Planner planner_;
  std::vector<Station> stations_;  // By node.
  std::unordered_map<const Task*, Job> jobs_;
  std::unordered_map<const Task*, Whole> wholes_;
  std::uint64_t arrivals_ = 0;
  std::size_t transfers_in_flight_ = 0;
  std::condition_variable progress_;  // Of the evacuation.
  bool is_retired_ = false;
  bool is_closing_ = false;  // Nothing more may be posted.
  std::unique_ptr<Lanes> lanes_;
};

}  // namespace heddle::runtime
