// Distances between clusters, counted in hops on the neighbour graph of their centres.
#pragma once

#include "edml/matrix.hpp"

namespace edml {

/// Builds the symmetrised k-NN graph of `centers`, with ties going to the lower index. Returns the
/// shortest-path hop count between every two centres, or infinity between connected components.
Matrix<double> knn_graph_distances(DataView centers, int n_neighbors);

/// The same from a square distance matrix, for centres that have no coordinates.
Matrix<double> hops_from_distances(const Matrix<double>& distances, int n_neighbors);

}  // namespace edml
