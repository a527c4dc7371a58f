// A tree over clusters, and its cut into top-level groups, which are called parents.
#pragma once

#include "edml/control.hpp"
#include "edml/matrix.hpp"

namespace edml {

struct HierarchyOptions {
  /// The number of parents, or 0 to choose it. It is clamped to what the declared parents allow.
  Index parent_count = 0;
  /// Each cluster's declared parent, from 0, or -1 for none. Empty declares no parents. Clusters
  /// with one declared parent form a subtree, and never share a parent with those of another.
  Labels declared_parents = {};
  /// Each cluster's number of rows, if the points are a sample. Empty counts the points.
  std::vector<double> cluster_sizes = {};
};

struct ClusterHierarchy {
  /// SciPy's linkage format: row i holds the two nodes that form node `cluster_count + i`, their
  /// distance, and the number of clusters below it. Distances do not decrease.
  Matrix<double> linkage;
  /// Each cluster's parent. Parents are numbered in descending order of size.
  Labels parents;
};

/// Merges the clusters by Ward's criterion on their centroids and sizes, and cuts the tree.
/// `clusters` has each point's cluster, or -1 for none. Clusters that have neither points nor a
/// declared parent share a parent of their own.
ClusterHierarchy build_hierarchy(DataView points, const Labels& clusters, Index cluster_count,
                                 const HierarchyOptions& options = {}, const Control& control = {});

}  // namespace edml
