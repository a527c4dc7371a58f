#include "linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "simd/multiply.hpp"

namespace edml {

namespace {

template <class T>
simd::Strided<T> get_submatrix(const Matrix<T>& matrix, Index row, Index col, Index rows,
                               Index cols) {
  return {&matrix(row, col), rows, cols, matrix.cols(), 1};
}

/// Overwrites `matrix` with the inverse of its Cholesky factor, one row at a time.
template <class T>
void invert_factor_unblocked(Matrix<T>& matrix, double min_pivot) {
  const Index size = matrix.rows();
  std::vector<T> factor_row(size);
  for (Index i = 0; i < size; ++i) {
    const auto row = matrix.row(i);
    double pivot = row[i];
    for (Index j = 0; j < i; ++j) {
      T sum = 0;
      for (Index p = 0; p <= j; ++p) sum += row[p] * matrix(j, p);
      factor_row[j] = sum;
      pivot -= sum * sum;
    }
    const auto scale = static_cast<T>(1 / std::sqrt(std::max(min_pivot, pivot)));
    std::ranges::fill(row, 0);
    for (Index j = 0; j < i; ++j) {
      const T weight = scale * factor_row[j];
      for (Index p = 0; p <= j; ++p) row[p] -= weight * matrix(j, p);
    }
    row[i] = scale;
  }
}

/// Extends the inverse factor in the first `completed` rows by `count` more rows.
template <class T>
void extend_inverse_factor(Matrix<T>& matrix, Index completed, Index count, double min_pivot,
                           int threads) {
  constexpr Index strip_size = 48;  // multiplying in strips skips the zero upper triangle
  if (completed < 16 * strip_size) threads = 1;
  Matrix<T> off_diagonal(completed, count), factor(completed, count), diagonal_block(count, count);
  for (Index j = 0; j < completed; ++j) {
    for (Index i = 0; i < count; ++i) off_diagonal(j, i) = matrix(completed + i, j);
  }
  parallel_blocks(completed, strip_size, threads, [&](Index first, Index width, int) {
    multiply(get_submatrix(matrix, first, 0, width, first + width),
             get_submatrix(off_diagonal, 0, 0, first + width, count), &factor(first, 0), count);
  });
  if (completed > 0) diagonal_block = compute_product(as_transposed(factor), as_strided(factor));
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j <= i; ++j)
      diagonal_block(i, j) = matrix(completed + i, completed + j) - diagonal_block(i, j);
  }
  invert_factor_unblocked(diagonal_block, min_pivot);

  Matrix<T> update = completed > 0
                         ? compute_product(as_strided(diagonal_block), as_transposed(factor))
                         : Matrix<T>();
  for (T& value : update.values()) value = -value;
  parallel_blocks(completed, strip_size, threads, [&](Index first, Index width, int) {
    multiply(get_submatrix(update, 0, first, count, completed - first),
             get_submatrix(matrix, first, first, completed - first, width),
             &matrix(completed, first), matrix.cols());
  });
  for (Index i = 0; i < count; ++i) {
    const auto row_tail = matrix.row(completed + i).subspan(completed);
    std::ranges::fill(row_tail, 0);
    std::ranges::copy(diagonal_block.row(i), row_tail.begin());
  }
}

}  // namespace

template <Real T>
Matrix<T> compute_inverse_cholesky(Matrix<T> symmetric, double min_pivot, int threads) {
  const Index size = symmetric.rows(), block_size = size > 600 ? 96 : size > 200 ? 48 : 16;
  for (Index completed = 0; completed < size; completed += block_size) {
    extend_inverse_factor(symmetric, completed, std::min(block_size, size - completed), min_pivot,
                          threads);
  }
  return symmetric;
}

template <Real T>
double compute_half_log_determinant(const Matrix<T>& inverse) {
  double total = 0;
  for (Index i = 0; i < inverse.rows(); ++i) total -= std::log(inverse(i, i));
  return total;
}

template Matrix<float> compute_inverse_cholesky(Matrix<float>, double, int);
template Matrix<double> compute_inverse_cholesky(Matrix<double>, double, int);
template double compute_half_log_determinant(const Matrix<float>&);
template double compute_half_log_determinant(const Matrix<double>&);

}  // namespace edml
