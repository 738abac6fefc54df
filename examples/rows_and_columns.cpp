// Works on a matrix by rows and by columns in turn. Both partitions live at once, and need no call between them.
#include <heddle/heddle.h>

#include <vector>

#include "report.h"

using namespace heddle;

bool example() {
  const auto sum_along_rows = TaskType<ReadWrite<Matrix<int>>>("sum along rows").cpu([](MatrixView<int> band) {
    for (std::size_t i = 0; i < band.rows(); ++i)
      for (std::size_t j = 1; j < band.columns(); ++j) band(i, j) += band(i, j - 1);
  });
  const auto program = OpenClProgram::from_source(R"(
    kernel void sum_down(global int* band, ulong row_stride, int rows) {
      global int* column = band + get_global_id(0);
      for (int i = 1; i < rows; ++i) column[i * row_stride] += column[(i - 1) * row_stride];
    })");
  const auto sum_down_columns =
      TaskType<ReadWrite<Matrix<int>>, int>("sum down columns").opencl(program, "sum_down", [](auto band, int) {
        return NdRange{{band.columns()}};
      });

  constexpr int height = 30;
  constexpr int width = 50;
  constexpr int leading_dimension = 64;
  std::vector<int> values(height * leading_dimension);
  values[0] = 1;
  const Matrix<int> matrix(values, height, width, leading_dimension);
  const auto rows = matrix.split(by_rows, 4);
  const auto columns = matrix.split_into(by_columns, {10, 25, 15});
  for (int round = 0; round < 2; ++round) {
    for (const Matrix<int>& band : rows) sum_along_rows(band);
    for (const Matrix<int>& band : columns) sum_down_columns(band, height);
  }

  // One round fills the matrix with ones, and the next sums those.
  const auto result = matrix.acquire();
  for (int i = 0; i < height; ++i)
    for (int j = 0; j < width; ++j)
      if (result(i, j) != (i + 1) * (j + 1)) return false;
  return true;
}

int main() { return report(example); }
