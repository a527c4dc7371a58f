// The batch self-organising map (SOM), as a Clusterer.
#pragma once

#include "cluster/clusterer.hpp"
#include "cluster/kmeans/cluster_sums.hpp"
#include "edml/som.hpp"

namespace edml {

class BatchSom final : public CenterClusterer {
 public:
  explicit BatchSom(const SomOptions& options);

  /// Ignores `initial_centers`: the nodes start on the plane of the first two principal components.
  Convergence fit(const Points& rows, const Points& initial_centers, Monitor& monitor) override;

 private:
  void initialize_nodes(Monitor& monitor);
  std::span<const simd::Move> reassign_rows(int threads);
  void update_nodes(double radius);

  SomOptions options_;
  MoveLog move_log_;
  ClusterSums sums_;
  CenterSearch search_;
  /// Each node's sum of rows, with its row count as the last column, and the same after
  /// convolution along one grid axis.
  Matrix<double> totals_, blurred_;
  /// The neighbourhood weights along one grid axis.
  Matrix<double> gaussian_;
};

/// Throws std::invalid_argument if an option is out of range.
void check_options(const SomOptions& options);

}  // namespace edml
