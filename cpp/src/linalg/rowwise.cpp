#include "linalg/rowwise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "simd/kernels.hpp"
#include "support/parallel.hpp"

namespace edml {

namespace {

/// Calls `task(first, count)` on blocks of rows that are large enough to amortise the threading.
template <class Task>
void parallel_row_blocks(Index rows, Index cols, int threads, Task task) {
  parallel_blocks(cols > 0 ? rows : 0, 32768 / (cols + 8) + 1, threads,
                  [&](Index first, Index count, int) { task(first, count); });
}

}  // namespace

template <Real T>
void normalize_sum(std::span<T> row) {
  const T total = std::reduce(row.begin(), row.end());
  if (total < T(1e-30)) {
    std::ranges::fill(row, 1 / static_cast<T>(row.size()));
    return;
  }
  const T inverse_total = 1 / total;
  for (T& value : row) value *= inverse_total;
}

void normalize_rows(Matrix<float>& values) {
  simd::kernels().normalize_rows(values.data(), values.rows(), values.cols());
}

template <Real T>
Matrix<T> softmax(Matrix<T> scores, double inverse_temperature, int threads) {
  parallel_row_blocks(scores.rows(), scores.cols(), threads, [&](Index first, Index count) {
    if constexpr (std::is_same_v<T, float>) {
      simd::kernels().softmax_rows(&scores(first, 0), count, scores.cols(),
                                   static_cast<T>(inverse_temperature));
    } else {
      for (Index i = first; i < first + count; ++i) {
        const T row_max = std::ranges::max(scores.row(i));
        for (T& value : scores.row(i))
          value = std::exp(std::max(-700.0, (value - row_max) * inverse_temperature));
        normalize_sum(scores.row(i));
      }
    }
  });
  return scores;
}

template void normalize_sum(std::span<float>);
template void normalize_sum(std::span<double>);
template Matrix<float> softmax(Matrix<float>, double, int);
template Matrix<double> softmax(Matrix<double>, double, int);

Matrix<float> compute_smoothed_log(Matrix<float> probabilities, double smoothing, int threads) {
  const Index cols = probabilities.cols();
  const auto offset = static_cast<float>(smoothing / static_cast<double>(cols));
  parallel_row_blocks(probabilities.rows(), cols, threads, [&](Index first, Index count) {
    for (float& value : probabilities.values().subspan(first * cols, count * cols)) value += offset;
    simd::kernels().apply_log(&probabilities(first, 0), count * cols);
  });
  return probabilities;
}

Labels argmax(const Matrix<float>& values, int threads) {
  Labels labels(values.rows());
  parallel_row_blocks(values.rows(), values.cols(), threads, [&](Index first, Index count) {
    simd::kernels().find_row_argmaxes(&values(first, 0), count, values.cols(), &labels[first]);
  });
  return labels;
}

Matrix<float> encode_one_hot(const Labels& labels, Index columns) {
  Matrix<float> result(std::ssize(labels), columns);
  for (Index i = 0; i < result.rows(); ++i) {
    if (labels[i] >= 0) result(i, labels[i]) = 1;
  }
  return result;
}

std::vector<double> compute_column_sums(const Matrix<float>& values) {
  std::vector<double> sums(values.cols());
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index c = 0; c < values.cols(); ++c) sums[c] += values(i, c);
  }
  return sums;
}

double compute_mean_confidence(const Matrix<float>& probabilities) {
  double total = 0;
  for (Index i = 0; const auto column : argmax(probabilities)) total += probabilities(i++, column);
  return total / static_cast<double>(probabilities.rows());
}

void match_column_sums(Matrix<float>& probabilities, const std::vector<double>& target_sums,
                       int iterations) {
  std::vector<float> factors(target_sums.size());
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const auto current_sums = compute_column_sums(probabilities);
    for (std::size_t c = 0; c < target_sums.size(); ++c)
      factors[c] = static_cast<float>((target_sums[c] + 1e-6) / (current_sums[c] + 1e-6));
    for (Index i = 0; i < probabilities.rows(); ++i) {
      const auto row = probabilities.row(i);
      std::ranges::transform(row, factors, row.begin(), std::multiplies());
    }
    normalize_rows(probabilities);
  }
}

}  // namespace edml
