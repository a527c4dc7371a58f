// The metric learning stage: column weighting, principal components and whitening, each shrunk
// towards the unsupervised metric according to the amount of supervision.
#pragma once

#include <optional>

#include "learners/guided/fit_context.hpp"
#include "learners/guided/metric_learning/relevance.hpp"
#include "learners/guided/metric_learning/space.hpp"

namespace edml::guided {

class MetricLearner {
 public:
  /// `context` must outlive this object.
  explicit MetricLearner(const FitContext& context);

  /// Learns from the supervision alone. With none, the result is the principal components.
  MetricSpace learn_from_supervision();
  /// Learns from the current cluster assignments.
  MetricSpace learn_from_clusters(const Responsibilities& responsibilities);
  /// Returns the sample in at most `gaussian_dimensions`, for per-cluster covariances. `space` is
  /// the last one learned. A narrow table is projected again, with stronger column weights.
  Points project_for_gaussians(const MetricSpace& space, const SparseMembership& members) const;

 private:
  /// Returns a weight in [0, 1], which is 0 until the supervised rows exceed the classes by
  /// `threshold` * `FitContext::evidence_scale`.
  double compute_reliability(double threshold) const;
  /// Sets the column weights, and returns the heterogeneity of `relevance`, in [0, 1].
  double update_weights(const std::vector<double>& relevance, double reliability);
  /// Projects the sample on the principal axes of its weighted columns, and corrects any selection
  /// shift. `means` are cluster means whose directions are to be kept, and may be empty.
  MetricSpace project_sample(Index cluster_count, const Points& means);

  const FitContext& context_;
  const MetricLearningParameters& parameters_;
  /// Each column's fraction of the total variance.
  std::vector<double> variance_fractions_;
  /// The square root of the effective number of columns, 1 / sum(`variance_fractions_`^2).
  double sqrt_effective_columns_;
  /// The number of columns, capped at `max_dimensions`.
  double max_dimension_count_;
  std::optional<RelevanceEstimator> relevance_estimator_;
  /// These have one value per column.
  std::vector<double> supervised_relevance_, weights_, gaussian_weights_, tuned_factors_;
  /// The last principal axes, which warm-start the next subspace iteration.
  Matrix<double> axes_;
  bool is_tuned_ = false;
};

}  // namespace edml::guided
