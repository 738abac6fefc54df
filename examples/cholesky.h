// The steps of a tiled Cholesky factorisation A = transpose(U) U, on the upper triangle.
#pragma once

#include <heddle/heddle.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace cholesky {

using Tile = heddle::MatrixView<double>;
using ConstTile = heddle::MatrixView<const double>;

// Takes the `count` first rows of `b`, each times its element in column `i` of `a`, from `row`.
inline void subtract_rows(double* __restrict row, ConstTile a, std::size_t i, ConstTile b, std::size_t count) {
  const std::size_t width = b.columns();
  std::size_t k = 0;
  for (; k + 4 <= count; k += 4)
    for (std::size_t j = 0; j < width; ++j)
      row[j] -= a(k, i) * b(k, j) + a(k + 1, i) * b(k + 1, j) + a(k + 2, i) * b(k + 2, j) + a(k + 3, i) * b(k + 3, j);
  for (; k < count; ++k)
    for (std::size_t j = 0; j < width; ++j) row[j] -= a(k, i) * b(k, j);
}

// a = U, with zeros below the diagonal
inline void factor(Tile a) {
  for (std::size_t i = 0; i < a.rows(); ++i) {
    subtract_rows(&a(i, 0), a, i, a, i);
    const double pivot = std::sqrt(a(i, i));
    for (std::size_t j = 0; j < a.columns(); ++j) a(i, j) = j < i ? 0 : a(i, j) / pivot;
  }
}

// b = inverse(transpose(u)) b
inline void solve(ConstTile u, Tile b) {
  for (std::size_t i = 0; i < b.rows(); ++i) {
    subtract_rows(&b(i, 0), u, i, b, i);
    for (std::size_t j = 0; j < b.columns(); ++j) b(i, j) /= u(i, i);
  }
}

// c -= transpose(a) b
inline void update(ConstTile a, ConstTile b, Tile c) {
  for (std::size_t i = 0; i < c.rows(); ++i) subtract_rows(&c(i, 0), a, i, b, a.rows());
}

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

struct Tasks {
  using In = heddle::Read<heddle::Matrix<double>>;
  using InOut = heddle::ReadWrite<heddle::Matrix<double>>;

  heddle::TaskType<InOut> factor = heddle::TaskType<InOut>("cholesky factor").cpu(cholesky::factor);
  heddle::TaskType<In, InOut> solve = heddle::TaskType<In, InOut>("cholesky solve").cpu(cholesky::solve);
  heddle::TaskType<In, In, InOut> update = heddle::TaskType<In, In, InOut>("cholesky update").cpu(cholesky::update);

  // What the next step needs goes first.
  void submit(const heddle::Matrix<double>& matrix, std::size_t count) const {
    std::vector<std::vector<heddle::Matrix<double>>> tiles;
    for (const auto& band : matrix.split(heddle::by_rows, count))
      tiles.push_back(band.split(heddle::by_columns, count));
    for (std::size_t k = 0; k < count; ++k) {
      factor.priority(2)(tiles[k][k]);
      for (std::size_t j = k + 1; j < count; ++j) solve.priority(1)(tiles[k][k], tiles[k][j]);
      for (std::size_t i = k + 1; i < count; ++i)
        for (std::size_t j = i; j < count; ++j) update.priority(i == k + 1)(tiles[k][i], tiles[k][j], tiles[i][j]);
    }
  }
};

}  // namespace cholesky
