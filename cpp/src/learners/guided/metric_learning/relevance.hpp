// Univariate feature relevance: how much of each column's variance the clusters explain.
#pragma once

#include "learners/guided/metric_learning/parameters.hpp"
#include "learners/guided/preprocessing/scaled_sample.hpp"
#include "learners/guided/supervision_likelihood.hpp"
#include "linalg/scatter.hpp"

namespace edml::guided {

/// A column's relevance is the fraction of its variance, in location and in dispersion, that the
/// clusters explain beyond the null expectation. Correlated columns pool their estimates, and a
/// floor proportional to the standard error keeps every relevance positive. The results have a mean
/// of 1.
class RelevanceEstimator {
 public:
  /// Uses the supervised rows and a subsample of the others. `parameters` must outlive this object.
  RelevanceEstimator(const ScaledSample& sample, const RowList& supervised_rows,
                     const MetricLearningParameters& parameters, int threads);

  std::vector<double> estimate_from_supervision(const SampledSupervision& supervision) const;
  /// `weights` holds each row's weight in each cluster.
  std::vector<double> estimate_from_clusters(const Responsibilities& weights) const;

 private:
  struct ExplainedVariance {
    /// One per column.
    std::vector<double> fractions;
    double standard_error;
  };
  /// One-way analysis of variance.
  ExplainedVariance compute_anova(const SparseMembership& members) const;
  /// The correlation of each column between the two rows of a must-link.
  ExplainedVariance compute_must_link_correlation(const std::vector<Constraint>& constraints) const;
  std::vector<double> to_relevance(const ExplainedVariance& explained) const;

  const MetricLearningParameters& parameters_;
  /// The sample indices that are used, and their sampling weights.
  RowList rows_;
  std::vector<float> row_weights_;
  /// The columns after a sigmoid that bounds their tails, and the absolute values of those. Both
  /// are standardised.
  Points location_, dispersion_;
  /// Squared correlations between columns, less a noise threshold. Empty for a wide table.
  Matrix<float> squared_correlations_;
};

}  // namespace edml::guided
