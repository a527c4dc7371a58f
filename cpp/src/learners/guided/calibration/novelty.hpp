// Novelty detection: the inlier score, and its threshold.
#pragma once

#include "learners/guided/calibration/calibration.hpp"
#include "learners/guided/calibration/parameters.hpp"
#include "learners/guided/distillation/distillation.hpp"

namespace edml::guided {

/// Returns log(distance + `model_format::landmark_distance_offset`).
double compute_log_distance(float squared_distance);

/// Returns each point's inlier score: its predicted cluster's reference log-distance, less its
/// log-distance to the nearest landmark, plus a multiple of that cluster's log-odds.
std::vector<double> score_inliers(Scores logits, std::vector<double> log_distances,
                                  const std::vector<float>& reference_log_distances);

struct NoveltyCalibration {
  /// For each cluster, the typical log-distance from a point to its nearest landmark.
  std::vector<float> reference_log_distances = {};
  /// A row with a lower inlier score is novel.
  double threshold = 0;
};

/// Estimates both from the leading training `points`, each excluded from its landmark's mean.
NoveltyCalibration calibrate_novelty(const Points& points, const DistillationResult& distilled,
                                     const CalibrationParameters& parameters, int threads);

}  // namespace edml::guided
