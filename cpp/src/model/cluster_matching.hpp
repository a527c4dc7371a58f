// The count and the numbering of a model's clusters, both derived from the labelled classes.
#pragma once

#include <span>

#include "edml/supervision.hpp"

namespace edml {

/// Returns `requested`, or for 0 the number of labelled classes, and at least 2. Throws unless that
/// many clusters can be formed from `row_count` rows.
int resolve_cluster_count(int requested, const Supervision& supervision, Index row_count);

/// A renumbering of clusters: those matched to a class first, in class order, then the others by
/// decreasing size.
struct ClusterMatching {
  /// For each original cluster index, the new one.
  Labels new_indices;
  /// For each new cluster index, the matched class or `unlabelled`.
  Labels classes;
};

/// Matches clusters to classes one-to-one, greedily by the number of labelled rows in common.
ClusterMatching match_clusters_to_classes(std::span<const std::int32_t> clusters, int cluster_count,
                                          const Labels& labels);

}  // namespace edml
