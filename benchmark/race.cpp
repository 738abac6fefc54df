// The program behind `heddle bench`: races Heddle against the other OpenCL platforms, and checks that results agree.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <list>
#include <span>

#include "benchmark/cores.h"
#include "benchmark/platform_process.h"
#include "benchmark/replace_file.h"
#include "benchmark/results.h"
#include "benchmark/runner.h"
#include "support/file_contents.h"
#include "support/temporary_folder.h"
#include "support/text.h"

namespace heddle::benchmark {
namespace {

namespace fs = std::filesystem;

struct Options {
  explicit Options(std::span<char*> arguments) {
    for (const std::string argument : arguments) {
      const std::string value = argument.substr(argument.find('=') + 1);
      if (argument.starts_with("--scale=")) {
        scale = parse_number<double>(value).value_or(0);
        if (scale <= 0) throw std::runtime_error(argument + " is not a number above 0");
      } else if (argument.starts_with("--seconds=")) {
        least_time = std::chrono::duration<double>(parse_number<double>(value).value_or(-1));
        if (least_time.count() < 0) throw std::runtime_error(argument + " is not a number of 0 or more");
      } else if (argument.starts_with("--progress=")) {
        progress = value;
      } else if (argument.starts_with("--cuda=")) {
        cuda_kernels = value;
      } else if (argument.starts_with("--heddle=")) {
        heddle = value;
      } else if (argument.starts_with("--peer=")) {
        peers.push_back(value);
      } else if (argument.starts_with("--html=")) {
        html = value;
      } else if (argument == "--cores") {
        wants_curve = true;
      } else if (argument == "--json") {
        json = true;
      } else {
        workloads.emplace_back(argument);
      }
    }
    if (workloads.empty())
      throw std::runtime_error("usage: heddle-race [--scale=FACTOR] [--cuda=KERNELS.ptx] WORKLOAD.cl...");
  }

