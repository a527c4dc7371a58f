// A hierarchical Bayesian estimate of each cluster's precision: the fraction of its unlabelled rows
// that belong in it.
#pragma once

#include <vector>

#include "learners/guided/calibration/parameters.hpp"

namespace edml::guided {

struct ClusterEvidence {
  double row_count = 0;
  /// The labels of the cluster's class. 0 for a discovered cluster.
  double label_count = 0;
  /// The mean uncalibrated confidence of its unlabelled rows.
  double confidence = 0.5;
  /// The fraction of those rows that the refits give the same class, or else `confidence`.
  double stability = confidence;
  /// The held-out labelled rows that the refits give its class, and how many of them have it.
  double held_out_count = 0, correct_count = 0;
  /// The mean uncalibrated confidence of those held-out rows.
  double held_out_confidence = confidence;
  /// The probability that its labels are exhaustive, so that its other rows are unlike them.
  double exhaustive_fraction = 0;
  /// True for a codebook entry, even if it has no labels.
  bool is_entry = false;
  /// The fraction of its unlabelled input rows that are identical to a labelled row. Held-out
  /// labels represent those rows, however they were selected.
  double duplicate_fraction = 0;
};

struct PrecisionEstimate {
  double precision = 0;
  /// A 90% credible interval.
  double low = 0, high = 0;
};

/// The prior log-odds of a cluster's precision are
///   intercept + slope * (logit(confidence) + logit(stability)) - log(excess)
///     - exhaustive_penalty * exhaustive_fraction,
/// where excess >= 1 is the factor by which the cluster is larger than its class's fraction of the
/// labels, or, without labels, than the mean cluster. A labelled cluster adds a shared offset and
/// its own, which are fitted to the held-out counts. `representativeness`, in [0, 1], scales them
/// and its log(excess), because labelled rows say little about rows that are unlike them.
std::vector<PrecisionEstimate> estimate_precisions(const std::vector<ClusterEvidence>& clusters,
                                                   double representativeness,
                                                   const CalibrationParameters& parameters);

}  // namespace edml::guided
