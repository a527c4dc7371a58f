#include "evaluation/kmeans_baseline.hpp"

#include <algorithm>
#include <memory>

#include "cluster/kmeans/lloyd.hpp"
#include "cluster/kmeans/seeding.hpp"
#include "preprocess/preparer.hpp"
#include "support/parallel.hpp"

namespace edml {

Labels fit_kmeans_baseline(DataView data, FeatureSpace feature_space, int cluster_count,
                           std::uint64_t seed, Monitor& monitor) {
  const Preparer preparer(feature_space == FeatureSpace::PrincipalComponents
                              ? make_identity_preparation(data.cols())
                              : z_score(data, monitor.threads()));
  const Index sample_size =
      std::max<Index>(std::min<Index>(20'000, 4'000'000 / data.cols()), 20 * Index{cluster_count});
  const Points sample =
      preparer.apply(data, Rng(seed).sample_indices(sample_size, data.rows()), monitor.threads());
  // The restart count is capped by the work per iteration.
  const auto restarts = static_cast<int>(
      std::clamp<Index>(30'000'000 / (sample.count() * sample.dims() * cluster_count), 1, 10));
  Lloyd lloyd;
  std::shared_ptr<const Prototypes> centers;
  fit_with_restarts(lloyd, sample,
                    {.n_clusters = cluster_count, .restarts = restarts, .seed = seed}, {}, monitor,
                    [&](Convergence, double) { centers = lloyd.make_prototypes(); });
  Labels labels(data.rows());
  parallel_blocks(data.rows(), get_rows_per_block(data.cols()), monitor.threads(),
                  [&](Index first, Index count, int) {
                    Points rows;
                    preparer.apply(data.slice(first, count), rows);
                    centers->assign(rows, &labels[first]);
                  });
  return labels;
}

}  // namespace edml
