// Random walks on a graph.
#pragma once

#include "graph/neighbor_graph.hpp"

namespace edml {

class RandomWalk {
 public:
  /// `clusters` is any partition of the nodes. It sets only their memory order, for cache locality.
  RandomWalk(const Graph& graph, const Labels& clusters);

  /// Returns the sum of W^t * sources for t in [0, steps], where W is the transition matrix. With
  /// zero-sum sources, this is Poisson learning (Calder and others, 2020), stopped early. The
  /// Chebyshev approximation is accurate to a few per cent of the maximum, and is clipped at 0.
  Matrix<float> diffuse_sources(const Matrix<float>& sources, int steps, Monitor& monitor) const;
  /// Returns (1 - neighbor_weight) * values + neighbor_weight * W * values.
  Matrix<float> smooth_values(Matrix<float> values, double neighbor_weight, int threads) const;

 private:
  /// out = alpha * W * in + beta * out.
  void multiply_transitions(const Points& in, float alpha, float beta, Points& out,
                            int threads) const;

  /// Copies `width` columns of `values`, starting at `first`, in the row order of `transitions_`.
  Points gather_columns(const Matrix<float>& values, Index first, Index width) const;

  /// Maps each node to its index in `transitions_`.
  Labels storage_indices_;
  Graph transitions_;
};

}  // namespace edml
