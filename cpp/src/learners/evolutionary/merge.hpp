// Merges micro-clusters into final clusters. The paper stops before this step.
#pragma once

#include "cluster/clusterer.hpp"
#include "edml/supervision.hpp"
#include "learners/evolutionary/neighborhoods.hpp"

namespace edml {

/// Returns the zero-based final cluster of each micro-cluster of `clusterer`. There are
/// `n_clusters` final clusters, or fewer if fewer micro-clusters are non-empty.
Labels merge_micro_clusters(const Clusterer& clusterer, const Neighborhoods& neighborhoods,
                            const Supervision& supervision, int n_clusters);

}  // namespace edml
