#include "learners/guided/distillation/distillation.hpp"

#include <cmath>

#include "cluster/kmeans/lloyd.hpp"
#include "linalg/scatter.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

namespace {

/// Splits one cluster's rows into at most `max_partitions` by k-means. The rows of a partition
/// smaller than `min_rows` are reassigned to the others.
std::vector<RowList> partition_cluster(const Points& points, const RowList& cluster_rows,
                                       Index max_partitions, Index min_rows, Monitor& monitor) {
  if (max_partitions == 1) return {cluster_rows};
  const Points cluster_points = take_rows(points, cluster_rows);
  const Index center_count =
      std::clamp<Index>(cluster_points.count() / min_rows, 1, max_partitions);
  Lloyd kmeans(4);
  kmeans.fit(cluster_points, take_rows(cluster_points, make_index_range(center_count)), monitor);
  const auto initial_partitions = group_rows_by_label(kmeans.labels(), kmeans.cluster_count());
  RowList retained = make_index_range(kmeans.cluster_count());
  std::erase_if(retained, [&](Index c) { return std::ssize(initial_partitions[c]) < min_rows; });
  if (retained.empty()) return {cluster_rows};
  Labels assignments(cluster_points.count());
  CenterPrototypes(take_rows(kmeans.centers(), retained))
      .assign(cluster_points, assignments.data());
  auto partitions = group_rows_by_label(assignments, std::ssize(retained));
  for (RowList& partition : partitions) partition = take(cluster_rows, partition);
  return partitions;
}

/// Returns true if predicting by `scores` empties no cluster, and lowers the accuracy expected
/// under `responsibilities` by at most `max_accuracy_loss`.
bool preserves_accuracy(const Scores& scores, const Responsibilities& responsibilities,
                        const std::vector<RowList>& members, double max_accuracy_loss) {
  const Labels predictions = argmax(scores);
  double expected_correct = 0;
  for (Index i = 0; const auto c : predictions) expected_correct += responsibilities(i++, c);
  const auto predicted_members = group_rows_by_label(predictions, responsibilities.cols());
  return std::ranges::equal(predicted_members, members,
                            [](const auto& predicted, const auto& original) {
                              return original.empty() || !predicted.empty();
                            }) &&
         compute_mean_confidence(responsibilities) -
                 expected_correct / static_cast<double>(responsibilities.rows()) <=
             max_accuracy_loss;
}

/// Returns a result with only its landmarks set: about `budget`, and at least one for each
/// non-empty cluster.
DistillationResult select_landmarks(const Points& points, const std::vector<RowList>& members,
                                    Index budget, const DistillationParameters& parameters,
                                    Monitor& monitor) {
  const int threads = monitor.threads();
  const Index row_count = points.count(), cluster_count = std::ssize(members);
  std::vector<std::vector<RowList>> cluster_partitions(cluster_count);
  parallel_for(cluster_count, threads, [&](Index c, int) {
    if (members[c].empty()) return;
    cluster_partitions[c] =
        partition_cluster(points, members[c], ceil_div(std::ssize(members[c]) * budget, row_count),
                          parameters.min_rows_per_landmark, monitor);
  });
  DistillationResult result = {.landmark_assignments = Labels(row_count)};
  for (const auto& partitions : cluster_partitions) {
    for (const RowList& partition : partitions) {
      for (const Index row : partition)
        result.landmark_assignments[row] = static_cast<std::int32_t>(result.landmark_sizes.size());
      result.landmark_sizes.push_back(static_cast<float>(partition.size()));
    }
  }
  result.expansion.landmarks = compute_cluster_means(
      points, SparseMembership(result.landmark_assignments, std::ssize(result.landmark_sizes)),
      threads);
  return result;
}

/// Scores each cluster by the kernel at its mean alone, in time linear in the number of clusters.
DistillationResult fit_nearest_centroid(const Points& points, const std::vector<RowList>& members,
                                        const DistillationParameters& parameters,
                                        Monitor& monitor) {
  DistillationResult result = select_landmarks(points, members, 1, parameters, monitor);
  result.link.inverse_temperature = 64;
  KernelExpansion& expansion = result.expansion;
  for (std::int32_t c = 0; c < std::ssize(members); ++c) {
    if (!members[c].empty()) expansion.output_indices.push_back(c);
    expansion.bias.push_back(members[c].empty() ? -1 : 0);
  }
  expansion.weights.assign(expansion.landmarks.count(), 1, 1);
  expansion.gamma = parameters.kernel_gamma;
  result.scores = expansion.compute_scores(points, monitor.threads());
  return result;
}

/// Ridge regression on the kernels of about `budget` landmarks. The targets are probabilities,
/// since their logarithms would spend the model's capacity far from the decision boundaries.
DistillationResult fit_landmark_regression(const Points& points,
                                           const Responsibilities& responsibilities,
                                           const Scores& offsets,
                                           const std::vector<RowList>& members, Index budget,
                                           const DistillationParameters& parameters,
                                           Monitor& monitor) {
  const int threads = monitor.threads();
  const Index cluster_count = responsibilities.cols();
  DistillationResult result = select_landmarks(points, members, budget, parameters, monitor);
  result.link.error_scale = parameters.regression_error_scale;
  Scores targets = responsibilities;
  for (Index i = 0; i < offsets.size(); ++i) targets.data()[i] -= offsets.data()[i];
  std::vector<float> weights(points.count(), 1);
  // If a cluster is predicted for no row, the fit is repeated with a narrower kernel, and with
  // higher weights and targets for that cluster's rows.
  bool has_lost_cluster = true;
  for (int attempt = 0; attempt < parameters.max_regression_attempts && has_lost_cluster;
       ++attempt) {
    result.expansion = fit_nystrom_ridge(
        result.expansion.landmarks, points, targets, weights,
        {parameters.kernel_gamma * (1 + attempt), parameters.kernel_penalty}, threads);
    result.scores = result.expansion.compute_scores(points, threads);
    for (Index i = 0; i < offsets.size(); ++i) result.scores.data()[i] += offsets.data()[i];
    const auto predicted_members =
        group_rows_by_label(argmax(result.scores, threads), cluster_count);
    has_lost_cluster = false;
    for (Index c = 0; c < cluster_count; ++c) {
      if (!predicted_members[c].empty()) continue;
      for (const Index row : members[c]) {
        has_lost_cluster = true;
        weights[row] *= 4;
        targets(row, c) += 0.5F;
      }
    }
  }
  return result;
}

}  // namespace

