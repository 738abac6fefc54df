// The four steps of a Cholesky factorisation A = transpose(U) U, on the upper triangle. They stand in for LAPACK's
// potrf, trsm, syrk and gemm, and like those they work in blocks, so that a large tile is no slower than a small one.
#pragma once

#include <heddle/heddle.h>

#include <cmath>
#include <utility>

namespace cholesky {

using heddle::by_columns;
using heddle::by_rows;
using Tile = heddle::MatrixView<double>;
using ConstTile = heddle::MatrixView<const double>;

// A block has at most this many rows, of twice the length. That is 256 KiB, which fits a core's second cache.
inline constexpr std::size_t block = 128;

// A multiple of four, since rows are taken four at a time.
inline std::size_t half_of(std::size_t size) { return size / 8 * 4; }

// These two take a view or a handle.
template <class Matrix>
std::pair<Matrix, Matrix> top_and_bottom(const Matrix& m) {
  return {m.slice(by_rows, 0, half_of(m.rows())), m.slice(by_rows, half_of(m.rows()), m.rows())};
}
template <class Matrix>
std::pair<Matrix, Matrix> left_and_right(const Matrix& m) {
  return {m.slice(by_columns, 0, half_of(m.columns())), m.slice(by_columns, half_of(m.columns()), m.columns())};
}

// The quarters of a square that are on or above its diagonal.
template <class Matrix>
struct Upper {
  explicit Upper(const Matrix& m)
      : first(left_and_right(top_and_bottom(m).first).first),
        corner(left_and_right(top_and_bottom(m).first).second),
        second(left_and_right(top_and_bottom(m).second).second) {}

  Matrix first, corner, second;
};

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

// c -= transpose(a) b
inline void update(ConstTile a, ConstTile b, Tile c) {
  if (b.columns() > 2 * block) {
    update(a, left_and_right(b).first, left_and_right(c).first);
    update(a, left_and_right(b).second, left_and_right(c).second);
  } else if (b.rows() > block) {
    update(top_and_bottom(a).first, top_and_bottom(b).first, c);
    update(top_and_bottom(a).second, top_and_bottom(b).second, c);
  } else {
    for (std::size_t i = 0; i < c.rows(); ++i) subtract_rows(&c(i, 0), a, i, b, a.rows());
  }
}

// c -= transpose(a) a
inline void update_upper(ConstTile a, Tile c) {
  if (a.columns() > 2 * block) {
    const auto [left, right] = left_and_right(a);
    const Upper parts(c);
    update_upper(left, parts.first);
    update(left, right, parts.corner);
    update_upper(right, parts.second);
  } else if (a.rows() > block) {
    update_upper(top_and_bottom(a).first, c);
    update_upper(top_and_bottom(a).second, c);
  } else {
    for (std::size_t i = 0; i < c.rows(); ++i)
      subtract_rows(&c(i, i), a, i, a.slice(by_columns, i, a.columns()), a.rows());
  }
}

// b = inverse(transpose(u)) b
inline void solve(ConstTile u, Tile b) {
  if (b.columns() > 2 * block) {
    solve(u, left_and_right(b).first);
    solve(u, left_and_right(b).second);
  } else if (b.rows() > block) {
    const auto [top, bottom] = top_and_bottom(b);
    const Upper parts(u);
    solve(parts.first, top);
    update(parts.corner, top, bottom);
    solve(parts.second, bottom);
  } else {
    for (std::size_t i = 0; i < b.rows(); ++i) {
      subtract_rows(&b(i, 0), u, i, b, i);
      for (std::size_t j = 0; j < b.columns(); ++j) b(i, j) /= u(i, i);
    }
  }
}

// a = U
inline void factor(Tile a) {
  if (a.rows() > block) {
    const Upper parts(a);
    factor(parts.first);
    solve(parts.first, parts.corner);
    update_upper(parts.corner, parts.second);
    factor(parts.second);
  } else {
    for (std::size_t i = 0; i < a.rows(); ++i) {
      subtract_rows(&a(i, i), a, i, a.slice(by_columns, i, a.columns()), i);
      const double pivot = std::sqrt(a(i, i));
      for (std::size_t j = i; j < a.columns(); ++j) a(i, j) /= pivot;
    }
  }
}

}  // namespace cholesky
