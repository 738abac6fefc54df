// The tasks of a Cholesky factorisation, in tiles of one size or recursive, and a matrix to try them on.
#pragma once

#include <heddle/heddle.h>

#include <algorithm>
#include <vector>

#include "cholesky_steps.h"

namespace cholesky {

using Matrix = heddle::Matrix<double>;
using In = heddle::Read<Matrix>;
using InOut = heddle::ReadWrite<Matrix>;
using heddle::TaskType;

struct Tasks {
  TaskType<InOut> factor = TaskType<InOut>("cholesky factor").cpu(cholesky::factor);
  TaskType<In, InOut> solve = TaskType<In, InOut>("cholesky solve").cpu(cholesky::solve);
  TaskType<In, InOut> update_upper = TaskType<In, InOut>("cholesky update upper").cpu(cholesky::update_upper);
  TaskType<In, In, InOut> update = TaskType<In, In, InOut>("cholesky update").cpu(cholesky::update);

  // In `count` by `count` tiles. What the next step needs goes first.
  void submit(const Matrix& matrix, std::size_t count) const {
    std::vector<std::vector<Matrix>> tiles;
    for (const Matrix& band : matrix.split(by_rows, count)) tiles.push_back(band.split(by_columns, count));
    for (std::size_t k = 0; k < count; ++k) {
      factor.priority(2)(tiles[k][k]);
      for (std::size_t j = k + 1; j < count; ++j) solve.priority(1)(tiles[k][k], tiles[k][j]);
      for (std::size_t i = k + 1; i < count; ++i) {
        update_upper.priority(i == k + 1)(tiles[k][i], tiles[i][i]);
        for (std::size_t j = i + 1; j < count; ++j) update.priority(i == k + 1)(tiles[k][i], tiles[k][j], tiles[i][j]);
      }
    }
  }
};

// Each task can split itself, so `factor(matrix)` alone keeps every worker busy. It must outlive its tasks.
struct RecursiveTasks : Tasks {
  RecursiveTasks() {
    // A task that has started cannot split, so none should be a large share of the whole. A factorisation's tasks wait
    // for one another, and it needs many. The others' are independent, and halves will do.
    factor.split([this](const Matrix& a) { submit(a, std::clamp<std::size_t>(a.rows() / block, 4, 8)); },
                 [](auto a) { return a.rows() >= 2 * block; });
    // The steps are slow on less than half a block.
    const auto is_wide = [](heddle::Shape<2> written) { return written.columns() >= block; };
    solve.split(
        [this](const Matrix& u, const Matrix& b) {
          for (const Matrix& half : b.split(by_columns, 2)) solve(u, half);
        },
        [=](auto /*u*/, auto b) { return is_wide(b); });
    update_upper.split(
        [this](const Matrix& a, const Matrix& c) {
          const auto [left, right] = left_and_right(a);
          const Upper parts(c);
          update(left, right, parts.corner);
          update_upper(left, parts.first);
          update_upper(right, parts.second);
        },
        [=](auto /*a*/, auto c) { return is_wide(c); });
    update.split(
        [this](const Matrix& a, const Matrix& b, const Matrix& c) {
          for (std::size_t i = 0; i < 2; ++i)
            for (std::size_t j = 0; j < 2; ++j)
              update(a.split(by_columns, 2)[i], b.split(by_columns, 2)[j],
                     c.split(by_rows, 2)[i].split(by_columns, 2)[j]);
        },
        [=](auto /*a*/, auto /*b*/, auto c) { return is_wide(c); });
  }
  RecursiveTasks(const RecursiveTasks&) = delete;
  RecursiveTasks& operator=(const RecursiveTasks&) = delete;
};

// Element (i, j) is min(i, j) + 1, so its factor is all ones.
inline std::vector<double> matrix_of_ones_factor(std::size_t size, std::size_t row_stride) {
  std::vector<double> values(size * row_stride);
  for (std::size_t i = 0; i < size; ++i)
    for (std::size_t j = 0; j < size; ++j) values[i * row_stride + j] = static_cast<double>(std::min(i, j) + 1);
  return values;
}

inline bool is_ones_factor(const std::vector<double>& values, std::size_t size, std::size_t row_stride) {
  for (std::size_t i = 0; i < size; ++i)
    for (std::size_t j = i; j < size; ++j)
      if (values[i * row_stride + j] != 1) return false;
  return true;
}

}  // namespace cholesky
