// Combines the scores of class names with other evidence, at a temperature that the labels set.
#pragma once

#include "learners/guided/supervision_likelihood.hpp"

namespace edml::guided {

/// Returns `scores` minus each column's mean.
Scores center_scores(Scores scores);
/// Returns `scores` divided by the root mean square of `center_scores(scores)`.
Scores scale_scores(Scores scores);

/// Returns softmax(`logits` + `inverse_temperature` * `scores`).
Responsibilities fuse_scores(Scores logits, const Scores& scores, double inverse_temperature);

/// Returns the maximum a posteriori inverse temperature of `fuse_scores`, given `labels`, which are
/// column indices. The prior is log-normal around `prior_median`, with a point mass at 0 whose
/// log-odds against the median are `null_log_odds`.
double fit_fusion_temperature(const Scores& logits, const Scores& scores, const Labels& labels,
                              double prior_median, double null_log_odds);

}  // namespace edml::guided
