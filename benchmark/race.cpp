// Races Heddle against the other OpenCL platforms that the loader lists, and checks that their results agree.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <span>

#include "benchmark/runner.h"

namespace heddle::benchmark {
namespace {

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

struct Options {
  explicit Options(std::span<char*> arguments) {
    for (const std::string argument : arguments) {
      const std::string value = argument.substr(argument.find('=') + 1);
      if (argument.starts_with("--scale=")) {
        scale = std::strtod(value.c_str(), nullptr);
      } else if (argument.starts_with("--cuda=")) {
        cuda_kernels = value;
      } else {
        workloads.emplace_back(argument);
      }
    }
    if (workloads.empty() || !(scale > 0))
      throw std::runtime_error("usage: heddle-race [--scale=FACTOR] [--cuda=KERNELS.ptx] WORKLOAD.cl...");
  }

  double scale = 1;
  std::filesystem::path cuda_kernels;  // The peer, if the loader lists none.
  std::vector<std::filesystem::path> workloads;
};

std::vector<Contestant> find_contestants([[maybe_unused]] const Options& options) {
  std::vector<Contestant> contestants = opencl_contestants();
#if HEDDLE_WITH_CUDA
  if (contestants.size() == 1 && !options.cuda_kernels.empty())
    contestants.push_back(cuda_contestant(contents_of(options.cuda_kernels)));
#endif
  if (contestants.size() == 1) throw std::runtime_error("the loader lists no other platform; see OCL_ICD_VENDORS");
  for (std::size_t index = 0; index < contestants.size(); ++index)
    fmt::print("{}. {}\n", index + 1, contestants[index].name);
  return contestants;
}

// Prints a row, and gives Heddle's speed-up over the quickest peer; or NaN if no peer has the same results.
double race(const std::filesystem::path& path, double scale, const std::vector<Contestant>& contestants) {
  fmt::print("{:20}", path.stem().string());
  Workload workload = parse_workload(contents_of(path), scale);
  workload.name = path.stem();
  const Measurement ours = measure(workload, contestants.front());
  fmt::print("{:10.2f} ms", ours.seconds * 1e3);

  double quickest = INFINITY;
  bool is_right = false;
  for (const Contestant& peer : std::span(contestants).subspan(1)) {
    const Measurement theirs = measure(workload, peer);
    fmt::print("{:10.2f} ms", theirs.seconds * 1e3);
    quickest = std::min(quickest, theirs.seconds);
    is_right |= std::ranges::all_of(workload.checks, [&](const auto& check) {
      const auto& [name, share] = check;
      return agree(ours.results.at(name), theirs.results.at(name), workload.arrays.at(name).element, share);
    });
  }
  fmt::print("{:8.2f}x{}\n", quickest / ours.seconds, is_right ? "" : "  WRONG");
  return is_right ? quickest / ours.seconds : NAN;
}

int race_all(const Options& options) {
  const std::vector<Contestant> contestants = find_contestants(options);
  double logarithms = 0;
  for (const auto& path : options.workloads) logarithms += std::log(race(path, options.scale, contestants));
  if (std::isnan(logarithms)) throw std::runtime_error("some results were wrong");
  fmt::print("Geometric mean over the quickest peer: {:.2f}x\n",
             std::exp(logarithms / static_cast<double>(options.workloads.size())));
  return 0;
}

}  // namespace
}  // namespace heddle::benchmark

int main(int count, char** arguments) try {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  return heddle::benchmark::race_all(heddle::benchmark::Options({arguments + 1, arguments + count}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "\n%s\n", error.what());
  return 1;
}
