// The weighted k-nearest-neighbour graph.
#pragma once

#include "neighbors/search.hpp"

namespace edml {

/// A symmetric weight matrix in CSR format: node i has the edges in [starts[i], starts[i + 1]).
struct Graph {
  std::vector<Index> starts = {0};
  std::vector<std::int32_t> targets = {};
  std::vector<float> weights = {};

  Index node_count() const { return std::ssize(starts) - 1; }
  std::vector<float> compute_degrees() const;
  template <class Visitor>
  void for_each_edge(Index node, Visitor visit) const {
    for (Index edge = starts[node]; edge < starts[node + 1]; ++edge)
      visit(targets[edge], weights[edge]);
  }
};

/// Directed weights are proportional to exp(-decay * d^2 / d_k^2), where d_k is the distance to the
/// row's last neighbour, and sum to 1 per row. The result is their symmetrisation (W + W') / 2.
Graph build_neighbor_graph(const Neighbors& neighbors, double decay);

/// Merges the nodes of each of `count` labels into one. Internal weight becomes a self-loop.
Graph contract_graph(const Graph& graph, const Labels& labels, Index count);

/// Returns the mean, over `count` clusters, of the cut weight divided by its expectation under the
/// configuration model. A cluster scores 0 if no edge is cut, about 1 if random, and 1 if empty.
double compute_mixing_ratio(const Graph& graph, const Labels& clusters, Index count);

}  // namespace edml
