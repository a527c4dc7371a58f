#include "learners/guided/metric_learning/relevance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.hpp"

namespace edml::guided {

namespace {

/// Empirical Bayes shrinkage towards the mean. No estimate falls by more than two standard errors.
std::vector<double> shrink_to_mean(std::vector<double> estimates, double standard_error) {
  const auto count = static_cast<double>(estimates.size());
  const double mean = std::reduce(estimates.begin(), estimates.end()) / count;
  double variance = 1e-12;
  for (const double estimate : estimates) variance += (estimate - mean) * (estimate - mean) / count;
  const double signal_fraction = std::max(1 - standard_error * standard_error / variance, 0.0);
  for (double& estimate : estimates)
    estimate = std::max(std::lerp(mean, estimate, signal_fraction), estimate - 2 * standard_error);
  return estimates;
}

/// Applies `transform` to the values in `rows`, and then standardises each column by its mean and
/// variance over the first `reference_count` of those rows.
template <class Transform>
Points transform_and_standardize(const Points& source, const RowList& rows, Index reference_count,
                                 Transform transform, int threads) {
  Points points(std::ssize(rows), source.dims());
  parallel_blocks(source.stride(), 192, threads, [&](Index first, Index width, int) {
    std::vector<float> means(width), scales(width);
    for (Index i = 0; i < points.count(); ++i) {
      float* row = points.row(i) + first;
      std::transform(source.row(rows[i]) + first, source.row(rows[i]) + first + width, row,
                     transform);
      if (i >= reference_count) continue;
      for (Index j = 0; j < width; ++j) means[j] += row[j], scales[j] += row[j] * row[j];
    }
    for (Index j = 0; j < width; ++j) {
      means[j] /= static_cast<float>(reference_count);
      const float mean_square = scales[j] / static_cast<float>(reference_count),
                  variance = mean_square - means[j] * means[j];
      scales[j] = variance > 1e-4F * mean_square && variance > 1e-20F ? 1 / std::sqrt(variance) : 0;
    }
    for (Index i = 0; i < points.count(); ++i) {
      float* row = points.row(i) + first;
      for (Index j = 0; j < width; ++j) row[j] = (row[j] - means[j]) * scales[j];
    }
  });
  return points;
}

}  // namespace

RelevanceEstimator::RelevanceEstimator(const ScaledSample& sample, const RowList& supervised_rows,
                                       const MetricLearningParameters& parameters, int threads)
    : parameters_(parameters) {
  const Index row_count = sample.points.count(), column_count = sample.points.dims();
  const Index subsample_size =
      std::min(row_count, std::max(parameters.relevance_sample_elements / column_count,
                                   row_count / parameters.relevance_subsampling_factor));
  rows_ = make_index_range(subsample_size);
  rows_.insert(rows_.end(), std::ranges::lower_bound(supervised_rows, subsample_size),
               supervised_rows.end());
  for (const Index row : rows_) {
    row_weights_.push_back(std::ranges::binary_search(supervised_rows, row)
                               ? 1
                               : static_cast<float>(row_count) /
                                     static_cast<float>(subsample_size));
  }
  location_ = transform_and_standardize(
      sample.points, rows_, subsample_size, [](float x) { return x / std::sqrt(2 + x * x); },
      threads);
  dispersion_ = transform_and_standardize(
      location_, make_index_range(location_.count()), subsample_size,
      [](float x) { return std::abs(x); }, threads);
  if (column_count > parameters.max_narrow_columns) return;
  const Matrix<float>& covariance = sample.covariance.matrix();
  // The square of three standard errors of a correlation between independent columns.
  const auto noise_threshold = static_cast<float>(
      9.0 / static_cast<double>(std::min(row_count, parameters.statistics_sample_rows)));
  squared_correlations_ = Matrix<float>::identity(column_count);
  for (Index i = 0; i < column_count; ++i) {
    for (Index j = 0; j < i; ++j) {
      const float r_squared =
          covariance(i, j) * covariance(i, j) / (covariance(i, i) * covariance(j, j) + 1e-30F);
      squared_correlations_(i, j) = squared_correlations_(j, i) =
          std::max(r_squared - noise_threshold, 0.F);
    }
  }
}

RelevanceEstimator::ExplainedVariance RelevanceEstimator::compute_anova(
    const SparseMembership& members) const {
  const Index column_count = location_.dims();
  const auto& sizes = members.sizes();
  const auto entries = members.slice(0, members.cluster_count());
  std::vector<float> weights(location_.count());
  for (Index entry = 0; entry < entries.starts[entries.count]; ++entry)
    weights[entries.columns[entry]] += entries.values[entry];
  const double total_weight = std::reduce(sizes.begin(), sizes.end()),
               cluster_count = static_cast<double>(sizes.size());
  const double degrees_of_freedom = std::max(total_weight - cluster_count, 1.0);
  const double dispersion_weight = parameters_.dispersion_relevance_weight;
  ExplainedVariance explained = {std::vector<double>(column_count),
                                 std::hypot(1.0, dispersion_weight) *
                                     std::sqrt(2 * std::max(cluster_count - 1, 1.0)) /
                                     degrees_of_freedom};
  for (const auto& [points, term_weight] :
       {std::pair(&location_, 1.0), std::pair(&dispersion_, dispersion_weight)}) {
    std::vector<float> total_squares(column_count, 1e-9F);
    std::vector<double> between_squares(column_count);
    for (Index i = 0; i < points->count(); ++i) {
      const float weight = weights[i], *row = points->row(i);
      if (weight == 0) continue;
      for (Index j = 0; j < column_count; ++j) total_squares[j] += weight * row[j] * row[j];
    }
    const Points means = compute_cluster_means(*points, members);
    for (Index c = 0; c < means.count(); ++c) {
      for (Index j = 0; j < column_count; ++j)
        between_squares[j] += sizes[c] * means.row(c)[j] * means.row(c)[j];
    }
    for (Index j = 0; j < column_count; ++j) {
      explained.fractions[j] +=
          term_weight * (between_squares[j] - cluster_count * total_squares[j] / total_weight) /
          std::max(total_squares[j] / total_weight, 1.0) / degrees_of_freedom;
    }
  }
  return explained;
}

RelevanceEstimator::ExplainedVariance RelevanceEstimator::compute_must_link_correlation(
    const std::vector<Constraint>& constraints) const {
  const auto must_link_count =
      static_cast<double>(std::ranges::count(constraints, true, &Constraint::same));
  ExplainedVariance explained = {std::vector<double>(location_.dims()),
                                 1 / std::sqrt(must_link_count + 1e-9)};
  std::vector<double> square_sums(location_.dims());
  for (const Constraint& constraint : constraints) {
    if (!constraint.same) continue;
    for (Index j = 0; j < location_.dims(); ++j) {
      const double a = location_.row(constraint.first)[j], b = location_.row(constraint.second)[j];
      explained.fractions[j] += a * b;
      square_sums[j] += (a * a + b * b) / 2;
    }
  }
  for (Index j = 0; j < location_.dims(); ++j)
    explained.fractions[j] /= std::max({square_sums[j], must_link_count, 1.0});
  return explained;
}

std::vector<double> RelevanceEstimator::to_relevance(const ExplainedVariance& explained) const {
  const auto fractions = shrink_to_mean(explained.fractions, explained.standard_error);
  std::vector<double> relevance(fractions.size());
  for (Index j = 0; j < std::ssize(fractions); ++j) {
    double pooled_fraction = fractions[j];
    if (!squared_correlations_.empty()) {
      const auto weights = squared_correlations_.row(j);
      pooled_fraction =
          std::transform_reduce(weights.begin(), weights.end(), fractions.begin(), 0.0) /
          std::reduce(weights.begin(), weights.end());
    }
    relevance[j] = std::max(fractions[j], 0.0) + std::max(pooled_fraction, 0.0) +
                   parameters_.relevance_floor * explained.standard_error;
  }
  const double mean =
      std::reduce(relevance.begin(), relevance.end()) / static_cast<double>(relevance.size());
  for (double& value : relevance) value /= mean;
  return relevance;
}

std::vector<double> RelevanceEstimator::estimate_from_clusters(
    const Responsibilities& weights) const {
  Responsibilities subsample_weights = take_rows(weights, rows_);
  for (Index i = 0; i < subsample_weights.rows(); ++i) {
    for (float& weight : subsample_weights.row(i)) weight *= row_weights_[i];
  }
  return to_relevance(compute_anova(SparseMembership(subsample_weights)));
}

std::vector<double> RelevanceEstimator::estimate_from_supervision(
    const SampledSupervision& supervision) const {
  const SampledSupervision subset = supervision.select_rows(rows_);
  ExplainedVariance explained = compute_must_link_correlation(subset.constraints);
  if (subset.class_count > 0) {
    // The two estimates are combined by inverse-variance weighting.
    const ExplainedVariance by_labels =
        compute_anova(SparseMembership(subset.labels, subset.class_count));
    const double label_weight =
        1 / (1 + std::pow(by_labels.standard_error / explained.standard_error, 2));
    for (std::size_t j = 0; j < by_labels.fractions.size(); ++j)
      explained.fractions[j] =
          std::lerp(explained.fractions[j], by_labels.fractions[j], label_weight);
    explained.standard_error = by_labels.standard_error * std::sqrt(label_weight);
  }
  return to_relevance(explained);
}

}  // namespace edml::guided