  double scale = 1;
  std::chrono::duration<double> least_time{1};  // Of a workload's timed runs on one platform.
  fs::path cuda_kernels;                        // The peer, if the loader lists none.
  fs::path heddle;                              // Its library; empty to take the loader's platforms as they are.
  std::vector<std::string> peers;               // Their libraries.
  fs::path html;
  fs::path progress;  // Holds the JSON of the rows that have been printed.
  bool json = false;
  bool wants_curve = false;  // Over the number of cores.
  std::vector<fs::path> workloads;
};

std::vector<Contestant> contestants_of(const std::string& library) {
  const TemporaryFolder vendors;
  std::ofstream(vendors.path() / "only.icd") << library << '\n';
  setenv("OCL_ICD_VENDORS", (vendors.path() / "").c_str(), 1);  // NVIDIA's loader needs the slash.
  unsetenv("OCL_ICD_FILENAMES");
  return opencl_contestants();
}

std::vector<Contestant> heddle_contestants(const Options& options) {
  return options.heddle.empty() ? opencl_contestants() : contestants_of(options.heddle);
}

// Heddle's comes first. A peer that cannot be opened is left out, with the reason.
std::list<PlatformProcess> open_platforms(const Options& options, std::span<const Workload> workloads) {
  std::list<PlatformProcess> platforms;
  try {
    platforms.emplace_back([&] { return heddle_contestants(options); }, workloads);
    if (!platforms.front().names().front().starts_with("Heddle "))
      throw std::runtime_error("the loader lists only other platforms");
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("cannot open Heddle: {}{}", error.what(),
                    options.heddle.empty() ? "; OCL_ICD_VENDORS=FOLDER/ says where it looks" : ""));
  }
  for (const std::string& library : options.peers) {
    try {
      platforms.emplace_back([&library] { return contestants_of(library); }, workloads);
    } catch (const std::runtime_error& error) {
      fmt::print(stderr, "heddle: {} is left out: {}\n", library, error.what());
    }
  }
  const auto is_alone = [&] { return platforms.size() == 1 && platforms.front().names().size() == 1; };
#if HEDDLE_WITH_CUDA
  if (is_alone() && !options.cuda_kernels.empty())
    platforms.emplace_back([&] { return std::vector{cuda_contestant(contents_of(options.cuda_kernels))}; }, workloads);
#endif
  if (is_alone()) std::fputs("There is no other platform that works, so nothing is compared.\n", stderr);
  return platforms;
}

// Beside the platform's buffers there are up to six copies of those that are checked: the first and last results in
// its process, here, and Heddle's.
void require_memory_for(const Workload& workload) {
  double needed = 0;
  for (const auto& [name, array] : workload.arrays)
    needed += static_cast<double>(array.count) * static_cast<double>(array.element_bytes()) *
              (workload.checks.contains(name) ? 7 : 1);
  const auto present = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (needed > present)
    throw std::runtime_error(fmt::format("its buffers and their checks need {:.1f} GB, and this machine has {:.1f} GB",
                                         needed / 1e9, present / 1e9));
}

Workload read_workload(const fs::path& path, double scale) try {
  Workload workload = parse_workload(text_of_file(path), scale);
  workload.name = path.stem();
  require_memory_for(workload);
  return workload;
} catch (const std::exception& error) {
  throw std::runtime_error(fmt::format("{}: {}", path.string(), error.what()));
}

Row race(const Workload& workload, std::list<PlatformProcess>& platforms, const Options& options) {
  Row row{workload.name, workload.scale};
  std::optional<Measurement> ours;
  for (PlatformProcess& platform : platforms) {
    for (std::size_t contestant = 0; contestant < platform.names().size(); ++contestant) {
      Entry& entry = row.entries.emplace_back();
      try {
        Measurement measured = platform.measure(workload, contestant, options.least_time);
        const bool is_heddle = row.entries.size() == 1;
        entry.seconds = measured.seconds;
        entry.agrees =
            is_heddle ? agree(measured.last, measured.first, workload) : ours && agree(*ours, measured, workload);
        if (is_heddle) ours = std::move(measured);
      } catch (const std::exception& error) {
        entry.error = fmt::format("{} on {}: {}", workload.name, platform.names()[contestant], error.what());
        fmt::print(stderr, "{}\n", entry.error);
      }
    }
  }
  return row;
}

// Heddle alone, in a new process for each number of cores.
void add_curve(Results& results, std::span<const Workload> workloads, const Options& options) {
  results.cores = core_counts(usable_cores());
  for (const std::uint32_t cores : results.cores) {
    const auto open = [&] {
      keep_to_cores(cores);
      return heddle_contestants(options);
    };
    PlatformProcess heddle(open, workloads);
    for (std::size_t index = 0; index < workloads.size(); ++index) {
      const Workload& workload = workloads[index];
      Entry& entry = results.rows[index].by_cores.emplace_back();
      try {
        const Measurement measured = heddle.measure(workload, 0, options.least_time);
        entry = {measured.seconds, agree(measured.last, measured.first, workload)};
      } catch (const std::exception& error) {
        entry.error = fmt::format("{} on {} of the cores: {}", workload.name, cores, error.what());
        fmt::print(stderr, "{}\n", entry.error);
      }
    }
  }
}

int race_all(const Options& options) {
  std::vector<Workload> workloads;
  workloads.reserve(options.workloads.size());
  for (const fs::path& path : options.workloads) workloads.push_back(read_workload(path, options.scale));
  const auto write_page = [&](const std::string& page, std::ios::openmode mode) {
    if (!options.html.empty() && !(std::ofstream(options.html, mode) << page << std::flush))
      throw std::system_error(errno, std::generic_category(), "cannot write '" + options.html.string() + "'");
  };
  write_page("", std::ios::app);  // So that a bad path costs no race.

  std::FILE* table = options.json ? stderr : stdout;  // It is the progress too.
  std::list<PlatformProcess> platforms = open_platforms(options, workloads);
  Results results;
  for (const PlatformProcess& platform : platforms) {
    for (const std::string& name : platform.names()) {
      results.platforms.push_back(name);
      fmt::print(table, "{}. {}\n", results.platforms.size(), name);
    }
  }
  for (const Workload& workload : workloads) {
    const bool is_watched = isatty(STDERR_FILENO) != 0;
    if (is_watched) fmt::print(stderr, "[{}/{}] {}", results.rows.size() + 1, workloads.size(), workload.name);
    results.rows.push_back(race(workload, platforms, options));
    if (!options.progress.empty()) replace_file(options.progress, to_json(results));
    if (is_watched) std::fputs("\r\033[K", stderr);
    fmt::print(table, "{}\n", table_line(results.rows.back(), options.scale));
  }
  if (const double mean = results.mean_speed_up(); !std::isnan(mean))
    fmt::print(table, "Geometric mean over the quickest peer: {:.2f}x\n", mean);
  if (options.wants_curve) {
    add_curve(results, workloads, options);
    fmt::print(table, "{}", curve_table(results));
  }
  if (options.json) fmt::print("{}\n", to_json(results));
  write_page(to_html(results), std::ios::trunc);
  if (std::ranges::any_of(results.rows, &Row::is_wrong))
    throw std::runtime_error("some workloads failed, or their results were wrong");
  return 0;
}

}  // namespace
}  // namespace heddle::benchmark

int main(int count, char** arguments) try {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  return heddle::benchmark::race_all(heddle::benchmark::Options({arguments + 1, arguments + count}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "heddle: %s\n", error.what());
  return 1;
}
