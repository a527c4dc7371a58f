// Grows a random forest (Breiman, 2001) on binned columns, with Gini splits.
#pragma once

#include "learners/guided/forest/forest.hpp"

namespace edml::guided {

struct GrowthOptions {
  Index tree_count = 1;
  /// Non-constant columns from which each split is chosen.
  Index columns_per_split = 1;
  /// Minimum distinct rows in a leaf.
  Index min_leaf_rows = 1;
};

struct GrownForest {
  /// Its scores sum to 1 over the clusters.
  Forest forest;
  /// For each training row, the mean over the trees whose bootstrap sample excludes it.
  Matrix<float> out_of_bag;
};

/// `labels` holds each row's cluster, below `cluster_count`.
GrownForest grow_forest(const Points& rows, const Labels& labels, Index cluster_count,
                        const GrowthOptions& options, int threads);

}  // namespace edml::guided
