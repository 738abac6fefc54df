#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>

#include "compiler/testing/runner.h"
#include "support/temporary_folder.h"

namespace heddle::compiler {
namespace {

using testing::ElementsAre;

std::uint32_t low_bits(const void* address) {
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address));
}

TEST(ProgramVariables, AProgramWithOnlyConstantsHasNoBlock) {
  EXPECT_TRUE(build("constant uint table[2] = {1, 2}; kernel void k(global uint* p) { *p = table[*p]; }")
                  ->program_variables()
                  .empty());
}

TEST(ProgramVariables, LiveInTheBlockThatTheProgramHasFromTheStart) {
  const auto program =
      build("global uint total = 40; kernel void k(global uint* out) { *out = total += 2; }", {}, "-cl-std=CL3.0");
  const std::span<std::byte> block = program->program_variables();
  ASSERT_EQ(block.size(), sizeof(std::uint32_t));
  EXPECT_EQ(low_bits(block.data()) % max_alignment, 0U);

  Words out(1);
  run(*program, {}, {&out});
  std::uint32_t total = 0;
  std::memcpy(&total, block.data(), sizeof total);
  EXPECT_EQ(total, 42U);

  total = 100;
  std::memcpy(block.data(), &total, sizeof total);
  run(*program, {{64, 1, 1}, {64, 1, 1}, {std::uint64_t{1} << 40, 0, 0}}, {&out});  // Other code, with large ids.
  EXPECT_GE(out[0], 102U);
  EXPECT_EQ(program->program_variables().data(), block.data());
}

TEST(ProgramVariables, PointIntoTheirOwnProgramsBlockThoughItsCodeIsCached) {
  const char* source = R"(global uchar flag = 1;
                          global uint zeros[1000];
                          global uint numbers[3] __attribute__((aligned(8192))) = {5, 6, 7};
                          global uint* global cursor = &numbers[1];
                          global uint* constant fixed[2] = {&numbers[2], &zeros[999]};
                          constant char* global text = "text";
                          kernel void k(global uint* out, uint one) {
                            static global uint calls = 10;
                            out[0] = (ulong)numbers;
                            out[1] = ++*cursor + ++calls + flag;
                            out[2] = *fixed[one - 1] + ++*fixed[one];
                            out[3] = text[one];
                          })";
  const TemporaryFolder cache;
  std::vector<std::shared_ptr<Executable>> programs;
  for (const char* options : {"-cl-std=CL3.0", "-cl-std=CL3.0", "-cl-std=CL3.0 -g"}) {
    Executable& program = *programs.emplace_back(build(source, {.cache_folder = cache.path()}, options));
    const std::span<std::byte> block = program.program_variables();
    Words out(4);
    run(program, {}, {&out, 1U});
    EXPECT_THAT(out, ElementsAre(testing::_, 7 + 11 + 1, 7 + 1, 'e'));
    EXPECT_EQ(out[0] % 8192, 0U);
    EXPECT_LT(out[0] - low_bits(block.data()), block.size());
    EXPECT_EQ(program.program_variable_bytes(), 1U + 4000 + 12 + 8 + 8 + 4);
  }
}

}  // namespace
}  // namespace heddle::compiler
