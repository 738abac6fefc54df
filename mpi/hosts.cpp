// libheddle-cluster.so: a process's session with the workers, and their devices as accelerators.
#include "mpi/hosts.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "mpi/calls.h"
#include "mpi/channel.h"
#include "support/threads.h"

namespace heddle::mpi {
namespace {

using namespace std::chrono_literals;
using runtime::PortableProgram;

// `heddle run` kills the program when the relay has gone. Until then it is shown no errors, which it might ignore.
constexpr Duration time_to_be_killed = 5s;

// A worker keeps a program for as long as this lives.
struct SentProgram;

class Session {
 public:
  explicit Session(std::string_view run);

  const std::vector<RemoteNode>& nodes() const { return nodes_; }

  void send(Message message) {
    if (is_forked_child) return;
    const std::scoped_lock lock(sending_);
    channel_.send(std::move(message));
  }
  std::shared_ptr<SentProgram> send_once(HostId host, const std::shared_ptr<const PortableProgram>& program);
  bool is_usable(std::size_t node) const { return !is_forked_child && !is_broken_[node]; }
  void leave_to_parent() {
    is_forked_child = true;
    channel_.close();
  }

  Calls calls{[this](Message message) { send(std::move(message)); }};
  bool is_forked_child = false;

 private:
  void take_answers();
  Duration time_probe(HostId host, std::size_t bytes);
  Link measure_link(HostId host);

  Channel channel_;
  std::mutex sending_;  // Guards the channel's sending.
  std::vector<RemoteNode> nodes_;
  std::vector<Header> addresses_;  // By node, as is the next.
  std::deque<std::atomic<bool>> is_broken_;
  std::mutex programs_mutex_;  // Guards these two.
  std::map<std::pair<HostId, const PortableProgram*>, std::weak_ptr<SentProgram>> programs_;
  std::uint64_t programs_sent_ = 0;
  std::optional<Thread> reader_;
};

struct SentProgram {
  Session& session;
  HostId host;
  ProgramId id;
  std::shared_ptr<const PortableProgram> program;  // Keeps its address from being used again.

  ~SentProgram() { session.send(Message({Kind::forget_program, host}).put(id)); }
};

// One device of another host.
struct Endpoint {
  Message message(Kind kind) const { return Message({kind, address.host, address.device}); }

  Session& session;
  std::size_t index;
  Header address;
};

class RemoteMemory final : public runtime::DeviceMemory {
 public:
  RemoteMemory(const Endpoint& far_end, std::uint64_t capacity) : end_(far_end), capacity_(capacity) {}

  std::uint64_t capacity() const override { return capacity_; }
  bool is_usable() const override { return end_.session.is_usable(end_.index); }
  bool can_fetch_from(const DeviceMemory& other) const override { return dynamic_cast<const RemoteMemory*>(&other); }

  std::optional<DeviceAddress> allocate(std::size_t bytes) override;
  void free(DeviceAddress address) override;

  void upload(const std::byte* from, DeviceAddress to, Ranges ranges) override {
    end_.session.calls.write(end_.address, to, ranges, [&](Range range, std::byte* packed) {
      std::memcpy(packed, from + range.begin, range.size());
    });
  }
  void download(DeviceAddress from, std::byte* to, Ranges ranges) override {
    end_.session.calls.read(end_.address, from, ranges, [&](Range range, std::byte* packed) {
      std::memcpy(to + range.begin, packed, range.size());
    });
  }
  void fetch(DeviceMemory& other, DeviceAddress from, DeviceAddress to, Ranges ranges) override {
    const Header& source = static_cast<RemoteMemory&>(other).end_.address;
    end_.session.calls.make(
        end_.message(Kind::fetch).put(Source{source.host, source.device, from}, to).put_list(ranges));
  }

 private:
  void trim_spares(std::size_t count, std::uint64_t bytes);

  const Endpoint end_;
  const std::uint64_t capacity_;
  std::mutex mutex_;  // Guards the rest.
  std::map<DeviceAddress, std::size_t> block_bytes_;
  std::deque<DeviceAddress> spares_;  // Freed, but kept so that a program's temporaries cost no round trip.
  std::uint64_t spare_bytes_ = 0;
};

class RemoteKernel final : public runtime::DeviceKernel {
 public:
  RemoteKernel(const Endpoint& far_end, std::shared_ptr<SentProgram> program, KernelName name)
      : name(name), end_(far_end), program_(std::move(program)) {}

