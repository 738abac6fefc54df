#include "tests/simulation/heft.h"

#include <map>
#include <numeric>
#include <optional>

namespace heddle::simulation {
namespace {

using runtime::host_node;
using runtime::Mode;
using runtime::NodeId;

// When a worker or a link is busy.
class Calendar {
 public:
  Duration first_gap(Duration not_before, Duration length) const {
    for (auto busy = starts_by_end_.upper_bound(not_before);
         busy != starts_by_end_.end() && busy->second < not_before + length; ++busy)
      not_before = busy->first;
    return not_before;
  }
  // Returns its end.
  Duration book(Duration not_before, Duration length) {
    const Duration start = first_gap(not_before, length);
    if (length != Duration{}) starts_by_end_.emplace(start + length, start);
    return start + length;
  }
  void cancel(Duration end) { starts_by_end_.erase(end); }

 private:
  std::map<Duration, Duration> starts_by_end_;
};

class Schedule {
 public:
  Schedule(const Machine& machine, const Job& job)
      : machine_(machine),
        job_(job),
        cores_(job.has_one_core_tasks ? 1 : machine.cores),
        inward_(machine.gpus.size() + 1),
        outward_(inward_),
        arrivals_(job.buffer_bytes.size(), {{host_node, {}}}),
        ends_(job.steps.size()) {
    workers_.assign(machine.cores / cores_, {host_node, {}});
    for (std::uint32_t gpu = 1; gpu <= machine.gpus.size(); ++gpu) workers_.emplace_back(NodeId{gpu}, Calendar{});
    find_predecessors();
  }

  Duration makespan() {
    for (const std::size_t step : by_upward_rank()) place(step);
    return std::ranges::max(ends_);
  }

 private:
  struct Edge {
    std::size_t step;
    std::uint64_t bytes;
  };
  using Arrivals = std::map<NodeId, Duration>;  // Of a buffer's latest value.
  using Bookings = std::vector<std::pair<Calendar*, Duration>>;

  void find_predecessors() {
    std::vector<std::optional<std::size_t>> writers(arrivals_.size());
    std::vector<std::vector<std::size_t>> readers(arrivals_.size());
    for (const Step& step : job_.steps) {
      const std::size_t index = predecessors_.size();
      std::vector<Edge>& edges = predecessors_.emplace_back();
      for (const BufferAccess& use : step.uses) {
        const std::uint32_t buffer = use.buffer.index();
        if (writers[buffer])
          edges.push_back({*writers[buffer], use.mode == Mode::overwrite ? 0 : job_.buffer_bytes[buffer]});
        if (use.mode == Mode::read) {
          readers[buffer].push_back(index);
        } else {
          for (const std::size_t reader : std::exchange(readers[buffer], {})) edges.push_back({reader, 0});
          writers[buffer] = index;
        }
      }
    }
  }

  Duration time_on(const Step& step, NodeId node) const {
    return run_time(machine_, step, node, cores_) + (node == host_node ? Duration{} : kernel_overhead);
  }

  std::vector<std::size_t> by_upward_rank() const {
    std::vector<Duration> ranks(job_.steps.size());
    for (std::size_t step = ranks.size(); step-- > 0;) {
      Duration total{1};
      for (const auto& [node, calendar] : workers_) total += time_on(job_.steps[step], node);
      ranks[step] += total / std::ssize(workers_) + Duration(1);
      for (const auto& [earlier, bytes] : predecessors_[step])
        ranks[earlier] = std::max(ranks[earlier], ranks[step] + transfer_time(bytes, machine_.link_rate));
    }
    std::vector<std::size_t> order(ranks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t step) { return std::pair(-ranks[step], step); });
    return order;
  }

  // From the host if it has the value, or else from a peer, or else by way of the host.
  Duration bring(Arrivals& arrivals, std::uint64_t bytes, NodeId node, Bookings& bookings) {
    if (arrivals.contains(node)) return arrivals[node];
    const auto carry = [&](Calendar& link, Duration from, double rate) {
      return bookings.emplace_back(&link, link.book(from, transfer_time(bytes, rate))).second;
    };
    const auto [source, ready] = *std::ranges::min_element(arrivals, {}, &Arrivals::value_type::second);
    if (node == host_node) return arrivals[node] = carry(outward_[source.index()], ready, machine_.link_rate);
    if (!arrivals.contains(host_node) && machine_.peer_rate > 0)
      return arrivals[node] = carry(
                 inward_[node.index()],
                 carry(outward_[source.index()], ready, machine_.peer_rate) - transfer_time(bytes, machine_.peer_rate),
                 machine_.peer_rate);
    const Duration on_host = bring(arrivals, bytes, host_node, bookings);
    return arrivals[node] = carry(inward_[node.index()], on_host, machine_.link_rate);
  }

  // When the step could start on the node. Unless `keeps`, nothing is changed.
  Duration ready_on(std::size_t step, NodeId node, bool keeps) {
    Duration ready{};
    Bookings bookings;
    for (const Edge& edge : predecessors_[step]) ready = std::max(ready, ends_[edge.step]);
    for (const BufferAccess& use : job_.steps[step].uses) {
      if (use.mode == Mode::overwrite) continue;
      Arrivals trial = arrivals_[use.buffer.index()];
      ready = std::max(ready, bring(keeps ? arrivals_[use.buffer.index()] : trial,
                                    job_.buffer_bytes[use.buffer.index()], node, bookings));
    }
    if (!keeps)
      for (const auto& [calendar, end] : bookings) calendar->cancel(end);
    return ready;
  }

  void place(std::size_t index) {
    const Step& step = job_.steps[index];
    const Duration ready_on_host = ready_on(index, host_node, false);
    auto& [node, calendar] = *std::ranges::min_element(workers_, {}, [&](const auto& worker) {
      if (step.kernel.empty() && worker.first != host_node) return Duration::max();
      const Duration ready = worker.first == host_node ? ready_on_host : ready_on(index, worker.first, false);
      return worker.second.first_gap(ready, time_on(step, worker.first)) + time_on(step, worker.first);
    });
    const Duration ready = ready_on(index, node, true);
    ends_[index] = step.kernel.empty() ? ready : calendar.book(ready, time_on(step, node));
    for (const BufferAccess& use : step.uses)
      if (use.mode != Mode::read) arrivals_[use.buffer.index()] = {{node, ends_[index]}};
  }

  const Machine& machine_;
  const Job& job_;
  const std::uint32_t cores_;  // That one task uses.
  std::vector<std::pair<NodeId, Calendar>> workers_;
  std::vector<Calendar> inward_;  // By node.
  std::vector<Calendar> outward_;
  std::vector<Arrivals> arrivals_;               // By buffer.
  std::vector<std::vector<Edge>> predecessors_;  // By step.
  std::vector<Duration> ends_;
};

}  // namespace

Duration heft_makespan(const Machine& machine, const Job& job) { return Schedule(machine, job).makespan(); }

}  // namespace heddle::simulation
