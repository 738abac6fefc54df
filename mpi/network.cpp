#include "mpi/network.h"

#include <fmt/format.h>
#include <mpi.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <list>
#include <mutex>

#include "mpi/socket.h"

namespace heddle::mpi {
namespace {

using namespace std::chrono_literals;

// Waking to poll costs about this much, in a virtual machine. A sleep of sqrt(that x the time since the last message)
// balances the time that goes in polling against the time that the next message waits: 0.2 ms after 1 ms, and 2 ms
// after 100 ms.
constexpr Duration poll_cost = 30us;
constexpr Duration shortest_sleep = 20us;
constexpr Duration longest_sleep_in_a_transfer = 100us;
constexpr Duration longest_sleep = 10ms;

constexpr Duration heartbeat_period = 1s;
// A rank counts them by its own beats, so a run that is suspended as a whole goes on afterwards. Workers wait longer,
// so that it is the relay that says which host is at fault.
constexpr int max_missed_from_a_worker = 10;
constexpr int max_missed_from_home = 30;

// The first thing that ranks exchange. It must stay as it is, so that any two versions can tell that they differ.
struct Greeting {
  std::array<char, 128> version{};
  std::array<char, 256> host{};
};

struct Passing {
  Message message;
  MPI_Request request = MPI_REQUEST_NULL;

  bool has_passed() {
    int is_done = 0;
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    return is_done != 0;
  }
};

}  // namespace

struct Network::State {
  struct Peer {
    std::string name;
    std::string version;
    std::deque<Passing> arriving;
    int missed_heartbeats = 0;
  };

  void start_sends();
  void start_receives();

  HostId own_host;
  std::vector<Peer> peers;
  std::list<Passing> leaving;
  std::size_t arriving = 0;
  Clock::time_point last_message = Clock::now();
  Clock::time_point next_beat;
  Descriptor bell{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex;  // Guards outbox.
  std::vector<Message> outbox;
};

std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.data();
}

Network::Network() : state_(std::make_unique<State>()) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  if (provided < MPI_THREAD_FUNNELED) throw std::runtime_error("this MPI does not allow threads");
  prctl(PR_SET_TIMERSLACK, 1000UL);  // Nanoseconds. The usual slack is longer than the shortest sleep.
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 1)  // Each process that another MPI's launcher starts takes itself for the only one.
    throw std::runtime_error("a worker is alone: the mpirun that started it does not belong to " + library_version());
  state_->own_host = HostId(static_cast<std::uint32_t>(rank));

  Greeting own;
  version.copy(own.version.data(), own.version.size() - 1);
  gethostname(own.host.data(), own.host.size() - 1);
  std::vector<Greeting> all(static_cast<std::size_t>(ranks));
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
  state_->peers = std::vector<State::Peer>(all.size());
  for (std::size_t host = 0; host < all.size(); ++host) {
    const auto earlier = std::ranges::count(std::span(all).first(host), all[host].host, &Greeting::host);
    state_->peers[host].name = all[host].host.data() + (earlier == 0 ? "" : fmt::format("#{}", earlier + 1));
    state_->peers[host].version = all[host].version.data();
  }
}

Network::~Network() = default;

HostId Network::own_host() const { return state_->own_host; }

std::size_t Network::hosts() const { return state_->peers.size(); }

const std::string& Network::name(HostId host) const { return state_->peers[host.index()].name; }

std::optional<std::string> Network::mismatch() const {
  const State::Peer& first = state_->peers.front();
  for (const State::Peer& peer : state_->peers)
    if (peer.version != first.version)
      return fmt::format("host {} has {}, but {} has {}", peer.name, peer.version, first.name, first.version);
  return std::nullopt;
}

void Network::send(Message message) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->outbox.empty()) eventfd_write(state_->bell.number(), 1);
  state_->outbox.push_back(std::move(message));
}