  // Only a GPU has limits, and they are on the size of a work-group and of its local memory.
  void check(std::span<const std::byte> block) const override {
    constexpr std::size_t max_remembered = 256;
    compiler::LaunchHeader launch;
    std::memcpy(&launch, block.data(), sizeof launch);
    const std::pair demand(launch.local_size, launch.local_bytes);
    if (end_.address.device == DeviceId{} || allowed_.contains(demand)) return;
    end_.session.calls.make(end_.message(Kind::check).put(name).put_list(block));
    if (allowed_.size() == max_remembered) allowed_.clear();
    allowed_.insert(demand);
  }

  const KernelName name;

 private:
  const Endpoint end_;
  const std::shared_ptr<SentProgram> program_;
  mutable std::set<std::pair<compiler::Extent, std::uint64_t>> allowed_;
};

class RemoteLoader final : public runtime::CodeLoader {
 public:
  explicit RemoteLoader(const Endpoint& far_end) : end_(far_end) {}

  std::unique_ptr<runtime::DeviceKernel> load(const runtime::KernelSource& source) override {
    if (!source.portable) throw runtime::Declined("the program was not made to travel");
    std::shared_ptr<SentProgram> sent = end_.session.send_once(end_.address.host, source.portable);
    const KernelName name{sent->id, source.kernel, source.variant};
    end_.session.calls.make(end_.message(Kind::load).put(name));
    return std::make_unique<RemoteKernel>(end_, std::move(sent), name);
  }

 private:
  const Endpoint end_;
};

// A task's operations go in one message, when its event is recorded.
class RemoteStream final : public runtime::Stream {
 public:
  explicit RemoteStream(const Endpoint& far_end) : end_(far_end), task_(end_.message(Kind::run)) {}

  void begin(std::span<const runtime::DeviceAccess> accesses) override {
    task_ = end_.message(Kind::run).put_list(accesses);
  }
  void launch(runtime::DeviceKernel& kernel, std::span<std::byte> block) override {
    add({Operation::Verb::launch, static_cast<RemoteKernel&>(kernel).name}, block);
  }
  void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    add({.verb = Operation::Verb::copy, .from = from, .to = to, .bytes = bytes}, {});
  }
  void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) override {
    add({.verb = Operation::Verb::fill, .to = to, .bytes = bytes}, pattern);
  }
  std::unique_ptr<runtime::Event> record() override {
    return std::make_unique<Answer>(end_.session.calls.begin(std::exchange(task_, end_.message(Kind::run))));
  }

 private:
  struct Answer final : runtime::Event {
    explicit Answer(std::future<Message> pending) : pending(std::move(pending)) {}

    std::optional<Duration> wait() override {
      Message answer = pending.get();
      return answer.has_more() ? std::optional(answer.take<Duration>()) : std::nullopt;
    }

    std::future<Message> pending;
  };

  void add(const Operation& operation, std::span<const std::byte> data) { task_.put(operation).put_list(data); }

  const Endpoint end_;
  Message task_;
};

std::optional<DeviceAddress> RemoteMemory::allocate(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  const auto spare = std::ranges::find(spares_, bytes, [&](DeviceAddress block) { return block_bytes_.at(block); });
  if (spare != spares_.end()) {
    const DeviceAddress block = *spare;
    spares_.erase(spare);
    spare_bytes_ -= bytes;
    return block;
  }
  for (;; trim_spares(0, 0)) {
    const bool had_spares = !spares_.empty();
    lock.unlock();
    Message answer = end_.session.calls.make(end_.message(Kind::allocate).put(bytes));
    lock.lock();
    if (answer.has_more()) return block_bytes_.emplace(answer.take<DeviceAddress>(), bytes).first->first;
    if (!had_spares) return std::nullopt;
  }
}

void RemoteMemory::free(DeviceAddress address) {
  constexpr std::size_t max_spares = 16;
  constexpr std::uint64_t spare_fraction = 32;
  if (end_.session.is_forked_child) return;
  const std::scoped_lock lock(mutex_);
  spares_.push_back(address);
  spare_bytes_ += block_bytes_.at(address);
  trim_spares(max_spares, capacity() / spare_fraction);
}

void RemoteMemory::trim_spares(std::size_t count, std::uint64_t bytes) {
  for (; spares_.size() > count || spare_bytes_ > bytes; spares_.pop_front()) {
    spare_bytes_ -= block_bytes_.extract(spares_.front()).mapped();
    end_.session.send(end_.message(Kind::free).put(spares_.front()));
  }
}

