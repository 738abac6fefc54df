// Damaged SPIR-V through the whole compiler, down to machine code and PTX. Nothing is run. For a longer search,
// SPIRV_MUTANTS is "FIRST COUNT" and SPIRV_SEEDS a folder of other modules. After a crash, mutant.spv is the cause.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <sstream>
#include <vector>

#include "compiler/compiler.h"
#include "support/file_contents.h"

namespace heddle::compiler {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr std::size_t header_words = 5;
constexpr std::size_t bound_word = 3;

const char* variable_or(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

std::vector<Words> seeds() {
  std::vector<Words> all;
  const std::filesystem::directory_iterator folder(variable_or("SPIRV_SEEDS", HEDDLE_SPIRV_SEEDS));
  for (const std::filesystem::path& file : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    const std::string bytes = contents_of(file);
    Words& words = all.emplace_back(bytes.size() / sizeof(std::uint32_t));
    std::memcpy(words.data(), bytes.data(), words.size() * sizeof(std::uint32_t));
  }
  return all;
}

// Most changes keep the instructions' lengths, and so get past the first checks.
Words mutated(Words words, std::mt19937& random) {
  std::vector<std::size_t> starts;
  for (std::size_t at = header_words; at < words.size(); at += words[at] >> 16) starts.push_back(at);
  const auto below = [&](std::size_t end) { return static_cast<std::uint32_t>(random() % end); };
  const std::size_t start = starts[below(starts.size())];
  const std::size_t other = starts[below(starts.size())];
  const std::uint32_t length = words[start] >> 16;
  const std::uint32_t position = below(length);
  std::uint32_t& word = words[start + position];
  const auto first = words.begin() + static_cast<std::ptrdiff_t>(start);
  switch (below(8)) {
    case 0: word = static_cast<std::uint32_t>(random()); break;
    case 1: word ^= 1U << below(32); break;
    case 2: word += below(7) - 3; break;
    case 3: words[start] = length << 16 | (words[other] & 0xffff); break;
    case 4: words.erase(first, first + length); break;
    case 5: word = words[other + position % (words[other] >> 16)]; break;
    default: word = below(words[bound_word]);
  }
  return words;
}

// Gives the log if the module is refused, and nothing if all its kernels get code.
std::string refusal_of(Compiler& compiler, const Words& words) {
  const std::string_view bytes(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t));
  std::ofstream("mutant.spv") << bytes;
  const Result<Unit> unit = compiler.compile_spirv(bytes, "", {});
  if (unit.outcome != Outcome::success) return "refused: " + unit.log;
  const Result<std::shared_ptr<Executable>> program = compiler.load(unit.product);
  if (program.outcome != Outcome::success) return "refused: " + program.log;
  for (std::uint32_t index = 0; index < program.product->kernels().size(); ++index) {
    const KernelInfo& kernel = program.product->kernels()[index];
    const Extent size = kernel.required_local_size.value_or(Extent{64, 1, 1});
    const LaunchHeader launch{.global_size = size, .local_size = size, .group_count = {1, 1, 1}};
    std::vector<std::byte> block(kernel.block_bytes);
    std::memcpy(block.data(), &launch, sizeof launch);
    program.product->footprint(KernelId(index));
    program.product->cpu_code(KernelId(index), block);
    program.product->ptx(KernelId(index));
  }
  return "";
}

TEST(SpirvMutation, ADamagedModuleIsRefusedWithACauseOrGetsCode) {
  unsigned first = 0;
  unsigned count = 0;
  std::istringstream(variable_or("SPIRV_MUTANTS", "0 150")) >> first >> count;
  const std::unique_ptr<Compiler> compiler = open_compiler({});
  const std::vector<Words> modules = seeds();
  unsigned refused = 0;
  for (unsigned number = first; number < first + count; ++number) {
    SCOPED_TRACE(number);
    std::mt19937 random(number);
    const std::string log = refusal_of(*compiler, mutated(modules[number % modules.size()], random));
    if (log.empty()) continue;
    ++refused;
    EXPECT_THAT(log, testing::AllOf(testing::HasSubstr("error: "), testing::Not(testing::HasSubstr("internal error"))));
  }
  RecordProperty("refused", static_cast<int>(refused));
  EXPECT_GT(refused, count / 2);
  EXPECT_LT(refused, count);
}

}  // namespace
}  // namespace heddle::compiler
