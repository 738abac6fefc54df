#include "tests/differential/reference.h"

#include <fstream>

#include "tests/differential/child.h"

namespace heddle::differential {
namespace {

namespace fs = std::filesystem;

// The driver has the built-in functions and UBSan's library, so there is nothing to link.
Ending compile_as_c(const Case& test, const fs::path& folder) {
  std::ofstream(folder / "kernel.c") << test.source;
  return run_program(
      folder / "log",
      {HEDDLE_GCC, "-std=gnu11", "-O0", "-w", "-Wno-psabi", "-pipe", "-shared", "-fPIC", "-nostdlib", "-fsigned-char",
       "-ffp-contract=off", test.setup.is_lenient ? "-fwrapv" : "-fno-wrapv",
       "-fsanitize=undefined,bounds-strict,float-cast-overflow", "-fno-sanitize-recover=all", "-include",
       fs::path(HEDDLE_DIFFERENTIAL_FOLDER) / "reference/prelude.h", folder / "kernel.c", "-o", folder / "kernel.so"});
}

Ending run_driver(const Setup& setup, bool backwards, Buffers& buffers, const fs::path& folder) {
  std::vector<std::string> words{HEDDLE_REFERENCE_DRIVER, folder / "kernel.so", folder / "buffers",
                                 backwards ? "1" : "0"};
  const auto add = [&](auto number) { words.push_back(std::to_string(number)); };
  for (const Extent& extent : {setup.global, setup.local, setup.offset}) std::ranges::for_each(extent, add);
  for (const std::string& buffer : buffers) add(buffer.size());
  for (const Launch& launch : setup.launches) {
    for (std::size_t argument = 0; argument < buffer_count; ++argument) add(launch.buffer_for(argument));
    std::ranges::for_each(setup.scalars(launch), add);
  }

  std::fstream file(folder / "buffers", std::ios::in | std::ios::out | std::ios::trunc);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  for (const std::string& buffer : buffers) file << buffer;
  file.seekg(0);
  Ending ending = run_program(folder / "log", std::move(words));
  for (std::string& buffer : buffers) file.read(buffer.data(), std::ssize(buffer));
  return ending;
}

}  // namespace

std::variant<Buffers, Verdict> run_reference(const Case& test, const Buffers& initial, const fs::path& folder) {
  if (const Ending ending = compile_as_c(test, folder); ending.status != 0)
    return Verdict{Outcome::invalid, ending.output};
  // A kernel whose result depends on the order of its work-items has a race, which is the generator's fault.
  Buffers forwards = initial, backwards = initial;
  for (Buffers* buffers : {&forwards, &backwards})
    if (const Ending ending = run_driver(test.setup, buffers == &backwards, *buffers, folder); ending.status != 0)
      return Verdict{Outcome::undefined, ending.output};
  if (const std::optional<std::string> race = difference(test.setup, backwards, forwards))
    return Verdict{Outcome::undefined, "with the work-items run backwards, " + *race};
  return forwards;
}

}  // namespace heddle::differential
