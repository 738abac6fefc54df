// The front of the GPU bundle: a program with a zip archive appended to it. It unpacks the archive, and runs the
// example and the conformance tests on the host's GPUs. It needs only glibc: no shell, tar or unzip.
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unzip.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = fs::absolute(fs::temp_directory_path() / "heddle-XXXXXX");
    require(mkdtemp(name.data()) != nullptr, "cannot create " + name + "; set TMPDIR to a writable folder");
    path = name;
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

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

struct Outcome {
  bool passed;
  std::string captured;
};

// What the program writes to `descriptor` is kept, by way of a file beside it.
Outcome run(std::vector<std::string> command, int descriptor) {
  const std::string output = command[0] + ".txt";
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, descriptor, output.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(error == 0,
          "cannot run " + command[0] + " (" + std::strerror(error) + "); set TMPDIR to a folder that allows it");
  int status = -1;
  waitpid(child, &status, 0);
  return {status == 0, (std::ostringstream() << std::ifstream(output).rdbuf()).str()};
}

void use_platform_in(const fs::path& folder) {
  const char* inherited = std::getenv("LD_LIBRARY_PATH");
  const std::string libraries = folder.string() + (inherited && *inherited ? std::string(":") + inherited : "");
  setenv("LD_LIBRARY_PATH", libraries.c_str(), 1);
  setenv("OCL_ICD_VENDORS", (folder / "libheddle.so").c_str(), 1);
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  setenv("HEDDLE_DEVICES", "cuda", 1);
  setenv("HEDDLE_STATS", "1", 1);
  setenv("HEDDLE_LOG", "warn", 1);
}

// Heddle moves a kernel that a GPU cannot take to the CPU, so passing tests alone would not show that a GPU was used.
void require_working_gpu(const fs::path& folder) {
  const auto [passed, text] = run({folder / "heddle-example"}, STDOUT_FILENO);
  std::cout << text << std::flush;
  require(text.find("ran on cuda") != std::string::npos,
          "no kernel ran on a GPU; this needs an NVIDIA GPU of compute capability 7.5 or later, and a driver "
          "(libcuda.so.1) for CUDA 12.0 or later");
  require(passed && text.find("ran on cpu") == std::string::npos, "the example did not run rightly on the GPU");
}

void run_tests(const fs::path& folder, const std::vector<std::string>& options) {
  std::vector<std::string> command{folder / "heddle-conformance", "--gtest_brief=1"};
  command.insert(command.end(), options.begin(), options.end());
  const auto [passed, messages] = run(command, STDERR_FILENO);
  std::istringstream lines(messages);
  for (std::string line; std::getline(lines, line);)
    if (!line.starts_with("heddle: cl")) std::cerr << line << '\n';  // The tests make wrong calls on purpose.
  require(passed, "the conformance tests failed on the GPU");
  require(messages.find("CUDA_ERROR_") == std::string::npos, "the driver reported an error, shown above");
}

}  // namespace

int main(int count, char** arguments) try {
  const TemporaryFolder folder;
  unpack_into(folder.path);
  use_platform_in(folder.path);
  require_working_gpu(folder.path);
  run_tests(folder.path, {arguments + 1, arguments + count});
  std::cout << "PASSED\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "FAILED: " << error.what() << '\n';
  return 1;
}
