// Hyperparameters of probability calibration and of novelty detection.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided {

struct CalibrationParameters {
  /// The most cross-validation folds that a fit runs, out of five. With 0, only the prior is used.
  int fold_count = 5;
  /// No further fold is run once this many labels have been held out.
  Index max_held_out_labels = 3000;
  /// The most rows from which a temperature or a novelty threshold is estimated.
  Index sample_rows = 2000;
  /// Quantile of the training rows' inlier scores that becomes the novelty threshold.
  double novelty_quantile = 0.05;

  // Fitted. `estimate_precisions` gives the model.

  /// Prior log-odds of a cluster's precision, at a confidence and a stability of 0.5.
  double prior_intercept = 0.15;
  /// The same in a fit without labels. With labels, discovered clusters also collect leftover rows.
  double unlabeled_prior_intercept = 0.45;
  /// The same for a codebook entry without labels, whose name may select the wrong rows.
  double entry_prior_intercept = -0.5;
  /// Weight of the log-odds of the confidence, and of the stability, in that prior.
  double prior_slope = 0.3;
  /// Subtracted from a labelled cluster's prior if the labels are all the hits of searches.
  double exhaustive_penalty = 1.2;
  /// Prior standard deviation of the shared offset to the log-odds, and of each cluster's own.
  double offset_stddev = 0.65;
  /// The same for the width of the intervals. It is larger, as the offsets have heavy tails.
  double interval_offset_stddev = 1.3;
};

}  // namespace edml::guided
