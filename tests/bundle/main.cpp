// The front of the GPU bundle: a program with a zip archive appended to it. It unpacks the archive, and runs the
// examples, the conformance tests and the benchmark on the host's GPUs. It needs only glibc: no shell, tar or unzip.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <functional>
#include <iostream>
#include <span>
#include <sstream>

#include "support/temporary_folder.h"
#include "support/text.h"
#include "tests/bundle/host.h"

namespace heddle::bundle {
namespace {

namespace fs = std::filesystem;

// Heddle moves to the CPU a kernel that a GPU cannot take, so right results alone would not show that a GPU works.
void require_success_on_gpu(const Outcome& outcome, const std::string& complaint) {
  require(!outcome.says("CUDA_ERROR_"), "the driver reported an error");
  require(!outcome.says("has no PTX"), "a kernel could not be compiled for the GPU");
  require(outcome.passed, complaint);
}

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

struct Options {
  explicit Options(std::span<char*> arguments) {
    for (const std::string argument : arguments) {
      const std::string value = argument.substr(argument.find('=') + 1);
      if (argument.starts_with("--gtest_")) {
        for_tests.push_back(argument);
      } else if (argument.starts_with("--scale=")) {
        require(parse_number<double>(value) > 0, argument + " is not a number above 0");
        scale = argument;
      } else if (argument.starts_with("--workload=")) {
        workloads.push_back(value);
      } else {
        require(argument.starts_with("--target="),
                "usage: heddle-gpu-bundle [--gtest_OPTION] [--workload=NAME] [--scale=FACTOR] [--target=RATIO]");
        target = parse_number<double>(value).value_or(-1);
        require(target >= 0, argument + " is not a number of 0 or more");
      }
    }
  }

  Words for_tests;
  Words workloads;  // Empty for all.
  std::string scale = "--scale=4";
  double target = 1;
};

// Each step throws if it fails, and gives a note for the summary.
class Steps {
 public:
  Steps(fs::path folder, Options options) : folder_(std::move(folder)), options_(std::move(options)) {
    const std::string inherited = setting("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", (folder_.string() + (inherited.empty() ? "" : ":" + inherited)).c_str(), 1);
    std::ofstream(folder_ / "heddle.icd") << (folder_ / "libheddle.so").string() << '\n';
    setenv("OCL_ICD_VENDORS", (folder_ / "").c_str(), 1);  // NVIDIA's loader needs the slash.
    unsetenv("OCL_ICD_FILENAMES");
    setenv("XDG_CACHE_HOME", folder_.c_str(), 1);
    setenv("HEDDLE_DEVICES", "cuda", 1);
    setenv("HEDDLE_STATS", "1", 1);
    setenv("HEDDLE_LOG", "warn", 1);
  }

  void require_gpu() const {
    const Outcome outcome = run({folder_ / "heddle-example"});
    require(outcome.says("ran on cuda"),
            "no kernel ran on a GPU; this needs an NVIDIA GPU of compute capability 7.5 or later, and a driver "
            "(libcuda.so.1) for CUDA 12.0 or later");
    require(outcome.passed && !outcome.says("ran on cpu"), "the example did not run rightly on the GPU");
  }

  std::string examples() const {
    bool lacks_runtime = false;
    for (const std::string& name : files(".example")) {
      std::cout << "-- " << fs::path(name).stem().string() << '\n' << std::flush;
      const Outcome outcome = run({folder_ / name});
      require_success_on_gpu(outcome, fs::path(name).stem().string() + " failed");
      lacks_runtime |= outcome.says("No CUDA functions");
    }
    return lacks_runtime ? "passed; NOT RUN: their CUDA functions, as NVIDIA's runtime refuses this driver" : "passed";
  }

  std::string conformance() const {
    require_success_on_gpu(run({folder_ / "heddle-conformance", "--gtest_brief=1"}, options_.for_tests),
                           "a test failed");
    return "passed";
  }

