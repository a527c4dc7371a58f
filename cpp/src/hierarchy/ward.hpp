// Ward's agglomerative clustering (1963) of weighted centroids, constrained by declared parents.
#pragma once

#include "support/monitor.hpp"
#include "support/rows.hpp"

namespace edml {

/// Joins the subtrees that contain the leaves `first` and `second`.
struct TreeMerge {
  Index first, second;
  double height;
};

/// The merges have three stages: within each declared parent; those that keep the declared parents
/// apart; and the rest. Each stage's heights are offset by the last height of the previous one.
struct WardTree {
  /// In ascending order of height.
  std::vector<TreeMerge> merges;
  /// The numbers of subtrees after the first and the second stage. They bound the valid cuts.
  Index max_parent_count = 0, min_parent_count = 0;

  Index get_leaf_count() const { return std::ssize(merges) + 1; }
  /// Returns each leaf's subtree, numbered from 0, when `parent_count` subtrees remain.
  Labels cut(Index parent_count) const;
  /// Returns the tree in SciPy's linkage format.
  Matrix<double> to_linkage() const;
};

/// `declared_parents` has a parent or -1 for each centroid. A declared parent whose total size is 0
/// has no position, so it stays alone until the last stage.
WardTree build_ward_tree(const Matrix<double>& centroids, const std::vector<double>& sizes,
                         const Labels& declared_parents, Monitor& monitor);

/// Returns the squared Euclidean distance between two rows of `centroids`.
double compute_centroid_squared_distance(const Matrix<double>& centroids, Index first,
                                         Index second);

}  // namespace edml
