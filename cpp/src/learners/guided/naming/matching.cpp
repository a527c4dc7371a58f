#include "learners/guided/naming/matching.hpp"

#include <cmath>

#include "learners/guided/metric_learning/space.hpp"
#include "learners/guided/naming/score_fusion.hpp"
#include "simd/multiply.hpp"

namespace edml::guided {

namespace {

/// Approximates the solution of result = (1 - weight) * values + weight * W * result.
Matrix<float> smooth_over_graph(const RandomWalk& walk, const Matrix<float>& values, double weight,
                                int threads) {
  constexpr int step_count = 4;
  const auto neighbor_weight = static_cast<float>(weight);
  Matrix<float> result = values;
  for (int step = 0; step < step_count; ++step) {
    result = walk.smooth_values(std::move(result), 1, threads);
    std::ranges::transform(
        values.values(), result.values(), result.data(),
        [&](float own, float mean) { return own + neighbor_weight * (mean - own); });
  }
  return result;
}

double select_quantile(std::span<float> values, double quantile) {
  const auto rank = std::lround(quantile * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + rank);
  return values[rank];
}

/// Returns Moran's I of each column: the regression slope of the neighbours' mean on a row's value.
std::vector<double> compute_autocorrelations(const Scores& scores, const RandomWalk& walk,
                                             int threads) {
  const Scores centered = center_scores(scores), means = walk.smooth_values(centered, 1, threads);
  std::vector<double> products(scores.cols()), squares(scores.cols(), 1e-30);
  for (Index i = 0; i < scores.rows(); ++i) {
    for (Index c = 0; c < scores.cols(); ++c) {
      products[c] += centered(i, c) * means(i, c);
      squares[c] += centered(i, c) * centered(i, c);
    }
  }
  std::ranges::transform(products, squares, products.begin(), std::divides());
  return products;
}

}  // namespace

Scores compute_matches(const Scores& scores, double min_score, const RandomWalk& walk,
                       const NamingParameters& parameters, int threads) {
  constexpr double tail_fraction = 0.005;
  // A marker that is only noise falls below this, relative to the smoothest class.
  constexpr double min_relative_autocorrelation = 0.25;
  // Differences of less than a few times `min_score` do not show that a row is unrelated.
  const double min_range = 3 * min_score + 1e-12;
  Scores matches = smooth_over_graph(walk, scores, parameters.neighbor_weight, threads);
  std::vector<float> peaks;
  double lowest_score = HUGE_VAL;
  for (Index c = 0; c < scores.cols(); ++c) {
    Matrix<float> column = take_columns(matches, std::array{c});
    peaks.push_back(static_cast<float>(select_quantile(column.values(), 1 - tail_fraction)));
    lowest_score = std::min(lowest_score, select_quantile(column.values(), tail_fraction));
  }
  // An unrelated row scores 0, unless the encoder makes all texts similar.
  const double baseline = std::max(lowest_score - min_score, 0.0);
  std::vector<float> sorted_peaks = peaks;
  const double min_height =
      parameters.min_relative_peak * (select_quantile(sorted_peaks, 0.5) - baseline);
  const auto winners = group_rows_by_label(argmax(matches, threads), scores.cols());
  const auto autocorrelations = compute_autocorrelations(scores, walk, threads);
  const double sampling_error = 1 / std::sqrt(static_cast<double>(scores.rows()));
  const double min_autocorrelation =
      min_relative_autocorrelation * std::ranges::max(autocorrelations) - sampling_error;
  for (Index c = 0; c < scores.cols(); ++c) {
    const double height = peaks[c] - baseline, range = std::max(height, min_range);
    // A name that is nowhere the best needs a peak twice as high.
    const bool has_match =
        height >= std::max(min_score, min_height * (winners[c].empty() ? 2 : 1)) &&
        autocorrelations[c] >= min_autocorrelation;
    for (Index i = 0; i < scores.rows(); ++i)
      matches(i, c) = has_match ? static_cast<float>(1 - (peaks[c] - matches(i, c)) / range) : 0;
  }
  return matches;
}

Scores make_prior_logits(const Labels& labels, Index class_count) {
  std::vector<float> log_counts;
  for (const RowList& rows : group_rows_by_label(labels, class_count))
    log_counts.push_back(std::log1p(static_cast<float>(rows.size())));
  Scores logits(std::ssize(labels), class_count);
  for (Index i = 0; i < logits.rows(); ++i) std::ranges::copy(log_counts, logits.row(i).begin());
  return logits;
}

Responsibilities classify_rows(const Points& points, const Scores& scores, const Labels& labels,
                               double inverse_temperature, const RandomWalk& walk,
                               const NamingParameters& parameters, int threads) {
  // Further iterations drift from the names towards the largest clusters.
  constexpr int iteration_count = 3;
  const Index class_count = scores.cols();
  Points directions = points;
  normalize_points(directions, 1);
  const Matrix<float> label_weights = encode_one_hot(labels, class_count);
  const auto label_counts = compute_column_sums(label_weights);
  const Scores prior_logits = make_prior_logits(labels, class_count);
  Responsibilities probabilities(points.count(), class_count);
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    const auto sizes = compute_column_sums(probabilities);
    Matrix<float> weights = label_weights;
    for (Index i = 0; i < weights.rows(); ++i) {
      for (Index c = 0; c < class_count; ++c)
        weights(i, c) +=
            static_cast<float>(parameters.unlabeled_weight * probabilities(i, c) / (sizes[c] + 1));
    }
    Matrix<float> means = compute_product(as_transposed(weights), as_strided(directions), threads);
    for (Index c = 0; c < class_count; ++c) {
      const auto mean = means.row(c);
      // The first means have only the labels, and are shrunk towards 0 by one more.
      const double divisor =
          iteration == 0
              ? label_counts[c] + 1
              : std::sqrt(std::inner_product(mean.begin(), mean.end(), mean.begin(), 1e-12));
      for (float& value : mean)
        value *= static_cast<float>(parameters.prototype_inverse_temperature / divisor);
    }
    Scores logits = compute_product(as_strided(directions), as_transposed(means), threads);
    std::ranges::transform(logits.values(), prior_logits.values(), logits.data(), std::plus());
    probabilities = fuse_scores(std::move(logits), scores, inverse_temperature);
    for (Index i = 0; i < probabilities.rows(); ++i) {
      if (labels[i] >= 0) std::ranges::copy(label_weights.row(i), probabilities.row(i).begin());
    }
    probabilities = smooth_over_graph(walk, probabilities, parameters.neighbor_weight, threads);
  }
  return probabilities;
}

}  // namespace edml::guided