void Network::State::start_sends() {
  std::unique_lock lock(mutex);
  std::vector<Message> taken = std::exchange(outbox, {});
  eventfd_t rings = 0;
  if (!taken.empty()) eventfd_read(bell.number(), &rings);
  lock.unlock();
  for (Message& message : taken) {
    if (message.header().kind != Kind::heartbeat) last_message = Clock::now();
    Passing& sent = leaving.emplace_back(std::move(message));
    const auto rank = static_cast<int>(std::exchange(sent.message.header().host, own_host).index());
    const std::span bytes = sent.message.bytes();
    MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, 0, MPI_COMM_WORLD, &sent.request);
  }
  leaving.remove_if([](Passing& sent) { return sent.has_passed(); });
}

// A probe that finds nothing makes progress, so only the one after it sees what that brought.
void Network::State::start_receives() {
  for (int misses = 0; misses < 2;) {
    int is_found = 0;
    MPI_Message found = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &is_found, &found, &status);
    misses = is_found != 0 ? 0 : misses + 1;
    if (is_found == 0) continue;
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    Peer& peer = peers[static_cast<std::size_t>(status.MPI_SOURCE)];
    Passing& coming =
        peer.arriving.emplace_back(Message({.body_bytes = static_cast<std::size_t>(bytes) - sizeof(Header)}));
    MPI_Imrecv(coming.message.bytes().data(), bytes, MPI_BYTE, &found, &coming.request);
    peer.missed_heartbeats = 0;
    ++arriving;
  }
}

// Between the relay and each worker.
void Network::beat() {
  state_->next_beat = Clock::now() + heartbeat_period;
  const bool is_home = own_host() == home;
  for (std::uint32_t index = is_home ? 1 : 0; index < (is_home ? hosts() : 1); ++index) {
    const HostId host(index);
    if (++state_->peers[index].missed_heartbeats > (is_home ? max_missed_from_a_worker : max_missed_from_home))
      throw std::runtime_error(fmt::format("host {} has stopped answering", name(host)));
    send(Message({Kind::heartbeat, host}));
  }
}

void Network::exchange(const std::function<void(Message)>& deliver) {
  State& state = *state_;
  if (Clock::now() >= state.next_beat) beat();
  state.start_sends();
  state.start_receives();
  for (auto peer = state.peers.begin(); state.arriving != 0 && peer != state.peers.end(); ++peer) {
    while (!peer->arriving.empty() && peer->arriving.front().has_passed()) {
      Message message = std::move(peer->arriving.front().message);
      peer->arriving.pop_front();
      --state.arriving;
      if (message.header().kind == Kind::heartbeat) continue;
      state.last_message = Clock::now();
      deliver(std::move(message));
    }
  }
}

void Network::rest(std::vector<pollfd>& watched) {
  const State& state = *state_;
  const auto quiet = static_cast<double>((Clock::now() - state.last_message).count());
  const Duration sleep =
      std::clamp(Duration(std::llround(std::sqrt(quiet * poll_cost.count()))), shortest_sleep,
                 state.leaving.empty() && state.arriving == 0 ? longest_sleep : longest_sleep_in_a_transfer);
  const timespec timeout{.tv_nsec = sleep.count()};
  watched.push_back({state.bell.number(), POLLIN});
  ppoll(watched.data(), watched.size(), &timeout, nullptr);
  watched.pop_back();
}

// A send may end only once it is received, so each rank goes on receiving until all have ended theirs.
void Network::finish() {
  State& state = *state_;
  std::vector<pollfd> nothing;
  const auto drain_until = [&](const auto& is_over) {
    for (; !is_over(); rest(nothing)) {
      state.leaving.remove_if([](Passing& sent) { return sent.has_passed(); });
      state.start_receives();
      for (State::Peer& peer : state.peers)
        for (; !peer.arriving.empty() && peer.arriving.front().has_passed(); --state.arriving)
          peer.arriving.pop_front();
    }
  };
  state.start_sends();
  std::unique_lock lock(state.mutex);
  state.bell = Descriptor();
  lock.unlock();
  drain_until([&] { return state.leaving.empty(); });
  Passing barrier{Message({})};
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier.request);
  drain_until([&] { return barrier.has_passed() && state.arriving == 0; });
  MPI_Finalize();
}

}  // namespace heddle::mpi
