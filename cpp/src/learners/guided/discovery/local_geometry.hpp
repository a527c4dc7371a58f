// The k-NN graph of the sample, with estimates of its density and intrinsic dimension.
#pragma once

#include "graph/neighbor_graph.hpp"
#include "learners/guided/discovery/parameters.hpp"

namespace edml::guided {

struct LocalGeometry {
  LocalGeometry(const Points& points, const DiscoveryParameters& parameters, Monitor& monitor);

  Graph graph;
  /// The logarithm of each row's RMS distance to its neighbours, which is low in dense regions.
  std::vector<float> log_radii;
  /// The median of the rows' maximum-likelihood estimates (Levina and Bickel, 2004), in [1, 100].
  double intrinsic_dimension = 1;
};

}  // namespace edml::guided
