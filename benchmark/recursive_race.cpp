// Races one recursive task for a whole Cholesky factorisation against tiles of each fixed size. All run the same steps,
// with the same priorities, in turn, and each time is the best of the rounds.
#include <fmt/format.h>
#include <heddle/heddle.h>

#include <array>
#include <charconv>
#include <chrono>
#include <limits>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "examples/cholesky.h"

namespace heddle::benchmark {
namespace {

constexpr std::array<std::size_t, 8> tile_sides{32, 48, 64, 96, 128, 192, 256, 512};

// Without setting up and checking.
template <class Submit>
double milliseconds_to_factorise(std::size_t size, const Submit& submit) {
  const std::size_t row_stride = size + 8;  // Rows a power of two apart would share the caches' sets.
  std::vector<double> values = cholesky::matrix_of_ones_factor(size, row_stride);
  const Matrix<double> matrix(values, size, size, row_stride);
  const auto start = std::chrono::steady_clock::now();
  submit(matrix);
  matrix.release();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  if (!cholesky::is_ones_factor(values, size, row_stride)) throw std::runtime_error("the factor is wrong");
  return time.count();
}

void race_size(std::size_t size, std::size_t rounds) {
  const cholesky::Tasks fixed;
  const cholesky::RecursiveTasks recursive;
  double recursive_time = std::numeric_limits<double>::max();
  std::vector<double> times(tile_sides.size(), recursive_time);
  for (std::size_t round = 0; round < rounds; ++round) {
    recursive_time = std::min(recursive_time, milliseconds_to_factorise(size, recursive.factor));
    for (std::size_t index = 0; index < times.size(); ++index) {
      const std::size_t count = (size + tile_sides[index] - 1) / tile_sides[index];
      const auto in_tiles = [&](const Matrix<double>& matrix) { fixed.submit(matrix, count); };
      times[index] = std::min(times[index], milliseconds_to_factorise(size, in_tiles));
    }
  }
  fmt::print("{:6}{:9.2f}{:11.2f}{:11.2f}x\n", size, fmt::join(times, ""), recursive_time,
             recursive_time / std::ranges::min(times));
  std::fflush(stdout);
}

std::size_t positive_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number == 0)
    throw std::runtime_error("usage: heddle-recursive-race [ROUNDS [SIZE...]]");
  return number;
}

}  // namespace
}  // namespace heddle::benchmark

int main(int count, char** arguments) try {
  using namespace heddle::benchmark;
  const std::size_t rounds = count > 1 ? positive_number(arguments[1]) : 20;
  std::vector<std::size_t> sizes;
  for (int index = 2; index < count; ++index) sizes.push_back(positive_number(arguments[index]));
  if (sizes.empty()) sizes = {512, 1000, 1536, 2048, 3000};
  heddle::set_worker_count(heddle::WorkerKind::cuda, 0);
  fmt::print("Milliseconds on {} workers, by the tiles' largest side.\n{:>6}{:9}{:>11}{:>12}\n",
             heddle::workers().size(), "Matrix", fmt::join(tile_sides, ""), "Recursive", "Over best");
  for (const std::size_t size : sizes) race_size(size, rounds);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
