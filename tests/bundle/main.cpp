// The front of the GPU bundle: a program with a zip archive appended to it. It unpacks the archive, and runs the
// benchmark and the tests on the host's GPUs. It needs only glibc: no shell, tar or unzip.
//
// It ends with a line for each step, and then PASSED, or with status 1 FAILED or UNFINISHED. A step that reaches its
// limit is killed and reported as TIMED OUT, with what it had finished. The results are saved after each workload and
// each test, so a run that is killed leaves them whole.
//
// It has run only on the stand-in, with a script for compute-sanitizer and PoCL for NVIDIA's OpenCL driver.
#include <iostream>

#include "support/temporary_folder.h"
#include "tests/bundle/archive.h"
#include "tests/bundle/plan.h"

int main(int count, char** arguments) try {
  using namespace heddle::bundle;
  const std::optional<Options> options = parse_options({arguments + 1, arguments + count}, step_names());
  if (!options) return 0;
  const Driver driver = find_driver(options->driver);
  catch_interruptions();
  const heddle::TemporaryFolder folder;
  unpack_into(folder.path());
  std::ofstream(folder.path() / "heddle.icd") << (folder.path() / "libheddle.so.0").string() << '\n';
  Report report(options->results);
  take_steps({folder.path(), *options, driver}, report);
  return report.conclude() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "FAILED: " << error.what() << '\n';
  return 1;
}
