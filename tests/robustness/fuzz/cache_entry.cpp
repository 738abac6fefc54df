#include "compiler/cache/disk_cache.h"
#include "compiler/kernel/description.h"
#include "tests/robustness/fuzz/fuzz.h"

namespace heddle {
namespace {

using namespace compiler;

std::string repacked(std::string_view field) {
  Description description;
  Packer{field}(description);
  Packer packer;
  packer(description);
  return packer.packed;
}

}  // namespace

// The input is tried as a file, as what follows a right checksum, and as a program's description.
void fuzz(std::string_view input) {
  const std::string summed =
      "heddle cache 1\n" + CacheKey().add("name").add(input).digest() + '\n' + std::string(input);
  for (const std::string_view file : {input, std::string_view(summed)})
    if (const auto fields = DiskCache::decode("name", file))
      expect(DiskCache::encode("name", *fields) == file, "an entry that is accepted is one that we write");
  expect(!input.empty() || DiskCache::decode("name", summed), "the target knows the format");

  std::string once;
  try {
    once = repacked(input);
  } catch (const Error&) {
    return;
  }
  expect(repacked(once) == once, "a description survives packing");
}

}  // namespace heddle
