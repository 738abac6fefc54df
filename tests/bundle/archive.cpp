#include "tests/bundle/host.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unzip.h>

#include <array>
#include <cstring>
#include <fstream>
#include <iostream>
#include <memory>

namespace heddle::bundle {

namespace fs = std::filesystem;

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

void unpack_into(const fs::path& folder) {
  const std::string damaged = "this bundle is damaged; copy it again";
  const auto* self = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(self), unzClose);
  require(archive != nullptr, damaged);
  int status = unzGoToFirstFile(archive.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
    std::array<char, 256> name{};
    unzGetCurrentFileInfo64(archive.get(), nullptr, name.data(), name.size() - 1, nullptr, 0, nullptr, 0);
    require(unzOpenCurrentFile(archive.get()) == UNZ_OK, damaged);
    const fs::path path = folder / fs::path(name.data()).filename();
    std::ofstream file(path, std::ios::binary);
    std::array<char, 1 << 16> chunk{};
    int count = 0;
    while ((count = unzReadCurrentFile(archive.get(), chunk.data(), chunk.size())) > 0) file.write(chunk.data(), count);
    require(count == 0 && unzCloseCurrentFile(archive.get()) == UNZ_OK, damaged);
    require(file.flush().good(), "cannot write " + path.string() + "; set TMPDIR to a folder with room");
    fs::permissions(path, fs::perms::owner_all);
  }
  require(status == UNZ_END_OF_LIST_OF_FILE, damaged);
}

Outcome run(Words command, const Words& more) {
  command.insert(command.end(), more.begin(), more.end());
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe");
  const std::unique_ptr<FILE, int (*)(FILE*)> from_child(fdopen(ends[0], "r"), fclose);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], output);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  require(error == 0,
          "cannot run " + command[0] + " (" + std::strerror(error) + "); set TMPDIR to a folder that allows it");

  Outcome outcome;
  for (std::array<char, 4096> line{}; std::fgets(line.data(), line.size(), from_child.get());) {
    outcome.output += line.data();
    // The tests make wrong calls on purpose.
    if (!std::string_view(line.data()).starts_with("heddle: cl")) std::cout << line.data() << std::flush;
  }
  int status = -1;
  waitpid(child, &status, 0);
  outcome.passed = status == 0;
  return outcome;
}

}  // namespace heddle::bundle