Session::Session(std::string_view run) : channel_(connect_to(run)) {
  std::optional<Message> welcome = channel_.receive();
  if (!welcome) throw std::runtime_error("the `heddle run` that started them is over, or is another user's");
  if (const std::string theirs = welcome->take_text(); theirs != version)
    throw std::runtime_error(fmt::format("they have {}, and the program has loaded {}", theirs, version));
  while (welcome->has_more()) {
    const auto offer = welcome->take<Offer>();
    const runtime::NodeDescription description{.name = welcome->take_text(),
                                               .model = welcome->take_text(),
                                               .is_cpu = offer.device == DeviceId{},
                                               .is_local = false,
                                               .compute_units = offer.compute_units,
                                               .clock_mhz = offer.clock_mhz,
                                               .memory_bytes = offer.memory_bytes};
    const Endpoint end{*this, nodes_.size(),
                       addresses_.emplace_back(Header{.host = offer.host, .device = offer.device})};
    nodes_.push_back({{description, std::make_shared<RemoteMemory>(end, offer.memory_bytes),
                       std::make_shared<RemoteStream>(end), std::make_shared<RemoteLoader>(end)},
                      {offer.host}});
    is_broken_.emplace_back(false);
  }
  reader_.emplace("heddle-cluster", [this] { take_answers(); });
  Link measured;
  for (auto& [accelerator, link] : nodes_) {
    if (accelerator.description.is_cpu) measured = measure_link(link.host);
    link = measured;
    accelerator.description.round_trip = measured.round_trip;
  }
}

void Session::take_answers() {
  while (std::optional<Message> answer = channel_.receive()) {
    const Header& header = answer->header();
    for (std::size_t node = 0; header.kind == Kind::broken && node < nodes_.size(); ++node)
      if (addresses_[node].host == header.host && addresses_[node].device == header.device) is_broken_[node] = true;
    calls.take_answer(std::move(*answer));
  }
  std::this_thread::sleep_for(time_to_be_killed);
  for (std::atomic<bool>& is_broken : is_broken_) is_broken = true;
  calls.fail_all("the other hosts have gone");
}

Duration Session::time_probe(HostId host, std::size_t bytes) {
  const Clock::time_point began = Clock::now();
  const std::vector<std::byte> chunk(std::min<std::size_t>(bytes, chunk_bytes));
  std::vector<std::future<Message>> answers;
  for (std::size_t sent = 0; answers.empty() || sent < bytes; sent += chunk.size())
    answers.push_back(calls.begin(Message({Kind::probe, host}).put_list(chunk)));
  answers.back().wait();
  return Clock::now() - began;
}

// The best of a few, since a link is taken to be as slow as this for the whole run.
Link Session::measure_link(HostId host) {
  constexpr std::size_t probe_bytes = 4 * chunk_bytes;
  const auto best = [&](int tries, std::size_t bytes) {
    Duration least = Duration::max();
    while (tries-- > 0) least = std::min(least, time_probe(host, bytes));
    return least;
  };
  const Duration round_trip = best(8, 0);
  const Duration loaded = best(3, probe_bytes);
  return {.host = host,
          .round_trip = round_trip,
          .bytes_per_nanosecond = probe_bytes / static_cast<double>(std::max(loaded - round_trip, loaded / 4).count())};
}

std::shared_ptr<SentProgram> Session::send_once(HostId host, const std::shared_ptr<const PortableProgram>& program) {
  const std::scoped_lock lock(programs_mutex_);
  if (std::has_single_bit(programs_sent_))
    std::erase_if(programs_, [](const auto& old) { return old.second.expired(); });
  std::weak_ptr<SentProgram>& known = programs_[{host, program.get()}];
  if (std::shared_ptr<SentProgram> sent = known.lock()) return sent;
  const auto sent = std::make_shared<SentProgram>(*this, host, ProgramId{++programs_sent_}, program);
  send(Message({Kind::program, host}).put(sent->id).put_list(program->unit.bitcode));
  known = sent;
  return sent;
}

}  // namespace
}  // namespace heddle::mpi

const std::vector<heddle::mpi::RemoteNode>* heddle_join_hosts(const char* run) {
  static auto* const session = new heddle::mpi::Session(run);
  pthread_atfork(nullptr, nullptr, [] { session->leave_to_parent(); });
  return &session->nodes();
}