  // The tests of the host process are left out: their work is in child processes, which end abruptly.
  std::string sanitizer() const {
    Words options = options_.for_tests;
    std::erase_if(options, [](const std::string& option) { return option.starts_with("--gtest_output"); });
    std::istringstream folders(setting("PATH") + ":/usr/local/cuda/bin");
    for (std::string folder; std::getline(folders, folder, ':');) {
      const fs::path tool = fs::path(folder) / "compute-sanitizer";
      if (folder.empty() || access(tool.c_str(), X_OK) != 0) continue;
      require_success_on_gpu(
          run({tool, "--tool", "memcheck", "--error-exitcode", "1", "--report-api-errors", "no", "--target-processes",
               "application-only", folder_ / "heddle-conformance", "--gtest_brief=1", "--gtest_filter=-HostProcess.*"},
              options),
          "it found an error, or a test failed under it");
      return "passed";
    }
    return "NOT RUN: it is neither on PATH nor in /usr/local/cuda/bin";
  }

  // One GPU against one. The loader passes over NVIDIA's OpenCL driver if that is absent, and CUDA is then the peer.
  std::string race() const {
    std::ofstream(folder_ / "nvidia.icd") << "libnvidia-opencl.so.1\n";
    setenv("HEDDLE_GPUS", "1", 1);
    Words workloads = options_.workloads.empty() ? files(".workload") : options_.workloads;
    for (std::string& name : workloads) name = (folder_ / name).replace_extension(".workload");
    const Outcome outcome =
        run({folder_ / "heddle-race", options_.scale, "--cuda=" + (folder_ / "kernels.ptx").string()}, workloads);
    require_success_on_gpu(outcome, "a workload failed, or its results were wrong");
    require(!outcome.says("run elsewhere") && !outcome.says("does not fit"), "a kernel ran on the CPU");

    const auto line_after = [&](const std::string& label) {
      const std::size_t start = outcome.output.find(label) + label.size();
      return outcome.output.substr(start, outcome.output.find('\n', start) - start);
    };
    const std::string mean = line_after("over the quickest peer: ");
    std::ostringstream note;
    note << "a mean of " << mean << " the speed of " << line_after("\n2. ") << "; the target is " << options_.target
         << "x";
    require(std::stod(mean) >= options_.target, note.str());
    return "passed: " + note.str();
  }

 private:
  Words files(const char* extension) const {
    Words names;
    for (const auto& file : fs::directory_iterator(folder_))
      if (file.path().extension() == extension) names.push_back(file.path().filename());
    std::ranges::sort(names);
    return names;
  }

  fs::path folder_;
  Options options_;
};

// A step that fails does not stop the rest: time on a GPU host is scarce.
bool run_all(const Steps& steps) {
  steps.require_gpu();
  std::string summary;
  for (const auto& [name, step] : {std::pair{"examples", &Steps::examples},
                                   {"conformance", &Steps::conformance},
                                   {"compute-sanitizer", &Steps::sanitizer},
                                   {"race", &Steps::race}}) {
    std::cout << "\n== " << name << '\n' << std::flush;
    summary += name + std::string(20 - std::strlen(name), ' ');
    try {
      summary += std::invoke(step, steps) + '\n';
    } catch (const std::exception& error) {
      summary += std::string("FAILED: ") + error.what() + '\n';
    }
  }
  const bool passed = summary.find("FAILED") == std::string::npos;
  const bool is_whole = summary.find("NOT RUN") == std::string::npos;
  std::cout << '\n'
            << summary
            << (!passed    ? "FAILED"
                : is_whole ? "PASSED"
                           : "PASSED, but for what was not run")
            << '\n';
  return passed;
}

}  // namespace
}  // namespace heddle::bundle

int main(int count, char** arguments) try {
  using namespace heddle::bundle;
  const Options options({arguments + 1, arguments + count});
  const heddle::TemporaryFolder folder;
  unpack_into(folder.path());
  return run_all(Steps(folder.path(), options)) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "FAILED: " << error.what() << '\n';
  return 1;
}
