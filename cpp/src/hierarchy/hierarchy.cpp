#include "edml/hierarchy.hpp"

#include <cmath>

#include "hierarchy/parent_count.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// Ward's criterion multiplies a size by a squared distance, which must not overflow.
constexpr double max_hierarchy_magnitude = 1e100;

void check_hierarchy_arguments(DataView points, const Labels& clusters, Index cluster_count,
                               const HierarchyOptions& options) {
  require(cluster_count >= 1, "cluster_count must be at least 1, got ", cluster_count);
  require(options.parent_count >= 0, "parent_count must be at least 0, got ", options.parent_count);
  require(std::ssize(clusters) == points.rows(), "clusters must have an entry for each of the ",
          points.rows(), " points, got ", clusters.size());
  const auto is_in_range = [&](Index index) { return index >= -1 && index < cluster_count; };
  require(std::ranges::all_of(clusters, is_in_range), "clusters must be from -1 to ",
          cluster_count - 1);
  const auto has_valid_length = [&](const auto& values) {
    return values.empty() || std::ssize(values) == cluster_count;
  };
  require(has_valid_length(options.declared_parents) &&
              std::ranges::all_of(options.declared_parents, is_in_range),
          "declared_parents must be empty, or have a value from -1 to ", cluster_count - 1,
          " for each cluster");
  require(has_valid_length(options.cluster_sizes) &&
              std::ranges::all_of(options.cluster_sizes,
                                  [](double size) { return size >= 0 && size <= limits::rows; }),
          "cluster_sizes must be empty, or have a value from 0 to ", limits::rows,
          " for each cluster");
  check_finite(points);
}

/// Returns each cluster's mean, or zeros if it has no points.
Matrix<double> compute_cluster_centroids(DataView points, const std::vector<RowList>& members) {
  Matrix<double> centroids(std::ssize(members), points.cols());
  for (Index cluster = 0; cluster < centroids.rows(); ++cluster) {
    const auto count = static_cast<double>(members[cluster].size());
    for (const Index row : members[cluster]) {
      for (Index j = 0; j < points.cols(); ++j) centroids(cluster, j) += points(row, j) / count;
    }
  }
  return centroids;
}

void renumber_parents_by_size(Labels& parents, const std::vector<double>& sizes) {
  std::vector<double> totals(std::ranges::max(parents) + 1);
  for (Index i = 0; i < std::ssize(parents); ++i) totals[parents[i]] += sizes[i];
  RowList order = make_index_range(std::ssize(totals));
  std::ranges::stable_sort(order, {}, [&](Index parent) { return -totals[parent]; });
  Labels ranks(order.size());
  for (Index rank = 0; rank < std::ssize(order); ++rank)
    ranks[order[rank]] = static_cast<std::int32_t>(rank);
  for (auto& parent : parents) parent = ranks[parent];
}

}  // namespace

ClusterHierarchy build_hierarchy(DataView points, const Labels& clusters, Index cluster_count,
                                 const HierarchyOptions& options, const Control& control) {
  check_hierarchy_arguments(points, clusters, cluster_count, options);
  const auto members = group_rows_by_label(clusters, cluster_count);
  const Matrix<double> centroids = compute_cluster_centroids(points, members);
  require(
      std::ranges::all_of(centroids.values(),
                          [](double value) { return std::abs(value) < max_hierarchy_magnitude; }),
      "points must be below ", max_hierarchy_magnitude, " in magnitude");
  std::vector<double> sizes(cluster_count);
  Labels declared_parents = options.declared_parents;
  declared_parents.resize(cluster_count, -1);
  for (Index cluster = 0; cluster < cluster_count; ++cluster) {
    const auto count = static_cast<double>(members[cluster].size());
    sizes[cluster] =
        options.cluster_sizes.empty() || count == 0 ? count : options.cluster_sizes[cluster];
    if (sizes[cluster] == 0 && declared_parents[cluster] < 0)
      declared_parents[cluster] = static_cast<std::int32_t>(cluster_count);
  }

  Monitor monitor(control);
  const WardTree tree = build_ward_tree(centroids, sizes, declared_parents, monitor);
  Labels parents =
      tree.cut(options.parent_count > 0
                   ? std::clamp(options.parent_count, tree.min_parent_count, tree.max_parent_count)
                   : choose_parent_count(tree, centroids, sizes, declared_parents));
  renumber_parents_by_size(parents, sizes);
  return {tree.to_linkage(), std::move(parents)};
}

}  // namespace edml
