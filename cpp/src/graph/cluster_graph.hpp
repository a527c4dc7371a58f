// Distances between clusters, on a k-NN graph of their centres or on a SOM grid.
#pragma once

#include <cstdint>
#include <vector>

#include "edml/matrix.hpp"

namespace edml {

/// Few distinct distances occur, so each pair of clusters stores an index into `distances`.
struct ClusterGraph {
  Matrix<std::uint16_t> distance_indices;
  std::vector<double> distances;

  /// out(a, b) = table[distance_indices(a, b)], where `table` is parallel to `distances`.
  void map_distances(const std::vector<double>& table, Matrix<double>& out) const;
  Matrix<double> to_distance_matrix() const;
};

/// Euclidean distances between the nodes of a rectangular grid, in row-major order.
ClusterGraph make_grid_graph(int rows, int cols);

/// Computes hop counts on the symmetrised k-NN graph of the centres, reusing its buffers.
class HopCounter {
 public:
  HopCounter(Index cluster_count, int neighbor_count);

  /// Write the centre distances, or an increasing function of them, here before each `count_hops`.
  float* center_distances() { return center_distances_.data(); }
  Index stride() const { return center_distances_.cols(); }
  void count_hops();
  const ClusterGraph& graph() const { return graph_; }

 private:
  void connect_neighbors();
  template <bool OneWord>
  void run_breadth_first_search();

  Index neighbor_count_;
  Matrix<float> center_distances_;
  std::vector<std::int32_t> nearest_;
  /// Bitsets of clusters: the neighbours of each, and the visited, frontier and next sets.
  Matrix<std::uint64_t> adjacency_, search_sets_;
  ClusterGraph graph_;
};

}  // namespace edml
