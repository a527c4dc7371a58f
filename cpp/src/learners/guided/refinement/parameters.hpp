// Hyperparameters of refinement.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided {

/// Each `sparse_` value is interpolated towards its `dense_` value by the supervision density,
/// which rises from 0 to 1 with the supervised rows per cluster.
struct RefinementParameters {
  /// Supervised rows per cluster at which the density is 0.5, at a coverage of 0.
  double half_density_rows_per_cluster = 7;
  /// Probability mass spread over all clusters at the start, so that constraints can move a row.
  static constexpr double initial_probability_floor = 0.1;

  // Label propagation (Poisson learning).

  /// Total source weight of a labelled class's unsupervised rows, in labels.
  double pseudo_label_weight_per_class = 2;
  /// Maximum random-walk steps at a density of 0, where few labels must propagate far.
  double sparse_propagation_steps = 30;
  /// Random-walk steps at a density of 1.
  double dense_propagation_steps = 6;
  /// Exponent of the cluster sizes in the prior at a density of 0. It is 1 at a density of 1.
  double sparse_size_prior_exponent = 0.2;
  /// Added to a propagated score, whose mean is about 1, before its logarithm is taken.
  double propagation_score_floor = 0.02;
  /// Target for folds * clusters, the number of columns that are propagated together.
  static constexpr Index propagation_columns = 32;

  // Kernel ridge regression.

  /// Maximum training rows. The cost is cubic in them.
  static constexpr Index max_kernel_rows = 2000;
  /// Inverse length scale, for points with a mean squared norm of about 1.
  double kernel_gamma = 2.4;
  /// Ridge penalty.
  double kernel_penalty = 0.05;

  // Gaussian classifiers: LDA has a pooled covariance, and QDA one per cluster.

  /// Iterations in the last round. Other rounds have one.
  static constexpr int gaussian_iterations = 2;
  /// Shrinkage of LDA's covariance towards a multiple of the identity, at a density of 0.
  double sparse_covariance_shrinkage = 0.6;
  /// The same at a density of 1. QDA's pooled covariance always uses this value.
  double dense_covariance_shrinkage = 0.002;

  // The ensemble. Its probabilities are proportional to the product, over the classifiers, of
  // softmax(inverse temperature * scores) ^ weight.

  /// Prior median of label propagation's inverse temperature.
  double propagation_inverse_temperature = 1.5;
  /// Prior median of the kernel regression's inverse temperature.
  double kernel_inverse_temperature = 8;
  /// Prior median of LDA's inverse temperature.
  double lda_inverse_temperature = 0.5;
  /// Prior median of QDA's inverse temperature.
  double qda_inverse_temperature = 0.8;
  /// Weight of label propagation at a density of 0. It is 0 at a density of 1.
  double sparse_propagation_weight = 1.6;
  /// Weight of the kernel regression at a density of 1. It is 0 at a density of 0.
  double dense_kernel_weight = 1.3;
  /// Weight of LDA at a density of 0.
  double sparse_lda_weight = 1;
  /// Weight of LDA at a density of 1.
  double dense_lda_weight = 0.2;
  /// Weight of QDA at a density of 0.
  double sparse_qda_weight = 0.2;
  /// Weight of QDA at a density of 1.
  double dense_qda_weight = 1.7;
  /// A classifier's weight doubles at this mixing: its clusters' cut relative to a random one.
  double weight_doubling_mixing = 0.1;
  /// Mixing at which the initial clusters' reliability weight reaches 0.
  double max_initial_mixing = 0.5;
  /// Probability mass spread over all clusters in each classifier's output, so that none can rule
  /// a cluster out. QDA scores only the clusters above this probability.
  static constexpr double probability_floor = 1e-4;

  // Post-processing.

  /// Weight of the neighbours' mean in a row's responsibilities, at a density of 0.
  double graph_smoothing_weight = 0.75;
  /// Error variance of a discovered cluster's log-size, for size balancing.
  double log_size_error_variance = 0.3;
  /// Number of clusters at which size balancing has half strength. Few are seldom confused.
  double half_balancing_cluster_count = 5;
};

}  // namespace edml::guided
