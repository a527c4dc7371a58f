// Kernel ridge regression, with the Matern 3/2 kernel (1 + r) exp(-r) plus a constant.
#pragma once

#include "linalg/rowwise.hpp"
#include "simd/points.hpp"

namespace edml {

struct RidgeOptions {
  /// The inverse length scale: r = gamma * distance.
  double gamma;
  /// The L2 regularisation strength, which is also the Gaussian process's noise variance.
  double penalty;
};

/// scores(x) = bias + the sum over landmarks of weights * kernel(x, landmark).
struct KernelExpansion {
  Points landmarks;
  /// Shape (landmarks, outputs).
  Matrix<float> weights;
  std::vector<float> bias;
  double gamma = 1;
  /// If not empty, landmark l contributes only to output_indices[l], and `weights` has one column.
  Labels output_indices = {};

  /// Returns shape (rows, outputs). A row's scores are bit-identical in any batch of rows.
  Matrix<float> compute_scores(const Points& rows, int threads = 1) const;
};

struct RidgeFit {
  KernelExpansion expansion;
  /// The closed-form leave-one-out prediction for each landmark.
  Matrix<float> leave_one_out_scores;
};

/// Exact kernel ridge regression, with one row of `targets` per landmark.
RidgeFit fit_kernel_ridge(Points landmarks, const Matrix<float>& targets,
                          const RidgeOptions& options, int threads);

/// Nystrom (subset of regressors) kernel ridge regression: fits `targets` for all `rows`, with
/// sample weights `weights`, using one basis function per landmark.
KernelExpansion fit_nystrom_ridge(Points landmarks, const Points& rows,
                                  const Matrix<float>& targets, const std::vector<float>& weights,
                                  const RidgeOptions& options, int threads);

/// The negative log marginal likelihood of a Gaussian process, up to a constant, for centred
/// `targets` with their scale profiled out. If `gradient` is not empty, it receives the derivative
/// with respect to the log scale of each column, followed by that with respect to log(penalty).
double compute_negative_log_marginal_likelihood(const Points& points, const Matrix<float>& targets,
                                                const RidgeOptions& options,
                                                std::span<double> gradient, int threads);

}  // namespace edml
