// Planted clusters and reference computations for the tests of the guided learner's stages.
#pragma once

#include <cmath>

#include "kernel_methods/ridge.hpp"
#include "learners/guided/fit_context.hpp"
#include "samples.hpp"

namespace edml::guided {

/// Unit-variance Gaussian clusters. Row i is in cluster i % `cluster_count`, and cluster c is
/// shifted by `separation` along column c.
struct PlantedClusters {
  PlantedClusters(Index row_count, Index column_count, int cluster_count, double separation)
      : data(make_random_matrix(row_count, column_count)), labels(row_count) {
    for (Index i = 0; i < row_count; ++i) {
      labels[i] = static_cast<std::int32_t>(i % cluster_count);
      data(i, labels[i]) += separation;
    }
  }

  /// Labels those of the first `row_count` rows that are in the first `class_count` clusters.
  SampledSupervision make_supervision(Index row_count, int class_count) const {
    SampledSupervision supervision = {Labels(labels.size(), unlabelled), class_count};
    for (Index i = 0; i < row_count; ++i) {
      if (labels[i] < class_count) supervision.labels[i] = labels[i];
    }
    return supervision;
  }

  MatrixXd data;
  Labels labels;
};

/// A `FitContext` with everything that it refers to. The columns are centred, but not scaled.
struct ContextFixture {
  ContextFixture(const MatrixXd& data, SampledSupervision sampled_supervision)
      : supervision(std::move(sampled_supervision)),
        sample(from_eigen(data), make_index_range(data.rows()),
               {0, make_identity_preparation(data.cols()), std::vector<double>(data.cols())},
               parameters.preprocessing, 1) {}

  GuidedParameters parameters;
  SampledSupervision supervision;
  ScaledSample sample;
  Monitor monitor = Monitor({.threads = 1});
  FitContext context = {sample, supervision, parameters, monitor};
};

/// Returns the Matern 3/2 kernel matrix of `x`, plus the constant 0.3 and the ridge penalty.
inline MatrixXd compute_reference_kernel(const MatrixXd& x, const RidgeOptions& options) {
  return MatrixXd::NullaryExpr(x.rows(), x.rows(), [&](Index i, Index j) {
    const double r = options.gamma * (x.row(i) - x.row(j)).norm();
    return (1 + r) * std::exp(-r) + 0.3 + (i == j ? options.penalty : 0);
  });
}

}  // namespace edml::guided
