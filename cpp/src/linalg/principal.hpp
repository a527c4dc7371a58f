// Covariance and principal components of a set of points.
#pragma once

#include "edml/supervision.hpp"
#include "linalg/decompose.hpp"
#include "simd/points.hpp"
#include "support/monitor.hpp"

namespace edml {

std::vector<double> compute_column_means(const Points& points, int threads = 1);
/// Subtracts the mean from `points` in place, and returns it.
std::vector<double> subtract_column_means(Points& points, int threads = 1);

/// Returns the mean of x x' over `points`, without centring them.
Matrix<double> compute_second_moments(simd::Rows points, int threads = 1);

/// Returns half the mean of (a - b)(a - b)' over `pairs`, which estimates the within-group
/// covariance if each pair lies in one group.
Matrix<double> compute_pair_covariance(const Points& points, std::span<const Pair> pairs,
                                       int threads = 1);

/// The covariance of centred rows, for repeated PCA under different column weights. The rows must
/// outlive this object.
class SampleCovariance {
 public:
  SampleCovariance(simd::Rows centered, int threads);

  /// Empty above 1024 dimensions, where it is cheaper to multiply by the rows.
  const Matrix<float>& matrix() const { return matrix_; }
  /// Returns the top `count` principal axes after scaling the columns by `weights`. They are exact
  /// in few dimensions. Otherwise they come from `iterations` of subspace iteration, initialised
  /// with the rows of `warm_start`, and from two more if `matrix()` is available.
  Eigenpairs compute_axes(const std::vector<double>& weights, Index count, int iterations,
                          const Matrix<double>& warm_start, Monitor& monitor) const;

 private:
  /// Multiplies each row of `directions` by the weighted covariance.
  Matrix<double> multiply_directions(const Matrix<double>& directions,
                                     const std::vector<double>& weights, int threads) const;

  simd::Rows rows_;
  Matrix<float> matrix_;
};

/// Returns the top min(count, dims) principal axes: exact in few dimensions, and otherwise by
/// subspace iteration.
Eigenpairs compute_principal_axes(const Points& points, Index count, int threads = 1);
/// The same, but iteration ends early if `monitor` requests a stop.
Eigenpairs compute_principal_axes(const Points& points, Index count, Monitor& monitor);

}  // namespace edml