DistillationResult distill_clusters(const Points& points, const Responsibilities& responsibilities,
                                    const Scores& offsets, Index supervised_row_count,
                                    const DistillationParameters& parameters, Monitor& monitor) {
  const Index cluster_count = responsibilities.cols();
  const Index cluster_budget = parameters.landmarks_per_cluster * cluster_count;
  const Index full_budget = std::clamp(std::max(cluster_budget, supervised_row_count / 2),
                                       parameters.min_landmarks, parameters.max_landmarks);
  const auto members =
      group_rows_by_label(argmax(responsibilities, monitor.threads()), cluster_count);
  const auto fit_regression = [&](Index budget) {
    return fit_landmark_regression(points, responsibilities, offsets, members, budget, parameters,
                                   monitor);
  };
  // A regression with fewer than two landmarks per cluster would add nothing to the centroids.
  const auto requires_compact_model = [&] {
    return monitor.should_stop() || 2 * cluster_count > parameters.max_landmarks;
  };
  // Well-separated clusters need only a compact model, which predicts faster.
  if (requires_compact_model() ||
      compute_mean_confidence(responsibilities) > parameters.min_compact_confidence) {
    DistillationResult compact = cluster_budget <= parameters.compact_landmarks || !offsets.empty()
                                     ? fit_regression(parameters.compact_landmarks)
                                     : fit_nearest_centroid(points, members, parameters, monitor);
    if (requires_compact_model() ||
        preserves_accuracy(compact.scores, responsibilities, members, parameters.max_accuracy_loss))
      return compact;
  }
  return fit_regression(full_budget);
}

}  // namespace edml::guided
