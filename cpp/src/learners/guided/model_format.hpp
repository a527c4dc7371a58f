// Constants of the model file format. Saved models use them without storing them, so a change
// alters the output of every existing model.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided::model_format {

/// Minimum rows behind a stored statistic, so that a model does not disclose a single row.
constexpr Index min_rows_per_statistic = 3;

/// The bias of a cluster id that a warm start left unused, so that it is never predicted.
constexpr float unused_cluster_score = -1e20F;
/// Added to a point's squared norm before normalisation, so that noise near the origin is not
/// amplified.
constexpr double squared_norm_offset = 0.25;
/// Added to the distance to the nearest landmark before its logarithm is taken.
constexpr double landmark_distance_offset = 0.02;
/// Weight of the predicted cluster's log-odds in the inlier score. Novel rows often lie between
/// clusters.
constexpr double inlier_log_odds_weight = 0.12;

}  // namespace edml::guided::model_format
