#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "compiler/testing/kernel_generator.h"

namespace heddle::compiler {
namespace {

Words output_of(const GeneratedKernel& kernel, SimdLimit simd, std::uint32_t seed) {
  std::mt19937 random(seed);
  Words input(kernel.input_words);
  std::ranges::generate(input, random);
  Words output(kernel.output_words);
  const std::shared_ptr<Executable> program = build(
      kernel.source,
      {.simd = simd, .tuning_patience = simd != SimdLimit::none && seed % 4 == 0 ? 0 : 1e6, .always_vectorise = true},
      "-w");
  for (const std::uint32_t u : {seed % 8, seed % 8, (seed + 3) % 8}) run(*program, kernel.range, {&input, &output, u});
  return output;
}

TEST(Vectoriser, GivesTheResultsOfScalarCodeOnGeneratedKernels) {
  EXPECT_TRUE(rc::check([] {
    const auto seed = *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
    const SimdLimit simd = std::array{SimdLimit::widest, SimdLimit::avx2, SimdLimit::sse}[seed % 3];
    const GeneratedKernel kernel = generate_kernel(seed);
    RC_LOG() << kernel.source;
    const bool same = output_of(kernel, simd, seed) == output_of(kernel, SimdLimit::none, seed);
    RC_ASSERT(same);
  }));
}

}  // namespace
}  // namespace heddle::compiler
