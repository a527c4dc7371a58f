#include "kernel_methods/ridge.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/cholesky.hpp"
#include "linalg/eigen.hpp"
#include "linalg/principal.hpp"
#include "simd/multiply.hpp"

namespace edml {

namespace {

constexpr float kernel_constant_term = 0.3F;

simd::PairFunction make_matern_function(double gamma) {
  return {simd::PairFunctionKind::Matern, static_cast<float>(gamma), 0, 0};
}

/// Computes the lower triangle of the pairwise matrix. Some entries above it are also written.
Matrix<float> compute_lower_pairwise(simd::PairFunction function, const Points& points,
                                     int threads) {
  Matrix<float> values(points.count(), points.count());
  parallel_blocks(points.count(), 96, threads, [&](Index first, Index count, int) {
    compute_pairwise(function, points.slice(first, count), points.slice(0, first + count),
                     &values(first, 0), values.cols());
  });
  return values;
}

struct RidgeSolution {
  /// The lower triangular X with X' X = inverse(K + penalty * I).
  Matrix<float> factor;
  Matrix<float> weights;
};

RidgeSolution solve_ridge_system(const Points& points, const Matrix<float>& targets,
                                 const RidgeOptions& options, int threads) {
  Matrix<float> kernel =
      compute_lower_pairwise(make_matern_function(options.gamma), points, threads);
  for (Index i = 0; i < kernel.rows(); ++i) {
    for (float& value : kernel.row(i).first(i + 1)) value += kernel_constant_term;
    kernel(i, i) += static_cast<float>(options.penalty);
  }
  RidgeSolution solution = {compute_inverse_cholesky(std::move(kernel), options.penalty, threads),
                            {}};
  if (points.count() < 1000) threads = 1;
  const auto whitened_targets =
      compute_product(as_strided(solution.factor), as_strided(targets), threads);
  solution.weights =
      compute_product(as_transposed(solution.factor), as_strided(whitened_targets), threads);
  return solution;
}

}  // namespace

Matrix<float> KernelExpansion::compute_scores(const Points& rows, int threads) const {
  constexpr Index tile_rows = 120,
                  tile_columns = 256;  // a tile of kernel values that stays in cache
  Matrix<float> result(rows.count(), std::ssize(bias));
  parallel_blocks(rows.count(), tile_rows, threads, [&](Index first, Index count, int) {
    thread_local Buffer<float> tile(tile_rows * tile_columns);
    for (Index i = first; i < first + count; ++i) std::ranges::copy(bias, result.row(i).begin());
    for (Index start = 0; start < landmarks.count(); start += tile_columns) {
      const Index width = std::min(tile_columns, landmarks.count() - start);
      compute_pairwise(make_matern_function(gamma), rows.slice(first, count),
                       landmarks.slice(start, width), tile.data(), tile_columns);
      if (output_indices.empty()) {
        multiply<float>({tile.data(), count, width, tile_columns, 1},
                        {&weights(start, 0), width, weights.cols(), weights.cols(), 1},
                        &result(first, 0), result.cols(), true);
        continue;
      }
      for (Index i = 0; i < count; ++i) {
        for (Index l = 0; l < width; ++l)
          result(first + i, output_indices[start + l]) +=
              weights(start + l, 0) * tile[i * tile_columns + l];
      }
    }
  });
  return result;
}

RidgeFit fit_kernel_ridge(Points landmarks, const Matrix<float>& targets,
                          const RidgeOptions& options, int threads) {
  auto [factor, weights] = solve_ridge_system(landmarks, targets, options, threads);
  std::vector<float> precisions(factor.rows()), bias;
  for (Index i = 0; i < factor.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) precisions[j] += factor(i, j) * factor(i, j);
  }
  Matrix<float> leave_one_out_scores = targets;
  for (Index i = 0; i < targets.rows(); ++i) {
    for (Index c = 0; c < targets.cols(); ++c)
      leave_one_out_scores(i, c) -= weights(i, c) / precisions[i];
  }
  for (const double sum : compute_column_sums(weights))
    bias.push_back(kernel_constant_term * static_cast<float>(sum));
  return {{std::move(landmarks), std::move(weights), std::move(bias), options.gamma},
          std::move(leave_one_out_scores)};
}

