// Pairwise affinity of micro-clusters, from the supervision and from k-NN graph connectivity.
#pragma once

#include "edml/supervision.hpp"
#include "learners/evolutionary/neighborhoods.hpp"

namespace edml {

struct MicroAffinity {
  /// Symmetric, micro-clusters x micro-clusters. As in modularity, link weights are net of a null
  /// model in which links are proportional to the micro-cluster sizes.
  Matrix<double> matrix;
  /// The total weight of the evidence. A label, a constraint or a row contributes about 1.
  double total_weight = 0;
};

/// Affinity from labels, constraints and known groups. `sizes` has each micro-cluster's row count.
MicroAffinity compute_supervised_affinity(const Neighborhoods& neighborhoods,
                                          const std::vector<double>& sizes,
                                          const Supervision& supervision, int n_clusters);

/// Affinity from the k-NN edges between micro-clusters. Centre distances alone cannot distinguish
/// adjacent parts of a non-convex class from two classes that a low-density region separates.
MicroAffinity compute_connectivity_affinity(const Neighborhoods& neighborhoods,
                                            const std::vector<double>& sizes);

}  // namespace edml
