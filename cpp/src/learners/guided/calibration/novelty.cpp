#include "learners/guided/calibration/novelty.hpp"

#include <cmath>

#include "learners/guided/model_format.hpp"
#include "simd/center_search.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

double compute_log_distance(float squared_distance) {
  return std::log(std::sqrt(squared_distance) + model_format::landmark_distance_offset);
}

std::vector<double> score_inliers(Scores logits, std::vector<double> log_distances,
                                  const std::vector<float>& reference_log_distances) {
  const Matrix<float> probabilities = softmax(std::move(logits));
  const Labels assignments = argmax(probabilities);
  std::vector<double> inlier_scores = std::move(log_distances);
  for (Index i = 0; i < probabilities.rows(); ++i) {
    const double confidence = probabilities(i, assignments[i]), log_distance = inlier_scores[i];
    inlier_scores[i] =
        reference_log_distances[assignments[i]] - log_distance +
        model_format::inlier_log_odds_weight * std::log(confidence / (1.0001 - confidence));
  }
  return inlier_scores;
}

NoveltyCalibration calibrate_novelty(const Points& points, const DistillationResult& distilled,
                                     const CalibrationParameters& parameters, int threads) {
  const Scores scores = take_rows(
      distilled.scores, make_index_range(std::min(points.count(), parameters.sample_rows)));
  const Points& landmarks = distilled.expansion.landmarks;
  std::vector<double> log_distances(scores.rows());
  parallel_blocks(scores.rows(), 240, threads, [&](Index first, Index count, int) {
    Matrix<float> squares(count, landmarks.count());
    compute_pairwise(squared_euclidean, points.slice(first, count), landmarks, squares.data(),
                     squares.cols());
    for (Index i = 0; i < count; ++i) {
      // Excluding a point from a mean of n points multiplies its distance by n / (n - 1).
      const auto landmark = distilled.landmark_assignments[first + i];
      const float size = distilled.landmark_sizes[landmark];
      squares(i, landmark) *= std::pow(size / std::max(size - 1, 1.F), 2.F);
      log_distances[first + i] = compute_log_distance(std::ranges::min(squares.row(i)));
    }
  });
  const double mean_log_distance = std::reduce(log_distances.begin(), log_distances.end()) /
                                   static_cast<double>(log_distances.size());
  // This many rows shrink a cluster's mean towards the global mean.
  constexpr double pseudo_count = 5;
  NoveltyCalibration result;
  for (const RowList& cluster_rows : group_rows_by_label(argmax(scores), scores.cols())) {
    double deviation_sum = 0;
    for (const Index row : cluster_rows) deviation_sum += log_distances[row] - mean_log_distance;
    result.reference_log_distances.push_back(static_cast<float>(
        mean_log_distance +
        deviation_sum / (static_cast<double>(cluster_rows.size()) + pseudo_count)));
  }
  auto inlier_scores = score_inliers(distilled.link.compute_logits(scores),
                                     std::move(log_distances), result.reference_log_distances);
  std::ranges::sort(inlier_scores);
  const auto rank = static_cast<std::size_t>(parameters.novelty_quantile *
                                             static_cast<double>(inlier_scores.size()));
  result.threshold = inlier_scores[rank] - 1e-3;
  return result;
}

}  // namespace edml::guided
