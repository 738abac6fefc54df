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

// `heddle run` kills the program when the relay has gone. Until then it is shown no errors, which it might ignore.
constexpr Duration time_to_be_killed = 5s;

// A worker keeps a program for as long as this lives.
struct SentProgram;

class Session final : public Hosts {
 public:
  explicit Session(std::string_view run);

  const std::vector<NodeDescription>& nodes() const override { return nodes_; }
  std::unique_ptr<RemoteNode> open(std::size_t node) override;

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
  runtime::Remote measure_link(HostId host);

  Channel channel_;
  std::mutex sending_;  // Guards the channel's sending.
  std::vector<NodeDescription> nodes_;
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

class Proxy final : public RemoteNode {
 public:
  Proxy(Session& session, std::size_t index, const Header& address)
      : session_(session), index_(index), node_(session.nodes()[index]), address_(address), task_(new_task({})) {}

  std::string name() const override { return node_.name; }
  std::uint64_t capacity() const override { return node_.memory_bytes; }
  bool is_usable() const override { return session_.is_usable(index_); }
  bool can_fetch_from(const Accelerator& other) const override { return other.remote() != nullptr; }
  const runtime::Remote* remote() const override { return &node_.remote; }

  std::optional<DeviceAddress> allocate(std::size_t bytes) override;
  void free(DeviceAddress address) override;

  std::unique_ptr<runtime::DeviceKernel> compile(const std::shared_ptr<const PortableProgram>& program,
                                                 compiler::KernelId kernel, compiler::PtxVariant variant) override;
  std::unique_ptr<runtime::DeviceKernel> load(const std::string&, const std::string&) override {
    throw runtime::Declined("another host takes only portable code");
  }
  runtime::NativeStream native_stream() override { throw runtime::Declined("another host has no stream here"); }

  // A task's operations go in one message, at its mark.
  void start_timing() override {}
  void declare(std::span<const runtime::DeviceAccess> accesses) override { task_ = new_task(accesses); }
  void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    queue({.verb = Operation::Verb::copy, .from = from, .to = to, .bytes = bytes}, {});
  }
  void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) override {
    queue({.verb = Operation::Verb::fill, .to = to, .bytes = bytes}, pattern);
  }
  void mark() override {
    std::future<Message> answer = session_.calls.begin(std::exchange(task_, new_task({})));
    const std::scoped_lock lock(mutex_);
    marks_.push_back(std::move(answer));
  }
  std::optional<Duration> await_mark() override {
    std::unique_lock lock(mutex_);
    std::future<Message> oldest = std::move(marks_.front());
    marks_.pop_front();
    lock.unlock();
    Message answer = oldest.get();
    return answer.has_more() ? std::optional(answer.take<Duration>()) : std::nullopt;
  }

  void upload(const std::byte* from, DeviceAddress to, Ranges ranges) override {
    session_.calls.write(address_, to, ranges, [&](Range range, std::byte* packed) {
      std::memcpy(packed, from + range.begin, range.size());
    });
  }
  void download(DeviceAddress from, std::byte* to, Ranges ranges) override {
    session_.calls.read(address_, from, ranges,
                        [&](Range range, std::byte* packed) { std::memcpy(to + range.begin, packed, range.size()); });
  }
  void fetch(Accelerator& other, DeviceAddress from, DeviceAddress to, Ranges ranges) override {
    const Header& source = static_cast<Proxy&>(other).address_;
    session_.calls.make(message(Kind::fetch).put(Source{source.host, source.device, from}, to).put_list(ranges));
  }

 private:
  class Kernel;

  Message message(Kind kind) const { return Message({kind, address_.host, address_.device}); }
  Message new_task(std::span<const runtime::DeviceAccess> accesses) const {
    return message(Kind::run).put_list(accesses);
  }
  void queue(const Operation& operation, std::span<const std::byte> data) { task_.put(operation).put_list(data); }
  void trim_spares(std::size_t count, std::uint64_t bytes);

  Session& session_;
  const std::size_t index_;
  const NodeDescription& node_;
  const Header address_;
  Message task_;
  std::mutex mutex_;  // Guards the rest.
  std::deque<std::future<Message>> marks_;
  std::map<DeviceAddress, std::size_t> block_bytes_;
  std::deque<DeviceAddress> spares_;  // Freed, but kept so that a program's temporaries cost no round trip.
  std::uint64_t spare_bytes_ = 0;
};

class Proxy::Kernel final : public runtime::DeviceKernel {
 public:
  Kernel(Proxy& node, std::shared_ptr<SentProgram> program, KernelName name)
      : node_(node), program_(std::move(program)), name_(name) {}

  // Only a GPU has limits, and they are on the size of a work-group and of its local memory.
  void check(std::span<const std::byte> block) const override {
    constexpr std::size_t max_remembered = 256;
    compiler::LaunchHeader launch;
    std::memcpy(&launch, block.data(), sizeof launch);
    const std::pair demand(launch.local_size, launch.local_bytes);
    if (node_.remote()->is_cpu || allowed_.contains(demand)) return;
    node_.session_.calls.make(node_.message(Kind::check).put(name_).put_list(block));
    if (allowed_.size() == max_remembered) allowed_.clear();
    allowed_.insert(demand);
  }
  void launch(std::span<std::byte> block) override { node_.queue({Operation::Verb::launch, name_}, block); }

