#include "cli/child_output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "mpi/socket.h"

namespace heddle::cli {
namespace {

std::string await_failure(pid_t child, std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
      return fmt::format("gave no answer in {} s", patience.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (WIFSIGNALED(status)) return fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
  return status == 0 ? "" : fmt::format("ended with status {}", WEXITSTATUS(status));
}

}  // namespace

// The output goes to a file in memory: a pipe would stay open if the child left a daemon behind.
ChildOutput output_of(std::vector<std::string> command, std::chrono::seconds patience) {
  const mpi::Descriptor file(memfd_create("output", MFD_CLOEXEC));
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot run " + command.front());
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, file.number(), stream);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const sighandler_t inherited = std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, there would be no status.
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ChildOutput output{.failure = error == 0 ? await_failure(child, patience)
                                           : fmt::format("cannot be run ({})", std::strerror(error))};
  std::signal(SIGCHLD, inherited);

  lseek(file.number(), 0, SEEK_SET);
  std::array<char, 4096> chunk{};
  for (ssize_t bytes = 0; (bytes = read(file.number(), chunk.data(), chunk.size())) > 0;)
    output.text.append(chunk.data(), static_cast<std::size_t>(bytes));
  return output;
}

}  // namespace heddle::cli
