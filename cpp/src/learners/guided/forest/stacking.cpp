#include "learners/guided/forest/stacking.hpp"

#include <algorithm>
#include <cmath>

#include "learners/guided/forest/tree_growth.hpp"
#include "learners/guided/model_format.hpp"

namespace edml::guided {

namespace {

/// Returns the labelled rows, and rows of the discovered clusters at the same sampling rate, so
/// that the forest sees the true proportions.
RowList select_forest_rows(const Points& points, const SampledSupervision& supervision,
                           const Labels& assignments, Index max_rows) {
  const auto class_sizes = supervision.compute_class_sizes();
  const auto named_count = static_cast<double>(std::ranges::count_if(
      assignments, [&](auto cluster) { return cluster < supervision.class_count; }));
  const double rate = std::reduce(class_sizes.begin(), class_sizes.end()) / (named_count + 1);
  RowList rows;
  for (Index i = 0; i < points.count() && std::ssize(rows) < max_rows; ++i) {
    const bool is_pseudo_labeled =
        assignments[i] >= supervision.class_count &&
        static_cast<double>(i) < rate * static_cast<double>(points.count());
    if (supervision.labels[i] >= 0 || is_pseudo_labeled) rows.push_back(i);
  }
  // Unlike the order of the hashes, this order gives the same bootstrap samples in any units.
  std::ranges::stable_sort(rows, [&](Index a, Index b) {
    return std::ranges::lexicographical_compare(std::span(points.row(a), points.dims()),
                                                std::span(points.row(b), points.dims()));
  });
  return rows;
}

}  // namespace

double fit_mixture_weight(const Responsibilities& base, const Responsibilities& forest,
                          const Labels& labels, const ForestParameters& parameters) {
  double covariance = parameters.prior_precision * parameters.prior_weight,
         variance = parameters.prior_precision;
  for (Index i = 0; i < base.rows(); ++i) {
    for (Index c = 0; c < base.cols(); ++c) {
      const double difference = forest(i, c) - base(i, c);
      covariance += difference * ((c == labels[i] ? 1.0 : 0.0) - base(i, c));
      variance += difference * difference;
    }
  }
  return std::clamp(covariance / variance, 0.0, 1.0);
}

StackedForest stack_forest(const FitContext& context, Responsibilities& leave_one_out) {
  // These bound the time and the model's size. Wider tables are embeddings or pixels, in which a
  // single column says little.
  constexpr Index tree_count = 64, max_rows = 6000, max_columns = 256, max_clusters = 32,
                  max_columns_per_split = 16, max_leaf_scores_per_tree = 8000;
  // Below this weight, or above this confidence, the forest changes almost no row's cluster.
  constexpr double min_weight = 0.15, max_confidence = 0.99;
  const Points& points = context.sample.points;
  const Index cluster_count = leave_one_out.cols();
  const int threads = context.monitor.threads();
  if (context.supervision.class_count < 2 || points.dims() > max_columns ||
      cluster_count > max_clusters || context.monitor.should_stop() ||
      compute_mean_confidence(leave_one_out) > max_confidence)
    return {};

  const ForestParameters& parameters = context.parameters.forest;
  const Labels assignments = argmax(leave_one_out, threads);
  const RowList rows = select_forest_rows(points, context.supervision, assignments, max_rows);
  Labels labels = take(context.supervision.labels, rows);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    if (labels[i] < 0) labels[i] = assignments[rows[i]];
  }
  const Index min_leaf_rows = std::max(model_format::min_rows_per_statistic,
                                       std::ssize(rows) * cluster_count / max_leaf_scores_per_tree);
  // With fewer rows, many trees could not split, or would hold a single row.
  if (std::ssize(rows) < 6 * min_leaf_rows) return {};
  const auto columns_per_split = static_cast<Index>(
      std::ceil(parameters.column_fraction * static_cast<double>(points.dims())));
  auto [forest, out_of_bag] = grow_forest(
      take_rows(points, rows), labels, cluster_count,
      {tree_count, std::min(columns_per_split, max_columns_per_split), min_leaf_rows}, threads);
  const auto weight = static_cast<float>(
      fit_mixture_weight(take_rows(leave_one_out, rows), out_of_bag, labels, parameters));
  if (weight < min_weight) return {};

  for (float& score : forest.leaf_scores.values()) score *= weight;
  Scores scores(points.count(), cluster_count);
  forest.add_scores(points, scores, threads);
  Scores held_out_scores = scores;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    for (Index c = 0; c < cluster_count; ++c)
      held_out_scores(rows[i], c) = weight * out_of_bag(i, c);
  }
  const Responsibilities base = leave_one_out;
  std::ranges::transform(base.values(), held_out_scores.values(), leave_one_out.data(),
                         [&](float value, float score) { return (1 - weight) * value + score; });
  return {std::move(forest), std::move(scores)};
}

}  // namespace edml::guided
