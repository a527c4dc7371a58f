// The discovery stage, which finds the initial clusters, including those without labels. Small
// Louvain communities of the k-NN graph are agglomerated greedily, by log-odds that combine the
// graph with the supervision.
#pragma once

#include "learners/guided/discovery/local_geometry.hpp"
#include "learners/guided/fit_context.hpp"
#include "learners/guided/supervision_likelihood.hpp"

namespace edml::guided {

struct DiscoveryOptions {
  /// The number of clusters, including the labelled classes, or 0 to choose it.
  Index n_clusters = 0;
  /// Factor on the number of clusters that is chosen.
  double resolution = 1;
  /// Empty, or each row's cluster in a previous model, with -1 for a row that has none.
  Labels warm_start_labels = {};
  /// Whether to take the consensus of several runs, which reduces the variance.
  bool use_consensus = true;
};

/// Returns initial responsibilities, in which class c is cluster c and the discovered clusters
/// follow. The rows of a labelled subcluster take its distribution of labels.
Responsibilities discover_clusters(const Points& points, const LocalGeometry& geometry,
                                   const FitContext& context, DiscoveryOptions options);

}  // namespace edml::guided
