// Lloyd's algorithm for k-means.
#pragma once

#include "cluster/clusterer.hpp"
#include "cluster/kmeans/bounds.hpp"
#include "cluster/kmeans/cluster_sums.hpp"

namespace edml {

class Lloyd final : public CenterClusterer {
 public:
  /// `max_iterations` and `tolerance` are as in KMeansOptions.
  explicit Lloyd(int max_iterations = 300, double tolerance = 1e-4);

  Convergence fit(const Points& rows, const Points& initial_centers, Monitor& monitor) override;

 private:
  DistanceBounds* choose_bounds() const;
  std::span<const simd::Move> reassign_rows(int threads);
  void relocate_empty_clusters();
  /// Sets each centre to the mean of its rows. Returns the sum of the squared shifts.
  double update_centers();
  double compute_mean_variance(int threads);

  int max_iterations_;
  double tolerance_;
  std::unique_ptr<DistanceBounds> hamerly_bounds_ = make_hamerly_bounds();
  std::unique_ptr<DistanceBounds> yinyang_bounds_ = make_yinyang_bounds();
  std::unique_ptr<DistanceBounds> elkan_bounds_ = make_elkan_bounds();
  DistanceBounds* bounds_ = nullptr;
  MoveLog move_log_;
  ClusterSums sums_;
  std::vector<float> shifts_;
  std::vector<double> block_square_sums_;
};

}  // namespace edml
