// Hyperparameters of metric learning.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided {

struct MetricLearningParameters {
  // Projection on principal components.

  /// Lower bound on the number of components kept, if the table has that many.
  static constexpr Index min_dimensions = 64;
  /// Upper bound on the number of components. Further ones are noise to a neighbour search.
  static constexpr Index max_dimensions = 96;
  /// Components per cluster, between those bounds.
  static constexpr double dimensions_per_cluster = 1.25;
  /// Components kept for a wide table after a stop request.
  static constexpr Index dimensions_after_stop = 24;
  /// Components in which per-cluster covariances are estimated.
  static constexpr Index gaussian_dimensions = 40;
  /// Rows from which `project_on_principal_axes` estimates the covariance.
  static constexpr Index covariance_sample_rows = 3000;
  /// Subspace iterations when there are no previous axes to start from.
  static constexpr int subspace_iterations = 2;
  /// Up to this many dimensions, the normalisation exponent is 0: distances are Euclidean.
  double max_euclidean_dimensions = 12;
  /// From this many dimensions, the exponent is 1: distances are angular, which reduces hubness.
  double min_angular_dimensions = 24;
  /// Above this many columns a table is wide, and work that is quadratic in them is skipped.
  static constexpr Index max_narrow_columns = 512;
  /// Rows from which column variances and the selection shift are estimated.
  static constexpr Index statistics_sample_rows = 2000;

  // Evidence. Each step has a reliability weight of max(1 - threshold / degrees of freedom, 0),
  // where the degrees of freedom are the supervised rows less the classes.

  /// Threshold for column weighting, divided by sqrt(effective number of columns).
  double relevance_evidence_threshold = 4;
  /// Threshold for weight tuning, divided by sqrt(effective number of columns).
  double tuning_evidence_threshold = 3;
  /// Threshold for whitening, per dimension.
  double whitening_evidence_threshold = 2;

  // Column weighting. weight = relevance ^ (reliability * relevance_exponent).

  /// Added to each column's relevance, in standard errors.
  double relevance_floor = 0.5;
  /// Weight of a between-class difference in dispersion, relative to one in location.
  double dispersion_relevance_weight = 0.5;
  /// heterogeneity = max(1 - this / RMS log-relevance, 0), which multiplies the reliability.
  double min_log_relevance_rms = 0.08;
  /// Factor on the reliability at a coverage of 0. It rises to 1 with the coverage.
  double low_coverage_reliability = 0.5;
  /// Exponent for the main space, in which the k-NN graph is built.
  double relevance_exponent = 0.65;
  /// Exponent for the space of the per-cluster Gaussians.
  double gaussian_relevance_exponent = 1;
  /// Weight of a row without supervision. It is low because clusters confirm themselves.
  double unsupervised_row_weight = 0.2;
  /// Relevance is estimated from at least this many matrix elements, if the sample has them.
  static constexpr Index relevance_sample_elements = 1'000'000;
  /// It is also estimated from at least one row in this many.
  static constexpr Index relevance_subsampling_factor = 5;

  // Whitening of the within-class scatter. Each strength is 1 - shrinkage.

  /// Strength in the first round, at full reliability.
  double initial_whitening_strength = 0.8;
  /// Largest relative shortening of a non-discriminative axis, at full reliability.
  double discriminant_strength = 0.75;
  /// Strength in later rounds.
  double later_whitening_strength = 0.65;

  // Selection shift between the labelled rows and the others.

  /// Minimum variance along the shift, over the labelled rows' variance within and between classes.
  static constexpr double shift_variance_ratio = 3.5;
  /// Minimum fraction of the variance between the labelled classes that the shifted rows repeat.
  static constexpr double min_shift_replication = 0.5;
  /// Weight of the shifts' second moment in the metric, relative to the within-class variance.
  double shift_variance_weight = 16;

  // Weight tuning by the marginal likelihood of a Gaussian process.

  /// Tuning runs only above this heterogeneity of the relevances.
  double min_tuning_heterogeneity = 0.4;
  /// Tuning is skipped above this mean confidence of the clusters.
  static constexpr double max_tuning_confidence = 0.99;
  /// Maximum training rows. The cost is cubic in them.
  static constexpr Index max_tuning_rows = 800;
  /// Maximum L-BFGS iterations.
  static constexpr Index tuning_iterations = 10;
  /// Prior standard deviation of the logarithm of a column's factor.
  double tuning_log_factor_stddev = 0.5;
  /// Prior median of the kernel's inverse length scale.
  static constexpr double tuning_kernel_gamma = 1.7;
  /// Prior median of the ridge penalty, above a small fixed minimum.
  static constexpr double tuning_ridge_penalty = 0.05;
};

}  // namespace edml::guided