KernelExpansion fit_nystrom_ridge(Points landmarks, const Points& rows,
                                  const Matrix<float>& targets, const std::vector<float>& weights,
                                  const RidgeOptions& options, int threads) {
  // The kernel columns are nearly collinear, so their float products would suffer cancellation.
  // Each column is therefore centred first, approximately, by its mean over the landmarks.
  constexpr Index row_block_size = 2048, column_block_size = 96;
  const Index landmark_count = landmarks.count(), output_count = targets.cols();
  const auto kernel = make_matern_function(options.gamma);
  Matrix<float> landmark_gram(landmark_count, landmark_count);
  compute_pairwise(kernel, landmarks, landmarks, landmark_gram.data(), landmark_count);
  std::vector<float> kernel_means;
  for (const double sum : compute_column_sums(landmark_gram))
    kernel_means.push_back(static_cast<float>(sum / static_cast<double>(landmark_count)));
  // The normal equations. The last column is the intercept.
  Matrix<double> normal_matrix(landmark_count + 1, landmark_count + 1),
      right_hand_side(landmark_count + 1, output_count);
  Points design;
  Matrix<float> weighted_targets(row_block_size, output_count);
  for (Index first = 0; first < rows.count(); first += row_block_size) {
    const Index height = std::min(row_block_size, rows.count() - first);
    design.reshape(height, landmark_count + 1);
    parallel_blocks(height, 128, threads, [&](Index offset, Index size, int) {
      compute_pairwise(kernel, rows.slice(first + offset, size), landmarks, design.row(offset),
                       design.stride());
      for (Index i = offset; i < offset + size; ++i) {
        const float sqrt_weight = std::sqrt(weights[first + i]);
        float* row = design.row(i);
        for (Index l = 0; l < landmark_count; ++l)
          row[l] = sqrt_weight * (row[l] - kernel_means[l]);
        std::fill(row + landmark_count, row + design.stride(), 0.F);
        row[landmark_count] = sqrt_weight;
        for (Index c = 0; c < output_count; ++c)
          weighted_targets(i, c) = sqrt_weight * targets(first + i, c);
      }
    });
    as_eigen(normal_matrix) +=
        static_cast<double>(height) * as_eigen(compute_second_moments(design, threads));
    parallel_blocks(landmark_count + 1, column_block_size, threads,
                    [&](Index offset, Index size, int) {
                      const auto block_products = compute_product<float>(
                          {design.row(0) + offset, size, height, 1, design.stride()},
                          {weighted_targets.data(), height, output_count, output_count, 1});
                      as_eigen(right_hand_side).middleRows(offset, size) +=
                          as_eigen(block_products).cast<double>();
                    });
  }
  // The diagonal jitter exceeds the rounding error of the float sums.
  const double jitter = 4e-6 * as_eigen(normal_matrix).diagonal().head(landmark_count).mean();
  as_eigen(normal_matrix).topLeftCorner(landmark_count, landmark_count) +=
      options.penalty * as_eigen(landmark_gram).cast<double>();
  as_eigen(normal_matrix).diagonal().head(landmark_count).array() += jitter;
  const auto factor = compute_inverse_cholesky(std::move(normal_matrix), jitter + 1e-9, threads);
  const Matrix<double> coefficients = compute_product(
      as_transposed(factor),
      as_strided(compute_product(as_strided(factor), as_strided(right_hand_side), threads)),
      threads);
  std::vector<float> bias;
  for (Index c = 0; c < output_count; ++c) {
    double sum = coefficients(landmark_count, c);
    for (Index l = 0; l < landmark_count; ++l) sum -= kernel_means[l] * coefficients(l, c);
    bias.push_back(static_cast<float>(sum));
  }
  return {std::move(landmarks),
          from_eigen(as_eigen(coefficients).topRows(landmark_count).cast<float>()), std::move(bias),
          options.gamma};
}

double compute_negative_log_marginal_likelihood(const Points& points, const Matrix<float>& targets,
                                                const RidgeOptions& options,
                                                std::span<double> gradient, int threads) {
  const RidgeSolution solution = solve_ridge_system(points, targets, options, threads);
  const Matrix<float>& factor = solution.factor;
  const Matrix<float>& weights = solution.weights;
  const Index count = points.count();
  const auto sample_size = static_cast<double>(count),
             free_output_count = static_cast<double>(targets.cols() - 1);
  const double data_fit =
      std::transform_reduce(targets.data(), targets.data() + targets.size(), weights.data(), 1e-9);
  const double loss = free_output_count *
                      (sample_size / 2 * std::log(data_fit) + compute_half_log_determinant(factor));
  if (gradient.empty()) return loss;

  // Lower triangle of 2 * d(loss)/dK, divided by free_output_count.
  Matrix<float> kernel_gradient(count, count), scaled_weights = weights;
  for (float& value : scaled_weights.values()) value *= static_cast<float>(-sample_size / data_fit);
  parallel_blocks(count, 48, threads, [&](Index first, Index height, int) {
    const Index depth = count - first, width = first + height;
    multiply<float>({&factor(first, first), height, depth, 1, count},
                    {&factor(first, 0), depth, width, count, 1}, &kernel_gradient(first, 0), count);
    multiply<float>(
        {&scaled_weights(first, 0), height, scaled_weights.cols(), scaled_weights.cols(), 1},
        {weights.data(), scaled_weights.cols(), width, 1, scaled_weights.cols()},
        &kernel_gradient(first, 0), count, true);
  });

  // dK / d(log scale of column j) = -exp(-r) * (gamma * difference in column j)^2.
  Matrix<float> pair_weights = compute_lower_pairwise(squared_euclidean, points, threads);
  const auto gamma = static_cast<float>(options.gamma);
  std::ranges::fill(gradient, 0);
  for (Index i = 0; i < count; ++i) {
    gradient.back() += free_output_count / 2 * options.penalty * kernel_gradient(i, i);
    float* row = pair_weights.row(i).data();
    for (Index j = 0; j < i; ++j) row[j] = -gamma * std::sqrt(row[j]);
    simd::kernels().apply_exp(row, i);
    for (Index j = 0; j < i; ++j) row[j] *= kernel_gradient(i, j);
    std::fill(row + i, row + count, 0.F);
  }
  const auto column_totals = compute_column_sums(pair_weights);
  const auto weighted_points =
      compute_product(as_strided(pair_weights), as_strided(points), threads);
  for (Index i = 0; i < count; ++i) {
    const double total =
        column_totals[i] + std::reduce(pair_weights.row(i).begin(), pair_weights.row(i).end(), 0.0);
    for (Index j = 0; j < points.dims(); ++j) {
      const double x = points.row(i)[j];
      gradient[j] -=
          free_output_count * gamma * gamma * x * (total * x - 2 * weighted_points(i, j));
    }
  }
  return loss;
}

}  // namespace edml
