// Modularity-based community detection by the Louvain method (Blondel and others, 2008).
#pragma once

#include "graph/neighbor_graph.hpp"

namespace edml {

/// Returns each node's community, numbered from 0. A higher `resolution` gives smaller communities.
/// Deterministic: nodes are visited in cyclic order, starting at `first_node`.
Labels detect_communities(const Graph& graph, double resolution, Index first_node = 0);

}  // namespace edml
