#include "graph/cluster_graph.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "edml/graph.hpp"
#include "preprocess/preparer.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml {

void ClusterGraph::map_distances(const std::vector<double>& table, Matrix<double>& out) const {
  if (out.rows() != distance_indices.rows())
    out.assign(distance_indices.rows(), distance_indices.rows());
  std::ranges::transform(distance_indices.values(), out.data(),
                         [&](std::uint16_t distance_index) { return table[distance_index]; });
}

Matrix<double> ClusterGraph::to_distance_matrix() const {
  Matrix<double> result;
  map_distances(distances, result);
  return result;
}

ClusterGraph make_grid_graph(int rows, int cols) {
  const int node_count = rows * cols;
  ClusterGraph graph = {Matrix<std::uint16_t>(node_count, node_count),
                        std::vector<double>(node_count)};
  for (int a = 0; a < node_count; ++a) {
    graph.distances[a] = std::hypot(a / cols, a % cols);
    for (int b = 0; b < node_count; ++b) {
      const int distance_index =
          std::abs(a / cols - b / cols) * cols + std::abs(a % cols - b % cols);
      graph.distance_indices(a, b) = static_cast<std::uint16_t>(distance_index);
    }
  }
  return graph;
}

HopCounter::HopCounter(Index cluster_count, int neighbor_count)
    : neighbor_count_(std::min<Index>(neighbor_count, cluster_count - 1)),
      center_distances_(cluster_count, ceil_div(cluster_count, 16) * 16),
      nearest_(stride()),
      adjacency_(cluster_count, ceil_div(cluster_count, 64)),
      search_sets_(3, adjacency_.cols()) {
  require(neighbor_count >= 0, "n_neighbors must be 0 or more, got ", neighbor_count);
  for (Index hops = 0; hops < cluster_count; ++hops)
    graph_.distances.push_back(static_cast<double>(hops));
  graph_.distances.push_back(std::numeric_limits<double>::infinity());
}

void HopCounter::count_hops() {
  const Index cluster_count = adjacency_.rows();
  connect_neighbors();
  graph_.distance_indices.assign(cluster_count, cluster_count,
                                 static_cast<std::uint16_t>(cluster_count));
  adjacency_.cols() == 1 ? run_breadth_first_search<true>() : run_breadth_first_search<false>();
}

void HopCounter::connect_neighbors() {
  constexpr float excluded = std::numeric_limits<float>::infinity();
  const Index cluster_count = adjacency_.rows();
  std::ranges::fill(adjacency_.values(), 0);
  for (Index c = 0; c < cluster_count; ++c) center_distances_(c, c) = excluded;
  for (Index round = 0; round < neighbor_count_; ++round) {
    simd::kernels().find_column_argmins(center_distances(), cluster_count, stride(),
                                        nearest_.data());
    for (Index a = 0; a < cluster_count; ++a) {
      const Index b = nearest_[a];
      center_distances_(b, a) = excluded;
      adjacency_(a, b >> 6) |= std::uint64_t{1} << (b & 63);
      adjacency_(b, a >> 6) |= std::uint64_t{1} << (a & 63);
    }
  }
}

/// Breadth-first search from every cluster. With `OneWord`, the bitsets stay in registers.
template <bool OneWord>
void HopCounter::run_breadth_first_search() {
  const Index words = OneWord ? 1 : adjacency_.cols();
  std::uint64_t local_sets[3];
  std::uint64_t* visited = OneWord ? local_sets : search_sets_.data();
  std::uint64_t* frontier = visited + words;
  std::uint64_t* next = frontier + words;
  for (Index source = 0; source < adjacency_.rows(); ++source) {
    std::uint16_t* hop_counts = graph_.distance_indices.row(source).data();
    std::fill_n(visited, 3 * words, 0);
    next[OneWord ? 0 : source >> 6] = std::uint64_t{1} << (source & 63);
    for (std::uint16_t hops = 0;; ++hops) {
      std::uint64_t any = 0;
      for (Index w = 0; w < words; ++w) {
        frontier[w] = next[w] & ~visited[w];
        visited[w] |= next[w];
        any |= frontier[w];
      }
      if (any == 0) break;
      for (Index w = 0; w < words; ++w) {
        for (std::uint64_t remaining = frontier[w]; remaining != 0; remaining &= remaining - 1) {
          const Index cluster = 64 * w + std::countr_zero(remaining);
          hop_counts[cluster] = hops;
          for (Index v = 0; v < words; ++v) next[v] |= adjacency_.data()[cluster * words + v];
        }
      }
    }
  }
}

Matrix<double> knn_graph_distances(DataView centers, int n_neighbors) {
  check_shape(centers);
  check_cluster_count("the number of centres", centers.rows(), centers.rows());
  Points points;
  Preparer(fit_median_centering(centers, true)).apply(centers, points);
  HopCounter counter(centers.rows(), n_neighbors);
  compute_pairwise(squared_euclidean, points, points, counter.center_distances(), counter.stride());
  counter.count_hops();
  return counter.graph().to_distance_matrix();
}

Matrix<double> hops_from_distances(const Matrix<double>& distances, int n_neighbors) {
  const Index cluster_count = distances.rows();
  require(distances.cols() == cluster_count, "distances must be a square matrix, got shape (",
          cluster_count, ", ", distances.cols(), ")");
  check_cluster_count("the number of centres", cluster_count, cluster_count);
  check_finite(distances);
  HopCounter counter(cluster_count, n_neighbors);
  for (Index a = 0; a < cluster_count; ++a) {
    for (Index b = 0; b < cluster_count; ++b) {
      counter.center_distances()[b * counter.stride() + a] = static_cast<float>(distances(a, b));
    }
  }
  counter.count_hops();
  return counter.graph().to_distance_matrix();
}

}  // namespace edml
