// Soft membership and adjacency of micro-clusters, derived from the k-NN graph of the rows.
#pragma once

#include <span>

#include "graph/neighbor_graph.hpp"

namespace edml {

/// The graph is built on a sample of large data. A row outside the sample has membership 1 in its
/// assigned micro-cluster.
class Neighborhoods {
 public:
  Neighborhoods(const Points& rows, std::span<const std::int32_t> micro_labels, Index micro_count,
                int threads);

  /// Nodes x micro-clusters: the fraction of its steps that a short random walk from the node
  /// spends in each. It propagates an annotation of one row to the nearby micro-clusters.
  const Matrix<float>& memberships() const { return memberships_; }
  Index get_node(Index row) const { return nodes_[row]; }
  /// The graph of micro-clusters, weighted by the k-NN edges between them.
  const Graph& adjacency() const { return adjacency_; }

 private:
  Labels nodes_;
  Matrix<float> memberships_;
  Graph adjacency_;
};

}  // namespace edml