 private:
  Proxy& node_;
  const std::shared_ptr<SentProgram> program_;
  const KernelName name_;
  mutable std::set<std::pair<compiler::Extent, std::uint64_t>> allowed_;
};

std::unique_ptr<runtime::DeviceKernel> Proxy::compile(const std::shared_ptr<const PortableProgram>& program,
                                                      compiler::KernelId kernel, compiler::PtxVariant variant) {
  std::shared_ptr<SentProgram> sent = session_.send_once(address_.host, program);
  const KernelName name{sent->id, kernel, variant};
  session_.calls.make(message(Kind::load).put(name));
  return std::make_unique<Kernel>(*this, std::move(sent), name);
}

std::optional<DeviceAddress> Proxy::allocate(std::size_t bytes) {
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
    Message answer = session_.calls.make(message(Kind::allocate).put(bytes));
    lock.lock();
    if (answer.has_more()) return block_bytes_.emplace(answer.take<DeviceAddress>(), bytes).first->first;
    if (!had_spares) return std::nullopt;
  }
}

void Proxy::free(DeviceAddress address) {
  constexpr std::size_t max_spares = 16;
  constexpr std::uint64_t spare_fraction = 32;
  if (session_.is_forked_child) return;
  const std::scoped_lock lock(mutex_);
  spares_.push_back(address);
  spare_bytes_ += block_bytes_.at(address);
  trim_spares(max_spares, capacity() / spare_fraction);
}

void Proxy::trim_spares(std::size_t count, std::uint64_t bytes) {
  for (; spares_.size() > count || spare_bytes_ > bytes; spares_.pop_front()) {
    spare_bytes_ -= block_bytes_.extract(spares_.front()).mapped();
    session_.send(message(Kind::free).put(spares_.front()));
  }
}

Session::Session(std::string_view run) : channel_(connect_to(run)) {
  std::optional<Message> welcome = channel_.receive();
  if (!welcome) throw std::runtime_error("the `heddle run` that started them is over, or is another user's");
  if (const std::string theirs = welcome->take_text(); theirs != version)
    throw std::runtime_error(fmt::format("they have {}, and the program has loaded {}", theirs, version));
  while (welcome->has_more()) {
    const auto offer = welcome->take<Offer>();
    const bool is_cpu = offer.device == DeviceId{};
    nodes_.push_back({welcome->take_text(),
                      welcome->take_text(),
                      {offer.host, is_cpu, is_cpu ? offer.compute_units : 1},
                      offer.compute_units,
                      offer.clock_mhz,
                      offer.memory_bytes});
    addresses_.push_back({.host = offer.host, .device = offer.device});
    is_broken_.emplace_back(false);
  }
  reader_.emplace("heddle-cluster", [this] { take_answers(); });
  runtime::Remote link;
  for (NodeDescription& node : nodes_) {
    if (node.remote.is_cpu) link = measure_link(node.remote.host);
    node.remote.round_trip = link.round_trip;
    node.remote.bytes_per_nanosecond = link.bytes_per_nanosecond;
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
runtime::Remote Session::measure_link(HostId host) {
  constexpr std::size_t probe_bytes = 4 * chunk_bytes;
  const auto best = [&](int tries, std::size_t bytes) {
    Duration least = Duration::max();
    while (tries-- > 0) least = std::min(least, time_probe(host, bytes));
    return least;
  };
  const Duration round_trip = best(8, 0);
  const Duration loaded = best(3, probe_bytes);
  return {.round_trip = round_trip,
          .bytes_per_nanosecond = probe_bytes / static_cast<double>(std::max(loaded - round_trip, loaded / 4).count())};
}

std::unique_ptr<RemoteNode> Session::open(std::size_t node) {
  return std::make_unique<Proxy>(*this, node, addresses_[node]);
}

std::shared_ptr<SentProgram> Session::send_once(HostId host, const std::shared_ptr<const PortableProgram>& program) {
  const std::scoped_lock lock(programs_mutex_);
  if (std::has_single_bit(programs_sent_))
    std::erase_if(programs_, [](const auto& old) { return old.second.expired(); });
  std::weak_ptr<SentProgram>& known = programs_[{host, program.get()}];
  if (std::shared_ptr<SentProgram> sent = known.lock()) return sent;
  const auto sent = std::make_shared<SentProgram>(*this, host, ProgramId{++programs_sent_}, program);
  send(Message({Kind::program, host}).put(sent->id, program->sub_groups).put_list(program->unit.bitcode));
  known = sent;
  return sent;
}

}  // namespace
}  // namespace heddle::mpi

heddle::mpi::Hosts* heddle_join_hosts(const char* run) {
  static auto* const session = new heddle::mpi::Session(run);
  pthread_atfork(nullptr, nullptr, [] { session->leave_to_parent(); });
  return session;
}
