// The short way onto an accelerator's stream. A brief job whose code and data are there already is issued by whichever
// thread has it, and joins the open burst: jobs that share one event. A burst is closed when it is full, when someone
// waits, or when no job has joined it for a moment.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/execute/executor.h"
#include "runtime/schedule/actions.h"

namespace heddle::runtime {

// One stream's. It also keeps that stream's other jobs in order with them. Any thread may call it.
class Bursts {
 public:
  class Owner {
   public:
    // As Scheduler::join_burst. The bursts' lock is held.
    virtual bool admit(const Job& job, NodeId node, Duration time, BurstClaim& claim, Pins& its_own) = 0;
    virtual void burst_ended(NodeId node, BurstClaim& claim, Outcomes retirements) = 0;

   protected:
    ~Owner() = default;
  };

  Bursts(NodeId node, StreamId stream, const Accelerator& device, Executor& executor, Owner& owner)
      : node_(node), stream_(stream), device_(device), executor_(executor), owner_(owner) {}

  // Returns a lock if the job has joined. It cannot end until that is released.
  std::unique_lock<std::mutex> add(Job& job, Work::Repeat repeat);
  void close_open();
  void flush();
  // For a thread that is about to wait. If that is for a job of the open burst, it may end the burst itself.
  void hurry(const Job* awaited);
  // For a thread that has just submitted. It ends a full burst that has run, since the tasks are still in its cache:
  // passing their memory to another core and back costs more than all else in a launch.
  void end_full();

  // A job that is issued on its own comes between these two. Its completion is posted to follow the earlier bursts'.
  void reserve_stream();
  void release_stream(Executor::Step wait, Executor::Sequel complete);

  void stop();  // Nothing more is posted.

 private:
  struct Burst {
    BurstClaim claim;
    Outcomes retirements;
    std::unique_ptr<Event> event;
    std::exception_ptr error;
    std::size_t flushed = 0;  // Of its jobs.
    bool is_replay = false;   // These two are of the last.
    bool may_be_cut = true;
  };

  // What the watching thread saw.
  struct Watch {
    Clock::time_point time;
    std::uint64_t added;
    std::uint64_t closed;
    int looks = 0;       // At the same burst.
    int idle_looks = 0;  // Since a job last joined one.
  };

  using Lock = std::unique_lock<std::mutex>;

  // These need the lock.
  std::shared_ptr<Burst> close();
  void close_and_post();
  void post(std::shared_ptr<Burst> burst);       // It may be null.
  void complete_here(Burst& burst, Lock& lock);  // Releases the lock. No completion is due.
  void watch_later(const Watch& last);

  BurstStream& stream() const { return *device_.bursts[stream_.index()]; }
  void complete(Burst& burst);
  void complete_in_turn(const std::function<void()>& completion);
  void watch(Watch last);

  const NodeId node_;
  const StreamId stream_;
  const Accelerator& device_;
  Executor& executor_;
  Owner& owner_;

  std::atomic<bool> is_open_ = false;
  std::atomic<bool> is_full_one_due_ = false;
  std::atomic<std::uint32_t> completions_due_ = 0;
  std::mutex completing_;  // Is held through each completion, so that none passes one that a waiter has taken.

  std::mutex mutex_;  // Guards the rest, and the burst stream.
  std::shared_ptr<Burst> open_;
  std::shared_ptr<Burst> full_;  // The one before, which is kept for end_full until the next is closed.
  std::uint64_t added_ = 0;
  std::uint64_t closed_ = 0;
  bool is_reserved_ = false;
  bool is_watched_ = false;
  bool is_stopped_ = false;
};

}  // namespace heddle::runtime
