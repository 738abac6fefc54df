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

// The first device of each platform, Heddle's first.
std::vector<cl::Device> contestants() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  const auto heddle = std::ranges::find_if(
      platforms, [](const cl::Platform& platform) { return platform.getInfo<CL_PLATFORM_NAME>() == "Heddle"; });
  if (heddle == platforms.end() || platforms.size() < 2)
    throw std::runtime_error("the loader must list Heddle and another platform; see OCL_ICD_VENDORS");
  std::rotate(platforms.begin(), heddle, heddle + 1);

  std::vector<cl::Device> contestants;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    if (devices.empty()) continue;
    contestants.push_back(devices.front());
    fmt::print("{}. {} {}\n", contestants.size(), platform.getInfo<CL_PLATFORM_NAME>(),
               devices.front().getInfo<CL_DRIVER_VERSION>());
  }
  return contestants;
}

// Prints a row, and gives Heddle's speed-up over the quickest peer; or NaN if no peer has the same results.
double race(const std::filesystem::path& path, const std::vector<cl::Device>& devices) {
  fmt::print("{:20}", path.stem().string());
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path.string());
  const Workload workload = parse_workload({std::istreambuf_iterator<char>(file), {}});
  const Measurement ours = measure(workload, devices.front());
  fmt::print("{:10.2f} ms", ours.seconds * 1e3);

  double quickest = INFINITY;
  bool is_right = false;
  for (const cl::Device& device : std::span(devices).subspan(1)) {
    const Measurement theirs = measure(workload, device);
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

int race_all(std::span<char*> paths) {
  if (paths.empty()) throw std::runtime_error("usage: heddle-race WORKLOAD.cl...");
  const std::vector<cl::Device> devices = contestants();
  double logarithms = 0;
  for (const char* path : paths) logarithms += std::log(race(path, devices));
  if (std::isnan(logarithms)) throw std::runtime_error("some results were wrong");
  fmt::print("Geometric mean over the quickest peer: {:.2f}x\n",
             std::exp(logarithms / static_cast<double>(paths.size())));
  return 0;
}

}  // namespace
}  // namespace heddle::benchmark

int main(int count, char** arguments) try {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  return heddle::benchmark::race_all({arguments + 1, arguments + count});
} catch (const cl::BuildError& error) {
  for (const auto& [device, log] : error.getBuildLog()) std::fprintf(stderr, "\n%s\n", log.c_str());
  return 1;
} catch (const cl::Error& error) {
  std::fprintf(stderr, "\n%s gave error %d\n", error.what(), error.err());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "\n%s\n", error.what());
  return 1;
}
