#include "cli/cluster.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <sstream>

#include "cli/installation.h"
#include "cli/mpirun.h"
#include "cli/run.h"
#include "mpi/socket.h"

namespace heddle::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using mpi::Descriptor;

constexpr int signal_status = 128;
constexpr auto time_to_finish = 10s;  // For mpirun, before it is told to and again before it is killed.
// The settings that hold on each host. The others are about the program's own process.
constexpr std::array worker_settings{"HEDDLE_CACHE", "HEDDLE_CPUS",   "HEDDLE_GPUS",
                                     "HEDDLE_LOG",   "HEDDLE_MEMORY", "HEDDLE_SIMD"};

// The parent is the second field after the name, which may itself hold anything. Zombies count.
std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    std::ostringstream text;
    text << std::ifstream(entry.path() / "stat").rdbuf();
    const std::string fields = text.str();
    char state = 0;
    pid_t child = 0;
    pid_t parent = 0;
    std::istringstream(fields) >> child;
    std::istringstream(fields.substr(fields.rfind(')') + 1)) >> state >> parent;
    if (child > 0 && parent == getpid()) children.push_back(child);
  }
  return children;
}

// This process's children, and the orphans of those.
class Children {
 public:
  Children() {
    sigset_t taken;
    sigemptyset(&taken);
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&taken, number);
    sigprocmask(SIG_BLOCK, &taken, &mask_);
    std::signal(SIGCHLD, SIG_DFL);
    signals_ = Descriptor(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);
  }

  // The child gets `last_signal` if this process dies.
  pid_t start(int last_signal, const std::function<int()>& body) {
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child > 0) return child;
    prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(last_signal));
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
    _exit(getppid() == parent ? body() : 1);
  }

  // Sleeps for a moment, or until a signal comes or `watched` can be read. Returns any signal but SIGCHLD.
  std::optional<signalfd_siginfo> pause(std::chrono::milliseconds longest, const Descriptor& watched = Descriptor()) {
    std::array<pollfd, 2> events{{{signals_.number(), POLLIN}, {watched.number(), POLLIN}}};
    poll(events.data(), events.size(), static_cast<int>(longest.count()));
    signalfd_siginfo signal{};
    const bool has_come = read(signals_.number(), &signal, sizeof signal) > 0;
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
      statuses_[ended] = WIFEXITED(status) ? WEXITSTATUS(status) : signal_status + WTERMSIG(status);
    return has_come && signal.ssi_signo != SIGCHLD ? std::optional(signal) : std::nullopt;
  }

  bool has_ended(pid_t child) const { return statuses_.contains(child); }
  int status(pid_t child) const { return statuses_.at(child); }

  bool await(pid_t child, Clock::duration patience) {
    for (const auto deadline = Clock::now() + patience; !has_ended(child) && Clock::now() < deadline;) pause(100ms);
    return has_ended(child);
  }

  // Each that dies leaves its own children to this process, for the next round.
  void kill_all_but(pid_t spared) {
    for (bool has_killed = true; std::exchange(has_killed, false); pause(10ms))
      for (const pid_t child : own_children()) has_killed |= child != spared && kill(child, SIGKILL) == 0;
  }

 private:
  sigset_t mask_{};  // As it was.
  Descriptor signals_;
  std::map<pid_t, int> statuses_;
};

// The terminal, with its signals, and standard input and output are the program's alone.
int become_mpirun(const std::string& launcher, const std::vector<std::string>& placement, const std::string& worker,
                  const std::string& run) {
  setpgid(0, 0);
  for (const int number : {SIGTTIN, SIGTTOU}) std::signal(number, SIG_IGN);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::vector<std::string> command{
      launcher, "--bind-to", "none", "--stdin", "none", "--mca", "orte_keep_fqdn_hostnames", "1"};
  std::vector<std::string> settings;
  for (char** variable = environ; *variable; ++variable)
    if (const std::string_view text = *variable; text.starts_with("HEDDLE_"))
      settings.emplace_back(text.substr(0, text.find('=')));
  for (const std::string& name : settings)
    if (std::ranges::count(worker_settings, name) != 0)
      command.insert(command.end(), {"-x", name});
    else
      unsetenv(name.c_str());
  setenv("HWLOC_COMPONENTS", "-opencl", 0);  // Or mpirun would load Heddle, to list its devices in the topology.
  command.insert(command.end(), placement.begin(), placement.end());
  command.insert(command.end(), {worker, run});
  return become(command);
}

bool is_open(const Descriptor& relay) {
  std::array<char, 4096> ignored{};
  const ssize_t bytes = read(relay.number(), ignored.data(), ignored.size());
  return bytes > 0 || (bytes < 0 && errno == EAGAIN);
}

}  // namespace

int run_with_workers(const std::vector<std::string>& placement, const std::vector<std::string>& command) {
  const std::filesystem::path worker = library_folder() / "heddle-worker";
  if (!exists(worker))
    throw std::runtime_error(
        "this Heddle cannot use other hosts: it was built without MPI, or is the wheel, which has none");
  const std::string run = fmt::format("heddle-{}-{:x}", getpid(), std::random_device()());
  const std::string launcher = find_mpirun(worker);
  Children children;
  const pid_t mpirun = children.start(SIGTERM, [&] { return become_mpirun(launcher, placement, worker, run); });
  const auto end_mpirun = [&](Clock::duration patience) {
    if (!children.await(mpirun, patience)) kill(mpirun, SIGTERM);
    if (!children.await(mpirun, time_to_finish)) kill(-mpirun, SIGKILL);
  };

  Descriptor relay;
  while (!(relay = mpi::connect_to(run))) {
    const std::optional<signalfd_siginfo> signal = children.pause(10ms);
    if (!signal && !children.has_ended(mpirun)) continue;
    end_mpirun(0s);
    children.kill_all_but(0);
    if (signal) return signal_status + static_cast<int>(signal->ssi_signo);
    throw std::runtime_error("the workers did not start, so the program was not run");
  }
  fcntl(relay.number(), F_SETFL, O_NONBLOCK);

  setenv("HEDDLE_CLUSTER", run.c_str(), 1);
  const pid_t program = children.start(SIGKILL, [&] { return become(command); });
  bool is_interrupted = false;
  while (!children.has_ended(program)) {
    if (children.has_ended(mpirun) || !is_open(relay)) {
      kill(program, SIGKILL);
      children.kill_all_but(mpirun);
      children.await(mpirun, time_to_finish);  // It names the host, or hangs on one that it cannot reach.
      children.kill_all_but(0);
      throw std::runtime_error("a worker has gone, so the program was killed");
    }
    const std::optional<signalfd_siginfo> signal = children.pause(1min, relay);
    if (!signal || children.has_ended(program)) continue;
    is_interrupted = true;
    // The terminal has sent its signals to the program too, but for a hang-up, which goes to the session's leader.
    if (signal->ssi_code != SI_KERNEL || (signal->ssi_signo == SIGHUP && getsid(0) == getpid()))
      kill(program, static_cast<int>(signal->ssi_signo));
  }
  relay = Descriptor();
  end_mpirun(time_to_finish);
  if (is_interrupted) children.kill_all_but(0);
  return children.status(program);
}

}  // namespace heddle::cli
