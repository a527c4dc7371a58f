#include "cluster/clusterer.hpp"

#include <numeric>

#include "support/parallel.hpp"

namespace edml {

Matrix<float> compute_squared_center_distances(const Clusterer& clusterer) {
  Matrix<float> result(clusterer.cluster_count(), clusterer.cluster_count());
  clusterer.write_squared_center_distances(result.data(), result.cols());
  return result;
}

void CenterClusterer::write_squared_center_distances(float* out, Index stride) const {
  compute_pairwise(squared_euclidean, centers_, centers_, out, stride);
}

double CenterClusterer::compute_inertia(int threads) const {
  constexpr Index block_size = 4096;
  const auto squared_distance = simd::kernels().compute_squared_distance;
  std::vector<double> block_sums(ceil_div(rows_->count(), block_size));
  parallel_blocks(rows_->count(), block_size, threads, [&](Index first, Index count, int) {
    double sum = 0;
    for (Index i = first; i < first + count; ++i) {
      sum += squared_distance(rows_->row(i), centers_.row(labels_[i]), centers_.stride());
    }
    block_sums[first / block_size] = sum;
  });
  return std::accumulate(block_sums.begin(), block_sums.end(), 0.0);
}

std::shared_ptr<const Prototypes> CenterClusterer::make_prototypes() const {
  return std::make_shared<CenterPrototypes>(centers_);
}

}  // namespace edml
