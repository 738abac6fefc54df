#include "benchmark/platform_process.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <system_error>
#include <utility>

namespace heddle::benchmark {
namespace {

struct OtherEndHasGone : std::exception {};

struct Request {
  std::size_t workload = 0;
  std::size_t contestant = 0;
  std::chrono::duration<double> least_time{};
};

// One end of the socket between the two processes. Each answer starts with an error's text, which is empty if more
// follows.
struct Connection {
  template <class Byte, class Call>
  static void move_all(std::span<Byte> bytes, Call call) {
    while (!bytes.empty()) {
      const ssize_t moved = call(bytes.data(), bytes.size());
      if (moved == 0 || (moved < 0 && errno != EINTR)) throw OtherEndHasGone();
      if (moved > 0) bytes = bytes.subspan(static_cast<std::size_t>(moved));
    }
  }
  void put_bytes(std::span<const std::byte> bytes) const {
    move_all(bytes, [&](const std::byte* data, std::size_t size) { return send(socket, data, size, MSG_NOSIGNAL); });
  }
  void take_bytes(std::span<std::byte> bytes) const {
    move_all(bytes, [&](std::byte* data, std::size_t size) { return recv(socket, data, size, 0); });
  }

  template <class T>
  void put(const T& value) const {
    put_bytes(std::as_bytes(std::span(&value, 1)));
  }
  template <class T>
  T take() const {
    T value{};
    take_bytes(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  template <class List>
  void put_list(const List& list) const {
    put(list.size());
    put_bytes(std::as_bytes(std::span(list)));
  }
  template <class List>
  List take_list() const {
    List list(take<std::size_t>(), {});
    take_bytes(std::as_writable_bytes(std::span(list)));
    return list;
  }

  // Gives what `compute` gives, once the answer has been begun; or else sends its error.
  template <class Compute>
  auto begin_answer(const Compute& compute) const -> std::optional<decltype(compute())> {
    std::optional<decltype(compute())> result;
    std::string error;
    try {
      result = compute();
    } catch (const std::exception& thrown) {
      error = *thrown.what() ? thrown.what() : "it gave no reason";
    }
    put_list(error);
    return result;
  }
  void await_answer() const {
    if (const auto error = take_list<std::string>(); !error.empty()) throw std::runtime_error(error);
  }

  int socket;
};

// It ends by `exit`, so that Heddle writes its trace and statistics.
[[noreturn]] void serve(Connection race, const PlatformProcess::Open& open, std::span<const Workload> workloads) try {
  const auto contestants = race.begin_answer(open);
  if (!contestants) std::exit(EXIT_FAILURE);
  race.put(contestants->size());
  for (const Contestant& contestant : *contestants) race.put_list(contestant.name);
  for (;;) {
    const auto request = race.take<Request>();
    const auto measured = race.begin_answer(
        [&] { return measure(workloads[request.workload], contestants->at(request.contestant), request.least_time); });
    if (!measured) continue;
    race.put(measured->seconds);
    for (const Outputs* outputs : {&measured->first, &measured->last})
      for (const auto& [name, contents] : *outputs) race.put_list(contents);
  }
} catch (const OtherEndHasGone&) {
  std::exit(EXIT_SUCCESS);
}

}  // namespace

template <class Exchange>
auto PlatformProcess::converse(Exchange exchange) try {
  return exchange(Connection{socket_});
} catch (const OtherEndHasGone&) {
  const int status = stop();
  throw std::runtime_error(WIFSIGNALED(status) ? fmt::format("its process crashed ({})", strsignal(WTERMSIG(status)))
                                               : fmt::format("its process ended with status {}", WEXITSTATUS(status)));
}

PlatformProcess::PlatformProcess(Open open, std::span<const Workload> workloads)
    : open_(std::move(open)), workloads_(workloads) {
  start();
}

void PlatformProcess::start() {
  std::array<int, 2> ends{};
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGKILL));
    serve({ends[1]}, open_, workloads_);
  }
  child_ = child;
  socket_ = ends[0];
  try {
    converse([&](Connection platform) {
      platform.await_answer();
      names_.resize(platform.take<std::size_t>());
      for (std::string& name : names_) name = platform.take_list<std::string>();
    });
  } catch (const std::exception&) {
    stop();
    throw;
  }
}

int PlatformProcess::stop() noexcept {
  if (child_ == 0) return 0;
  shutdown(socket_, SHUT_RDWR);  // Closing would not do: the processes that were started later hold copies.
  close(socket_);
  int status = 0;
  waitpid(std::exchange(child_, 0), &status, 0);
  return status;
}

Measurement PlatformProcess::measure(const Workload& workload, std::size_t contestant,
                                     std::chrono::duration<double> least_time) {
  if (child_ == 0) start();
  return converse([&](Connection platform) {
    platform.put(Request{static_cast<std::size_t>(&workload - workloads_.data()), contestant, least_time});
    platform.await_answer();
    Measurement measured{platform.take<double>()};
    for (Outputs* outputs : {&measured.first, &measured.last})
      for (const auto& [name, share] : workload.checks) (*outputs)[name] = platform.take_list<std::vector<std::byte>>();
    return measured;
  });
}

}  // namespace heddle::benchmark
