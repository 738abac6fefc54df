#include "tests/differential/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>

#include "support/file_contents.h"

namespace heddle::differential {

bool Ending::ran_out_of_time() const {
  return WIFSIGNALED(status) && (WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGALRM);
}

Ending run_in_child(const std::filesystem::path& log, const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (child == 0) {
    const int file = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    const int code = [&]() noexcept { return body(); }();
    std::fflush(nullptr);
    _exit(code);
  }
  Ending ending;
  waitpid(child, &ending.status, 0);
  ending.output = contents_of(log);
  if (WIFSIGNALED(ending.status)) ending.output += strsignal(WTERMSIG(ending.status));
  return ending;
}

Ending run_program(const std::filesystem::path& log, std::vector<std::string> words) {
  return run_in_child(log, [&] {
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    limit_time(std::chrono::seconds(60));
    execv(arguments.front(), arguments.data());
    fmt::print("cannot run {}: {}", words.front(), std::strerror(errno));
    return EXIT_FAILURE;
  });
}

void limit_time(std::chrono::seconds limit) {
  const itimerval timer{.it_value = {limit.count(), 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
  alarm(static_cast<unsigned>(20 * limit.count()));
}

}  // namespace heddle::differential
