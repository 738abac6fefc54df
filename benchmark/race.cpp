// The program behind `heddle bench`: races Heddle against the other OpenCL platforms, and checks that results agree.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <span>

#include "benchmark/results.h"
#include "benchmark/runner.h"
#include "support/file_contents.h"
#include "support/temporary_folder.h"

namespace heddle::benchmark {
namespace {

namespace fs = std::filesystem;

struct Options {
  explicit Options(std::span<char*> arguments) {
    for (const std::string argument : arguments) {
      const std::string value = argument.substr(argument.find('=') + 1);
      if (argument.starts_with("--scale=")) {
        scale = std::strtod(value.c_str(), nullptr);
      } else if (argument.starts_with("--cuda=")) {
        cuda_kernels = value;
      } else if (argument.starts_with("--heddle=")) {
        heddle = value;
      } else if (argument.starts_with("--peers=")) {
        peers = value;
      } else if (argument.starts_with("--html=")) {
        html = value;
      } else if (argument == "--json") {
        json = true;
      } else {
        workloads.emplace_back(argument);
      }
    }
    if (workloads.empty() || !(scale > 0))
      throw std::runtime_error("usage: heddle-race [--scale=FACTOR] [--cuda=KERNELS.ptx] WORKLOAD.cl...");
  }

  double scale = 1;
  fs::path cuda_kernels;  // The peer, if the loader lists none.
  fs::path heddle;        // Its library; empty to take the loader's platforms as they are.
  fs::path peers;         // As OCL_ICD_VENDORS.
  fs::path html;
  bool json = false;
  std::vector<fs::path> workloads;
};

// The loader reads one folder, so Heddle and the peers are listed in a new one.
std::vector<Contestant> list_platforms(const Options& options) {
  if (options.heddle.empty()) return opencl_contestants();
  const TemporaryFolder vendors;
  int count = 0;
  const auto add = [&](const std::string& library) {
    std::ofstream(vendors.path() / fmt::format("{}.icd", count++)) << library << '\n';
  };
  const auto add_peer = [&](const fs::path& file) {
    std::string library = file;
    if (file.extension() == ".icd") std::getline(std::ifstream(file), library);
    if (fs::path(library).filename() != options.heddle.filename()) add(library);
  };
  add(options.heddle);
  std::error_code is_no_folder;
  for (const fs::directory_entry& file : fs::directory_iterator(options.peers, is_no_folder))
    if (file.path().extension() == ".icd") add_peer(file);
  if (is_no_folder) add_peer(options.peers);
  setenv("OCL_ICD_VENDORS", vendors.path().c_str(), 1);
  unsetenv("OCL_ICD_FILENAMES");
  return opencl_contestants();
}

std::vector<Contestant> find_contestants(const Options& options) {
  std::vector<Contestant> contestants = list_platforms(options);
#if HEDDLE_WITH_CUDA
  if (contestants.size() == 1 && !options.cuda_kernels.empty())
    contestants.push_back(cuda_contestant(contents_of(options.cuda_kernels)));
#endif
  if (contestants.size() == 1) std::fputs("No other platform is installed, so nothing is compared.\n", stderr);
  return contestants;
}

Workload read_workload(const fs::path& path, double scale) try {
  Workload workload = parse_workload(contents_of(path), scale);
  workload.name = path.stem();
  return workload;
} catch (const std::exception& error) {
  throw std::runtime_error(fmt::format("{}: {}", path.string(), error.what()));
}

Row race(const Workload& workload, const std::vector<Contestant>& contestants) {
  Row row{workload.name};
  Measurement ours;
  for (const Contestant& contestant : contestants) {
    Entry& entry = row.entries.emplace_back();
    try {
      const Measurement theirs = measure(workload, contestant);
      if (row.entries.size() == 1) ours = theirs;
      entry.seconds = theirs.seconds;
      entry.agrees = row.entries.size() == 1 || std::ranges::all_of(workload.checks, [&](const auto& check) {
                       const auto& [name, share] = check;
                       return ours.results.contains(name) && agree(ours.results.at(name), theirs.results.at(name),
                                                                   workload.arrays.at(name).element, share);
                     });
    } catch (const std::exception& error) {
      entry.error = fmt::format("{} on {}: {}", workload.name, contestant.name, error.what());
      fmt::print(stderr, "{}\n", entry.error);
    }
  }
  return row;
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
  const std::vector<Contestant> contestants = find_contestants(options);
  Results results;
  for (const Contestant& contestant : contestants) {
    results.platforms.push_back(contestant.name);
    fmt::print(table, "{}. {}\n", results.platforms.size(), contestant.name);
  }
  for (const Workload& workload : workloads) {
    const bool is_watched = isatty(STDERR_FILENO) != 0;
    if (is_watched) fmt::print(stderr, "[{}/{}] {}", results.rows.size() + 1, workloads.size(), workload.name);
    results.rows.push_back(race(workload, contestants));
    if (is_watched) std::fputs("\r\033[K", stderr);
    fmt::print(table, "{}\n", table_line(results.rows.back()));
  }
  if (const double mean = results.mean_speed_up(); !std::isnan(mean))
    fmt::print(table, "Geometric mean over the quickest peer: {:.2f}x\n", mean);
  if (options.json) fmt::print("{}\n", to_json(results));
  write_page(to_html(results), std::ios::trunc);
  if (std::ranges::any_of(results.rows, &Row::is_wrong)) throw std::runtime_error("some results were wrong");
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
