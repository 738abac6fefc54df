#include "tests/bundle/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <thread>

namespace heddle::bundle {
namespace {

constexpr std::chrono::milliseconds tick{20};
// A process that is stuck in the GPU's driver may outlive SIGKILL. The next step does not wait for ever.
constexpr std::chrono::seconds time_to_die{5};

volatile std::sig_atomic_t interruption = 0;

[[noreturn]] void become(Command command, int output) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGKILL));
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); nothing >= 0) dup2(nothing, STDIN_FILENO);
  for (const auto& [name, value] : command.settings)
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments(command.words.size() + 1);
  for (std::size_t index = 0; index < command.words.size(); ++index) arguments[index] = command.words[index].data();
  execv(arguments[0], arguments.data());
  dprintf(STDERR_FILENO, "cannot run %s: %s\n", arguments[0], std::strerror(errno));
  _exit(127);
}

// A running program, and the pipe from it.
class Child {
 public:
  explicit Child(const Command& command) {
    std::array<int, 2> ends{};
    require(pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe");
    std::signal(SIGCHLD, SIG_DFL);
    id_ = fork();
    if (id_ == 0) become(command, ends[1]);
    close(ends[1]);
    pipe_ = ends[0];
    if (id_ < 0) close(pipe_);
    require(id_ > 0, "cannot start a process");
    setpgid(id_, id_);  // The child may not have got that far when it is ended.
  }
  Child(const Child&) = delete;
  ~Child() {
    kill_group();
    const Clock::time_point start = Clock::now();
    while (waitpid(id_, nullptr, WNOHANG) == 0 && Clock::now() - start < time_to_die) std::this_thread::sleep_for(tick);
    close(pipe_);
  }

  void kill_group() const { kill(-id_, SIGKILL); }

  // Nothing while it runs. It is not reaped here, so that no other group can get its id.
  std::optional<Ending> ending() const {
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) return {};
    return info.si_code == CLD_EXITED && info.si_status == 0 ? Ending::passed : Ending::failed;
  }

  // Waits for up to a tick. Nothing once every writer has gone.
  std::optional<std::string> read_some() const {
    pollfd wanted{pipe_, POLLIN, 0};
    if (poll(&wanted, 1, tick.count()) <= 0) return "";
    std::array<char, 1 << 16> chunk{};
    const ssize_t count = read(pipe_, chunk.data(), chunk.size());
    if (count <= 0) return {};
    return std::string(chunk.data(), static_cast<std::size_t>(count));
  }

 private:
  pid_t id_ = 0;
  int pipe_ = -1;
};

}  // namespace

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    if (std::signal(signal, [](int) { interruption = 1; }) == SIG_IGN) std::signal(signal, SIG_IGN);  // As under nohup.
}

bool was_interrupted() { return interruption != 0; }

Outcome run(const Command& command, Seconds limit, const LineReader& read_line) {
  const Clock::time_point start = Clock::now();
  const Child child(command);
  std::string output;
  std::size_t line_start = 0;
  const auto take_output = [&] {
    const std::optional<std::string> more = child.read_some();
    output += more.value_or("");
    for (std::size_t end = 0; (end = output.find('\n', line_start)) != std::string::npos; line_start = end + 1)
      read_line(output.substr(line_start, end - line_start));
    return more.has_value();
  };

  std::optional<Ending> ending;
  while (!(ending = child.ending()) && !was_interrupted() && Clock::now() - start < limit)
    if (!take_output()) std::this_thread::sleep_for(tick);
  if (!ending) ending = was_interrupted() ? Ending::interrupted : Ending::timed_out;

  child.kill_group();
  const Clock::time_point killed = Clock::now();
  while (take_output() && Clock::now() - killed < time_to_die) {
  }
  if (line_start < output.size()) read_line(output.substr(line_start));
  return {*ending, output};
}

}  // namespace heddle::bundle
