#include "runtime/dispatcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <tuple>

#include "runtime/attempt.h"
#include "runtime/runtime.h"
#include "support/log.h"

namespace heddle::runtime {
namespace {

constexpr const char* retired_reason = "the process is exiting";

bool needs_host(const Work& work) {
  return work.affinity == Work::Affinity::host || std::ranges::any_of(work.accesses(), [](const Access& access) {
           return !access.handle || access.handle->stays_on_host();
         });
}

}  // namespace

Dispatcher::Dispatcher(Runtime& runtime, std::vector<std::unique_ptr<Accelerator>> accelerators,
                       std::unique_ptr<Scheduler> scheduler)
    : runtime_(runtime),
      accelerators_(std::move(accelerators)),
      coherence_(accelerators_),
      scheduler_(std::move(scheduler)),
      backlogs_(node_count()),
      lanes_(node_count()) {}

bool Dispatcher::dispatch(Task& task, NodeSet refused) {
  std::unique_lock lock(mutex_);
  const auto [node, expected] = choose(task, refused);
  if (node != host_node && !lanes_[node.index()]) {
    has_threads_ = true;
    try {
      lanes_[node.index()] = std::make_unique<Lane>();
    } catch (const std::system_error&) {
      lock.unlock();
      return dispatch(task, refused.set(node.index()));
    }
  }
  task.node_ = node;
  task.booked_ = expected;
  backlogs_[node.index()] += expected;
  lock.unlock();

  if (node == host_node) return gather(task, refused);
  lanes_[node.index()]->issuer.post([this, &task, refused] { stage(task, refused); });
  return false;
}

void Dispatcher::note_end(Task& task) {
  const std::scoped_lock lock(mutex_);
  backlogs_[task.node_.index()] -= std::exchange(task.booked_, {});
}

void Dispatcher::retire_accelerators(Duration patience) {
  std::unique_lock lock(mutex_);
  is_retired_ = true;  // So no more lanes are made.
  lock.unlock();
  for (std::uint32_t index = 1; index < node_count(); ++index) {
    if (!lanes_[index]) continue;
    lanes_[index]->issuer.post([this, &lane = *lanes_[index], node = NodeId{index}] {
      lane.completer.drain();
      try {
        lane.evacuated_bytes += coherence_.evacuate(node);
      } catch (const std::exception& error) {
        warn(fmt::format("data held only by {} is lost: {}", accelerator(node).name(), error.what()));
      }
    });
  }
  const Clock::time_point deadline = Clock::now() + patience;
  for (const auto& lane : lanes_)
    if (lane) lane->issuer.catch_up(deadline - Clock::now());
}

std::uint64_t Dispatcher::evacuated_bytes(NodeId node) {
  const std::scoped_lock lock(mutex_);
  return lanes_[node.index()] ? lanes_[node.index()]->evacuated_bytes.load() : 0;
}

Choice Dispatcher::choose(const Task& task, NodeSet refused) {
  const Work& work = task.work();
  if (is_retired_ || needs_host(work)) return {host_node};
  NodeSet usable = task.workers().nodes & ~refused & ~work.ruled_out();
  for (std::uint32_t index = 1; index < node_count(); ++index)
    if (!accelerator(NodeId{index}).is_usable()) usable.reset(index);
  if (work.affinity == Work::Affinity::data) return {nearest_to_data(task, usable)};
  if (usable.none()) usable.set(host_node.index());

  SmallVector<Option, 8> options;
  for (std::uint32_t index = 0; index < node_count(); ++index) {
    if (!usable[index]) continue;
    const NodeId node{index};
    const Coherence::Locality locality = coherence_.locality(work, node);
    std::optional<Duration> run = work.expected_on(node);
    if (run && node == host_node) *run /= task.cores().count;
    options.push_back({node, backlogs_[index], run, locality.bytes_to_move, locality.reuse});
  }
  return scheduler_->place({options.data(), options.size()});
}

// The node with the least to move; of those, one that the sequence computes on; of those, the one that holds most.
NodeId Dispatcher::nearest_to_data(const Task& task, NodeSet usable) {
  const auto distance = [&](NodeId node) {
    const Coherence::Locality locality = coherence_.locality(task.work(), node);
    return std::tuple(locality.bytes_to_move, !usable[node.index()], ~locality.bytes_held, node);
  };
  auto nearest = distance(host_node);
  for (std::uint32_t index = 1; index < node_count(); ++index)
    if (usable[index]) nearest = std::min(nearest, distance(NodeId{index}));
  return std::get<NodeId>(nearest);
}

void Dispatcher::stage(Task& task, NodeSet refused) {
  const NodeId node = task.node_;
  try {
    if (is_retired_) throw Declined(retired_reason);
    task.work().load(stream(node));
    if (!coherence_.pin(task.work(), node)) {
      lanes_[node.index()]->completer.drain();  // What those tasks have pinned can then be evicted.
      if (!coherence_.pin(task.work(), node)) throw Declined("its data does not fit");
    }
  } catch (const std::exception& error) {
    return place_elsewhere(task, refused, error.what());
  }
  if (gather(task, refused)) issue(task, refused);
}

// Returns true if no other accelerator holds bytes that the task needs. Otherwise it goes on once they have arrived.
bool Dispatcher::gather(Task& task, NodeSet refused) {
  const NodeId node = task.node_;
  const std::optional<NodeId> source = coherence_.next_source(task.work(), node);
  if (!source) {
    if (node == host_node) coherence_.record_use(task.work(), node);
    return true;
  }
  lanes_[source->index()]->downloader.post([this, &task, refused, node, source = *source] {
    try {
      coherence_.download(task.work(), node, source);
    } catch (const std::exception& error) {
      const std::string message =
          fmt::format("data held only by {} is lost: {}", accelerator(source).name(), error.what());
      return end(task, std::make_exception_ptr(std::runtime_error(message)));
    }
    if (!gather(task, refused)) return;
    if (node == host_node)
      runtime_.run_on_cpu(task);
    else
      lanes_[node.index()]->issuer.post([this, &task, refused] { issue(task, refused); });
  });
  return false;
}

void Dispatcher::issue(Task& task, NodeSet refused) {
  const NodeId node = task.node_;
  // Its uploads may still be queued, so its memory stays pinned until they have run.
  const auto give_up = [&](const std::string& reason) {
    after_queued(node, [this, &task, refused, reason](const std::exception_ptr& /*error*/) {
      coherence_.unpin(task.work(), task.node_);
      place_elsewhere(task, refused, reason.c_str());
    });
  };
  try {
    if (is_retired_) throw Declined(retired_reason);
    coherence_.upload(task.work(), node);
  } catch (const std::exception& error) {
    return give_up(error.what());
  }

  runtime_.start(task);
  const Clock::time_point issued = Clock::now();
  std::exception_ptr error;
  try {
    task.work().issue(stream(node));
  } catch (const Declined& declined) {
    return give_up(declined.what());
  } catch (...) {
    error = std::current_exception();
  }
  coherence_.record_use(task.work(), node);
  after_queued(node, [this, &task, issued, error](const std::exception_ptr& fault) {
    complete(task, issued, error ? error : fault);
  });
}

// Calls `next` once the operations queued on the node have run, or with the error that stopped them.
void Dispatcher::after_queued(NodeId node, std::function<void(const std::exception_ptr&)> next) {
  const std::exception_ptr mark_error = attempt([&] { accelerator(node).mark(); });
  lanes_[node.index()]->completer.post([this, node, mark_error, next = std::move(next)] {
    next(mark_error ? mark_error : attempt([&] { accelerator(node).await_mark(); }));
  });
}

void Dispatcher::complete(Task& task, Clock::time_point issued, const std::exception_ptr& error) {
  const Clock::time_point now = Clock::now();
  const Clock::time_point began = std::max(issued, std::exchange(lanes_[task.node_.index()]->last_completion, now));
  end(task, error ? error : attempt([&] { task.work().finish_on_accelerator(stream(task.node_), now - began); }));
}

void Dispatcher::place_elsewhere(Task& task, NodeSet refused, const char* reason) {
  warn(fmt::format("{} cannot take a task, which will run elsewhere: {}", accelerator(task.node_).name(), reason));
  note_end(task);
  if (dispatch(task, refused.set(task.node_.index()))) runtime_.run_on_cpu(task);
}

void Dispatcher::end(Task& task, const std::exception_ptr& error) {
  if (task.node_ != host_node) coherence_.unpin(task.work(), task.node_);
  runtime_.post(runtime_.end(task, error));
}

}  // namespace heddle::runtime
