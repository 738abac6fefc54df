#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  Cache() {
    fs::create_directories(folder / "early");
    fs::create_directories(folder / "late");
    std::ofstream(folder / "late/value.h") << "#define VALUE 1\n";
  }
  ~Cache() override { fs::remove_all(folder); }

  std::uint32_t result(const std::string& options = "") const {
    Words out(1);
    const std::string paths = fmt::format(R"( -I "{0}/early" -I "{0}/late")", folder.string());
    run(*build("#include <value.h>\nkernel void k(global uint* out) { *out = VALUE; }", configuration, options + paths),
        {}, {&out});
    return out[0];
  }

  std::map<fs::path, fs::file_time_type> entries() const {
    std::map<fs::path, fs::file_time_type> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(configuration.cache_folder))
      if (entry.path().extension() != ".timestamp") found[entry.path()] = entry.last_write_time();
    return found;
  }

  const fs::path folder = fs::path(testing::TempDir()) / fmt::format("heddle cache {}", getpid());
  Configuration configuration{.cache_folder = folder / "cache"};
};

TEST_F(Cache, ASecondBuildWritesNothing) {
  EXPECT_EQ(result(), 1U);
  const auto first = entries();
  EXPECT_THAT(first, testing::Not(testing::IsEmpty()));
  EXPECT_EQ(result(), 1U);
  EXPECT_EQ(entries(), first);
}

TEST_F(Cache, KeepsWhatIsKnownOfAProgramAndItsVariables) {
  const char* source = R"(global uint total = 40;
                          kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(global uint* out, uint n) {
                            *out = total += n;
                          }
                          kernel void other(local float4* restrict shared) { printf("%s", "text"); })";
  for (const char* round : {"cold", "cached"}) {
    SCOPED_TRACE(round);
    const auto program = build(source, configuration, "-cl-std=CL3.0");
    const std::span<const KernelInfo> kernels = program->kernels();
    ASSERT_EQ(kernels.size(), 2U);
    EXPECT_EQ(kernels[0].required_local_size, (Extent{1, 1, 1}));
    EXPECT_TRUE(kernels[0].arguments[0].writes && !kernels[0].arguments[0].reads && !kernels[0].prints);
    EXPECT_TRUE(kernels[1].arguments[0].is_restrict && kernels[1].prints && !kernels[1].required_local_size);
    EXPECT_EQ(kernels[1].arguments[0].type_name, "float4*");
    EXPECT_EQ(program->program_variable_bytes(), 4U);
    Words out(1);
    run(*program, {}, {&out, 2U});
    EXPECT_EQ(out[0], 42U);
  }
}

TEST_F(Cache, SeesAChangedHeaderAndOneThatNewlyHidesIt) {
  EXPECT_EQ(result(), 1U);
  std::ofstream(folder / "late/value.h") << "#define VALUE 2\n";
  EXPECT_EQ(result(), 2U);
  std::ofstream(folder / "early/value.h") << "#define VALUE OPTION\n";
  EXPECT_EQ(result("-DOPTION=3"), 3U);
  EXPECT_EQ(result("-DOPTION=4"), 4U);
}

TEST_F(Cache, DamagedEntriesAreMadeAgain) {
  EXPECT_EQ(result(), 1U);
  for (const auto& [path, time] : entries())
    std::fstream(path, std::ios::in | std::ios::out).seekp(-2, std::ios::end) << "??";
  EXPECT_EQ(result(), 1U);
  for (const auto& [path, time] : entries()) fs::resize_file(path, 20);
  EXPECT_EQ(result(), 1U);
  for (const auto& [path, time] : entries()) EXPECT_GT(fs::file_size(path), 20U);
}

TEST_F(Cache, AFolderThatCannotBeMadeCostsOnlyTheCache) {
  configuration.cache_folder = folder / "late/value.h/cache";
  EXPECT_EQ(result(), 1U);
}

TEST_F(Cache, StaysNearItsLimit) {
  configuration.cache_limit_bytes = 10'000;
  for (int i = 0; i < 12; ++i) result(fmt::format("-DUNUSED={}", i));
  std::uintmax_t bytes = 0;
  for (const auto& [path, time] : entries()) bytes += fs::file_size(path);
  EXPECT_LT(bytes, 12'000U);
}

}  // namespace
}  // namespace heddle::compiler
