#include "validity/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/require.hpp"

namespace edml {

namespace {

double count_unordered_pairs(double count) { return count * (count - 1) / 2; }

double sum_span(std::span<const double> values) {
  return std::reduce(values.begin(), values.end());
}

double sum_pair_weights(const std::vector<Pair>& pairs, std::span<const std::int32_t> clusters,
                        const Matrix<double>& weights) {
  double sum = 0;
  for (const auto [a, b] : pairs) sum += weights(clusters[a], clusters[b]);
  return sum;
}

/// The sum of `weights` over all pairs in `group`, computed from its row count in each cluster.
double sum_group_weights(const std::vector<Index>& group, std::span<const std::int32_t> clusters,
                         const Matrix<double>& weights, ValidityScorer::Workspace& workspace) {
  auto& group_counts = workspace.group_counts;
  workspace.occupied_clusters.clear();
  for (const Index row : group) {
    if (group_counts[clusters[row]]++ == 0) workspace.occupied_clusters.push_back(clusters[row]);
  }
  double ordered_pair_sum = 0;
  for (const auto a : workspace.occupied_clusters) {
    for (const auto b : workspace.occupied_clusters)
      ordered_pair_sum += group_counts[a] * group_counts[b] * weights(a, b);
    ordered_pair_sum -= group_counts[a] * weights(a, a);
  }
  for (const auto a : workspace.occupied_clusters) group_counts[a] = 0;
  return ordered_pair_sum / 2;
}

/// Smoothed purity (Eq. 11).
double compute_smoothed_purity(const ValidityScorer::Workspace& workspace) {
  const auto& smoothed = workspace.smoothed;
  double majority_sum = 0;
  for (Index c = 0; c < smoothed.cols(); ++c) {
    double max_count = 0;
    for (Index s = 0; s < smoothed.rows(); ++s) max_count = std::max(max_count, smoothed(s, c));
    majority_sum += max_count;
  }
  return majority_sum / sum_span(workspace.totals);
}

/// Smoothed entropy index (Eq. 14 and 15).
double compute_smoothed_entropy(const ValidityScorer::Workspace& workspace) {
  const double total = sum_span(workspace.totals);
  if (total <= 1) return 1;
  double sum = 0, nonempty_count = 0;
  for (Index c = 0; c < workspace.smoothed.cols(); ++c) {
    if (workspace.totals[c] == 0) continue;
    ++nonempty_count;
    for (Index s = 0; s < workspace.smoothed.rows(); ++s) {
      const double proportion = workspace.smoothed(s, c) / workspace.totals[c];
      if (proportion > 0) sum -= proportion * std::log(proportion);
    }
  }
  return 1 - sum / std::log(total) / nonempty_count;
}

}  // namespace

ValidityScorer::ValidityScorer(IndexKind index, const Supervision& supervision) : index_(index) {
  Labels dense_indices(supervision.class_bound(), -1);
  for (Index row = 0; row < std::ssize(supervision.labels); ++row) {
    const auto label = supervision.labels[row];
    if (label < 0) continue;
    if (dense_indices[label] < 0) {
      dense_indices[label] = static_cast<std::int32_t>(original_classes_.size());
      original_classes_.push_back(label);
      class_sizes_.push_back(0);
    }
    labeled_rows_.push_back(row);
    dense_classes_.push_back(dense_indices[label]);
    ++class_sizes_[dense_indices[label]];
  }
  require(index == IndexKind::PairwiseFMeasure || !labeled_rows_.empty(),
          "purity, F-measure and entropy need labels; pass y, or use index='wpfm'");
  for (const double size : class_sizes_) same_pair_count_ += count_unordered_pairs(size);
  different_pair_count_ =
      count_unordered_pairs(static_cast<double>(labeled_rows_.size())) - same_pair_count_;

  const auto has_distinct_rows = [](const Pair& pair) { return pair[0] != pair[1]; };
  std::ranges::copy_if(supervision.must_link, std::back_inserter(must_link_), has_distinct_rows);
  std::ranges::copy_if(supervision.cannot_link, std::back_inserter(cannot_link_),
                       has_distinct_rows);
  same_pair_count_ += static_cast<double>(must_link_.size());
  different_pair_count_ += static_cast<double>(cannot_link_.size());
  for (auto group : supervision.known_groups) {
    std::ranges::sort(group);
    group.erase(std::unique(group.begin(), group.end()), group.end());
    same_pair_count_ += count_unordered_pairs(static_cast<double>(group.size()));
    known_groups_.push_back(std::move(group));
  }
}

void ValidityScorer::add_pseudo_must_links(std::vector<Pair> pairs) {
  if (pairs.empty()) return;
  same_pair_count_ = different_pair_count_;
  must_link_weight_ = same_pair_count_ / static_cast<double>(pairs.size());
  must_link_ = std::move(pairs);
}

void ValidityScorer::add_pseudo_cannot_links(std::vector<Pair> pairs) {
  if (pairs.empty()) return;
  different_pair_count_ = same_pair_count_;
  cannot_link_weight_ = different_pair_count_ / static_cast<double>(pairs.size());
  cannot_link_ = std::move(pairs);
}

Labels ValidityScorer::get_row_classes() const {
  Labels result;
  for (const auto dense : dense_classes_) result.push_back(original_classes_[dense]);
  return result;
}

double ValidityScorer::score(std::span<const std::int32_t> clusters, const Matrix<double>& weights,
                             Workspace& workspace) const {
  compute_smoothed_counts(clusters, weights, workspace);
  switch (index_) {
    case IndexKind::Purity:
      return compute_smoothed_purity(workspace);
    case IndexKind::FMeasure:
      return compute_f_measure(workspace);
    case IndexKind::Entropy:
      return compute_smoothed_entropy(workspace);
    default:
      return compute_pairwise_f_measure(clusters, weights, workspace);
  }
}

void ValidityScorer::compute_smoothed_counts(std::span<const std::int32_t> clusters,
                                             const Matrix<double>& weights,
                                             Workspace& workspace) const {
  const Index class_count = std::ssize(class_sizes_), cluster_count = weights.rows();
  workspace.counts.assign(class_count, cluster_count);
  workspace.smoothed.assign(class_count, cluster_count);
  workspace.totals.assign(cluster_count, 0);
  for (Index i = 0; i < std::ssize(labeled_rows_); ++i) {
    ++workspace.counts(dense_classes_[i], clusters[labeled_rows_[i]]);
  }
  for (Index s = 0; s < class_count; ++s) {
    double* smoothed = workspace.smoothed.row(s).data();
    for (Index source = 0; source < cluster_count; ++source) {
      const double count = workspace.counts(s, source);
      if (count == 0) continue;
      const double* weight = weights.row(source).data();
      for (Index c = 0; c < cluster_count; ++c) smoothed[c] += count * weight[c];
    }
    for (Index c = 0; c < cluster_count; ++c) workspace.totals[c] += smoothed[c];
  }
}

/// Eq. 12 and 13, where F simplifies to 2 N'_si / (N'_i + N_s).
double ValidityScorer::compute_f_measure(const Workspace& workspace) const {
  double sum = 0;
  for (Index s = 0; s < std::ssize(class_sizes_); ++s) {
    double max_f_measure = 0;
    for (Index c = 0; c < workspace.smoothed.cols(); ++c) {
      max_f_measure = std::max(
          max_f_measure, 2 * workspace.smoothed(s, c) / (workspace.totals[c] + class_sizes_[s]));
    }
    sum += class_sizes_[s] * max_f_measure;
  }
  return sum / static_cast<double>(labeled_rows_.size());
}

/// Eq. 16 to 20, where F simplifies to 2 a' / (a' + b' + same_pair_count).
double ValidityScorer::compute_pairwise_f_measure(std::span<const std::int32_t> clusters,
                                                  const Matrix<double>& weights,
                                                  Workspace& workspace) const {
  double same_weight = 0, different_weight = 0;
  for (Index s = 0; s < workspace.counts.rows(); ++s) {
    for (Index c = 0; c < workspace.counts.cols(); ++c) {
      const double half_count = workspace.counts(s, c) / 2;
      same_weight += half_count * (workspace.smoothed(s, c) - weights(c, c));
      different_weight += half_count * (workspace.totals[c] - workspace.smoothed(s, c));
    }
  }
  same_weight += must_link_weight_ * sum_pair_weights(must_link_, clusters, weights);
  different_weight += cannot_link_weight_ * sum_pair_weights(cannot_link_, clusters, weights);
  workspace.group_counts.resize(weights.rows());
  for (const auto& group : known_groups_)
    same_weight += sum_group_weights(group, clusters, weights, workspace);
  return same_weight > 0 ? 2 * same_weight / (same_weight + different_weight + same_pair_count_)
                         : 0;
}

}  // namespace edml
