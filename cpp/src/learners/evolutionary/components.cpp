#include "learners/evolutionary/components.hpp"

#include <set>

#include "graph/disjoint_sets.hpp"
#include "neighbors/search.hpp"
#include "support/rng.hpp"

namespace edml {

namespace {

/// Returns each row's connected component in the union of the mutual k-NN and the 1-NN graphs.
Labels find_mutual_knn_components(const Matrix<std::int32_t>& nearest) {
  DisjointSets components(nearest.rows());
  for (std::int32_t row = 0; row < nearest.rows(); ++row) {
    for (const auto neighbor : nearest.row(row)) {
      if (neighbor == nearest(row, 0) || std::ranges::count(nearest.row(neighbor), row) > 0)
        components.unite(row, neighbor);
    }
  }
  return components.find_roots();
}

}  // namespace

Labels label_pure_components(const Points& rows, const Labels& labels, int threads) {
  constexpr Index max_sample_size = 4000, neighbor_count = 10, min_label_count = 3;
  if (labels.empty()) return {};
  const auto sampled_rows = Rng(0).sample_indices(max_sample_size, rows.count());
  Points sample;
  sample.gather(rows, sampled_rows);
  const Labels row_components =
      find_mutual_knn_components(find_nearest_neighbors(sample, neighbor_count, threads).rows);

  std::vector<Labels> component_labels(sampled_rows.size());
  for (Index i = 0; i < sample.count(); ++i) {
    if (labels[sampled_rows[i]] >= 0)
      component_labels[row_components[i]].push_back(labels[sampled_rows[i]]);
  }
  std::set<std::int32_t> pure_classes;
  for (Labels& classes : component_labels) {
    if (std::ssize(classes) >= min_label_count &&
        std::ranges::count(classes, classes[0]) == std::ssize(classes)) {
      pure_classes.insert(classes[0]);
    } else {
      classes = {unlabelled};
    }
  }
  if (pure_classes.size() < 2) return {};
  Labels result(rows.count(), unlabelled);
  for (Index i = 0; i < sample.count(); ++i)
    result[sampled_rows[i]] = component_labels[row_components[i]][0];
  return result;
}

bool are_classes_separated(const Labels& classes, std::span<const std::int32_t> clusters,
                           Index cluster_count, Matrix<double>& counts) {
  if (classes.empty()) return true;
  counts.assign(cluster_count, std::ranges::max(classes) + 1);
  double labeled_count = 0, majority_count = 0;
  for (Index i = 0; i < std::ssize(classes); ++i) {
    if (classes[i] < 0) continue;
    ++counts(clusters[i], classes[i]);
    ++labeled_count;
  }
  for (Index c = 0; c < cluster_count && labeled_count > 0; ++c)
    majority_count += std::ranges::max(counts.row(c));
  return majority_count >= 0.998 * labeled_count;
}

}  // namespace edml
