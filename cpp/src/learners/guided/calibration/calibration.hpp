// Temperature scaling: converts a model's scores to calibrated probabilities.
#pragma once

#include "learners/guided/supervision_likelihood.hpp"

namespace edml::guided {

/// A monotonic map from scores to logits.
struct LinkFunction {
  /// If not 0, the scores are probabilities with errors of about this size, and a score s first
  /// becomes sign(s) * log(1 + |s| / `error_scale`).
  double error_scale = 0;
  double inverse_temperature = 1;
  /// Empty, or for each cluster a factor on the logits of the rows that it is predicted for. A
  /// positive factor never changes a row's most probable cluster.
  std::vector<float> cluster_factors = {};

  /// Returns the logits without `cluster_factors`.
  Scores compute_logits(Scores scores) const;
  /// Returns the logits with `cluster_factors`. `assignments` holds each row's highest score.
  Scores compute_calibrated_logits(const Scores& scores, const Labels& assignments) const;
};

/// Returns the factor on the logits of `scores` at which their mean confidence is `confidence`, or
/// the factor that comes closest.
float fit_logit_factor(const LinkFunction& link, const Scores& scores, double confidence);

}  // namespace edml::guided
