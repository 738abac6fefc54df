// Adds two vectors, a part to a task.
#include <heddle/heddle.h>

#include <algorithm>
#include <cstdio>
#include <vector>

using Floats = heddle::Vector<float>;

int main() try {
  const auto add = heddle::TaskType<heddle::Read<Floats>, heddle::Read<Floats>, heddle::Write<Floats>>("add").cpu(
      [](std::span<const float> x, std::span<const float> y, std::span<float> sum) {
        for (std::size_t i = 0; i < sum.size(); ++i) sum[i] = x[i] + y[i];
      });

  std::vector<float> x(100'000, 1.5F);
  std::vector<float> y(x.size(), 2.0F);
  std::vector<float> sum(x.size());
  {
    const auto xs = Floats(x).split(8);
    const auto ys = Floats(y).split(8);
    const auto sums = Floats(sum).split(8);
    for (std::size_t part = 0; part < 8; ++part) add(xs[part], ys[part], sums[part]);
  }  // The handles go, and leave their values in the vectors.

  const bool is_right = std::ranges::count(sum, 3.5F) == std::ssize(sum);
  std::printf("The sum is %s.\n", is_right ? "right" : "WRONG");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
