// The subcommands but for run. Each gives the exit status, or throws a std::exception that names the cause.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::cli {

int info(bool json);

int cache(bool clear, bool json);

struct CompileOptions {
  std::string file;
  std::string build_options;
  std::string kernel;  // Empty for all.
  std::vector<std::uint64_t> global{1024};
  std::vector<std::uint64_t> local;
  std::vector<std::string> arguments;  // NAME=INTEGER
  bool assembly = false;
  bool ptx = false;
  bool json = false;
};

int compile(const CompileOptions& options);

struct BenchOptions {
  std::vector<std::string> workloads;
  std::string html;
  double scale = 1;
  bool wants_curve = false;
  bool json = false;
};

int bench(const BenchOptions& options);

struct ConformanceOptions {
  std::string platform;  // Empty for this Heddle.
  std::string filter;
  std::string junit;
  bool json = false;
};

int conformance(const ConformanceOptions& options);

}  // namespace heddle::cli
