#include "linalg/principal.hpp"

#include "linalg/eigen.hpp"
#include "simd/multiply.hpp"
#include "support/rng.hpp"

namespace edml {

namespace {

/// Up to this width, principal axes come from a full eigendecomposition.
constexpr Index max_exact_pca_dims = 200;
/// Up to this width, the covariance matrix is formed explicitly.
constexpr Index max_explicit_covariance_dims = 1024;

/// Returns `count` sums of rows with random signs (CountSketch), to initialise subspace iteration.
Matrix<float> compute_count_sketch(simd::Rows rows, Index count) {
  Matrix<float> sums(count, rows.dims);
  Rng rng(0);
  for (Index i = 0; i < std::max(rows.count, count); ++i) {
    const float sign = rng.uniform(-1, 1) < 0 ? -1 : 1,
                *row = rows.values + i % rows.count * rows.stride;
    float* sum = sums.row(i % count).data();
    for (Index j = 0; j < rows.dims; ++j) sum[j] += sign * row[j];
  }
  return sums;
}

}  // namespace

std::vector<double> compute_column_means(const Points& points, int threads) {
  std::vector<double> mean(points.dims());
  parallel_blocks(points.dims(), 192, threads, [&](Index first, Index count, int) {
    for (Index i = 0; i < points.count(); ++i) {
      for (Index j = first; j < first + count; ++j) mean[j] += points.row(i)[j];
    }
  });
  for (double& value : mean) value /= static_cast<double>(points.count());
  return mean;
}

std::vector<double> subtract_column_means(Points& points, int threads) {
  const auto mean = compute_column_means(points, threads);
  const std::vector<float> rounded(mean.begin(), mean.end());
  parallel_blocks(points.count(), get_rows_per_block(points.dims()), threads,
                  [&](Index first, Index count, int) {
                    for (Index i = first; i < first + count; ++i) {
                      float* row = points.row(i);
                      std::transform(row, row + points.dims(), rounded.begin(), row, std::minus());
                    }
                  });
  return mean;
}

Matrix<double> compute_second_moments(simd::Rows points, int threads) {
  // Blocks are short enough for accurate float sums. Only the lower triangle is computed, in
  // strips.
  constexpr Index block_size = 1024, strip_size = 48;
  const Index dims = points.dims, strip_count = ceil_div(dims, strip_size),
              partition_count = std::clamp<Index>(points.count / block_size, 1,
                                                  std::max<Index>(8 / strip_count, 1));
  std::vector<Matrix<double>> sums(partition_count, Matrix<double>(dims, dims));
  parallel_for(partition_count * strip_count, threads, [&](Index task, int) {
    const Index partition = task % partition_count,
                top = (strip_count - 1 - task / partition_count) * strip_size,
                height = std::min(strip_size, dims - top),
                width = Points::get_padded_stride(top + height);
    for (Index first = partition * block_size; first < points.count;
         first += partition_count * block_size) {
      const Index count = std::min(block_size, points.count - first);
      const float* rows = points.values + first * points.stride;
      const auto block_sum = compute_product<float>({rows + top, height, count, 1, points.stride},
                                                    {rows, count, width, points.stride, 1});
      as_eigen(sums[partition]).block(top, 0, height, top + height) +=
          as_eigen(block_sum).leftCols(top + height).cast<double>();
    }
  });
  Matrix<double>& moments = sums[0];
  for (Index partition = 1; partition < partition_count; ++partition)
    as_eigen(moments) += as_eigen(sums[partition]);
  const auto count = static_cast<double>(std::max<Index>(points.count, 1));
  for (Index i = 0; i < dims; ++i) {
    for (Index j = 0; j <= i; ++j) moments(j, i) = moments(i, j) /= count;
  }
  return std::move(moments);
}

Matrix<double> compute_pair_covariance(const Points& points, std::span<const Pair> pairs,
                                       int threads) {
  Points differences(std::ssize(pairs), points.dims());
  for (Index p = 0; p < differences.count(); ++p) {
    const float* first = points.row(pairs[p][0]);
    std::transform(first, first + points.stride(), points.row(pairs[p][1]), differences.row(p),
                   std::minus());
  }
  Matrix<double> covariance = compute_second_moments(differences, threads);
  as_eigen(covariance) /= 2;
  return covariance;
}

SampleCovariance::SampleCovariance(simd::Rows centered, int threads) : rows_(centered) {
  if (centered.dims <= max_explicit_covariance_dims)
    matrix_ = from_eigen(as_eigen(compute_second_moments(centered, threads)).cast<float>());
}

Matrix<double> SampleCovariance::multiply_directions(const Matrix<double>& directions,
                                                     const std::vector<double>& weights,
                                                     int threads) const {
  const Matrix<double> weighted = from_eigen(as_eigen(directions) * as_diagonal(weights));
  Matrix<float> left;
  simd::Strided<float> right = as_strided(matrix_);
  if (matrix_.empty()) {
    Points scores;
    LinearMap(weighted).apply(rows_, scores, threads);
    left = from_eigen(as_eigen(scores.to_matrix()).transpose() / static_cast<float>(rows_.count));
    right = as_strided(rows_);
  } else {
    left = from_eigen(as_eigen(weighted).cast<float>());
  }
  Matrix<float> result(left.rows(), right.cols);
  parallel_blocks(right.cols, 256, threads, [&](Index first, Index count, int) {
    multiply<float>(as_strided(left),
                    {right.values + first, right.rows, count, right.row_stride, 1},
                    &result(0, first), result.cols());
  });
  return from_eigen(as_eigen(result).cast<double>() * as_diagonal(weights));
}

Eigenpairs SampleCovariance::compute_axes(const std::vector<double>& weights, Index count,
                                          int iterations, const Matrix<double>& warm_start,
                                          Monitor& monitor) const {
  const int threads = monitor.threads();
  constexpr Index min_oversampling = 8;
  constexpr int extra_iterations = 2;
  const Index width = ceil_div(count + min_oversampling, 16) * 16;  // fills the SIMD vectors
  Eigenpairs eigenpairs;
  if (rows_.dims <= std::max(max_exact_pca_dims, 3 * width / 2)) {
    const Matrix<double> covariance = matrix_.empty()
                                          ? compute_second_moments(rows_, threads)
                                          : from_eigen(as_eigen(matrix_).cast<double>());
    eigenpairs = compute_symmetric_eigenpairs(
        from_eigen(as_diagonal(weights) * as_eigen(covariance) * as_diagonal(weights)));
  } else {
    Matrix<double> basis,
        projected = from_eigen(as_eigen(compute_count_sketch(rows_, width)).cast<double>() *
                               as_diagonal(weights));
    if (const Index warm_count = std::min(warm_start.rows(), width); warm_count > 0)
      as_eigen(projected).topRows(warm_count) = as_eigen(warm_start).topRows(warm_count);
    for (int i = matrix_.empty() ? 0 : -extra_iterations; i < iterations; ++i) {
      basis = orthonormalize_rows(projected);
      projected = multiply_directions(basis, weights, threads);
      if (monitor.should_stop()) break;
    }
    // Rayleigh-Ritz step. Rotating `projected` instead of `basis` gains one more iteration.
    eigenpairs =
        compute_symmetric_eigenpairs(compute_product(as_strided(projected), as_transposed(basis)));
    eigenpairs.vectors.resize_rows(count);
    eigenpairs.vectors =
        orthonormalize_rows(compute_product(as_strided(eigenpairs.vectors), as_strided(projected)));
  }
  eigenpairs.values.resize(std::min(count, rows_.dims));
  eigenpairs.vectors.resize_rows(std::ssize(eigenpairs.values));
  return eigenpairs;
}

Eigenpairs compute_principal_axes(const Points& points, Index count, int threads) {
  Monitor monitor({.threads = threads});
  return compute_principal_axes(points, count, monitor);
}

Eigenpairs compute_principal_axes(const Points& points, Index count, Monitor& monitor) {
  constexpr int iterations = 8;
  const int threads = monitor.threads();
  Points rows = points;
  subtract_column_means(rows, threads);
  return SampleCovariance(rows, threads)
      .compute_axes(std::vector<double>(rows.dims(), 1), count, iterations, {}, monitor);
}

}  // namespace edml
