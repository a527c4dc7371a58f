#include "cluster/kmeans/seeding.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/kmeans/batch_seeding.hpp"
#include "kernel_methods/kernel_function.hpp"
#include "simd/byte_screen.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// The k-means++ potential: each row's squared distance to the nearest selected row, with partial
/// sums per block.
class SeedingPotential {
 public:
  explicit SeedingPotential(const Points& rows)
      : rows_(rows), min_squared_distances_(rows.count(), std::numeric_limits<float>::infinity()) {}

  double total() const { return total_; }

  /// Selects and returns the candidate that minimises the total potential.
  Index add_best_candidate(const std::vector<Index>& candidates, int threads) {
    const Index count = rows_.count(), trial_count = std::ssize(candidates);
    candidates_.gather(rows_, candidates);
    trial_distances_.resize(trial_count * count);
    trial_sums_.assign(trial_count, ceil_div(count, block_size));
    parallel_blocks(count, block_size, count * rows_.dims() > 50'000 ? threads : 1,
                    [&](Index first, Index size, int) {
                      compute_pairwise(squared_euclidean, candidates_, rows_.slice(first, size),
                                       &trial_distances_[first], count);
                      for (Index t = 0; t < trial_count; ++t) {
                        trial_sums_(t, first / block_size) =
                            take_minimum_and_sum(&trial_distances_[t * count + first], first, size);
                      }
                    });
    Index best = 0;
    for (Index t = 0; t < trial_count; ++t) {
      const double total =
          std::accumulate(trial_sums_.row(t).begin(), trial_sums_.row(t).end(), 0.0);
      if (t == 0 || total < total_) best = t, total_ = total;
    }
    std::copy_n(&trial_distances_[best * count], count, min_squared_distances_.begin());
    block_sums_.assign(trial_sums_.row(best).begin(), trial_sums_.row(best).end());
    return candidates[best];
  }

  /// Samples a row with probability proportional to its squared distance. Requires total() > 0.
  Index sample_row(Rng& rng) const {
    double remaining = rng.uniform() * total_;
    const Index first =
        block_size * find_weighted_index(std::span<const double>(block_sums_), remaining);
    return first +
           find_weighted_index(std::span(min_squared_distances_)
                                   .subspan(first, std::min(block_size, rows_.count() - first)),
                               remaining);
  }

 private:
  static constexpr Index block_size = 512;

  /// Inverse-CDF lookup: returns the index at which the cumulative weight exceeds `remaining`, and
  /// subtracts the preceding weights from `remaining`. Never selects a zero weight.
  template <class T>
  static Index find_weighted_index(std::span<const T> weights, double& remaining) {
    Index last_positive = 0;
    for (Index i = 0; i < std::ssize(weights); ++i) {
      if (remaining < weights[i]) return i;
      if (weights[i] > 0) last_positive = i;
      remaining = std::max(remaining - weights[i], 0.0);
    }
    return last_positive;
  }

  double take_minimum_and_sum(float* distances, Index first, Index size) const {
    const float* min_distances = &min_squared_distances_[first];
    std::transform(distances, distances + size, min_distances, distances,
                   [](float a, float b) { return a < b ? a : b; });
    return std::reduce(distances, distances + size, 0.0);
  }

  const Points& rows_;
  std::vector<float> min_squared_distances_;
  std::vector<double> block_sums_;
  double total_ = 0;
  Points candidates_;
  Buffer<float> trial_distances_;
  Matrix<double> trial_sums_;
};

/// Returns up to `count` row indices. k-means++ makes one pass per centre, so large inputs are
/// subsampled.
std::vector<Index> seed_from_subsample(const Points& rows, Index count, Rng& rng,
                                       Monitor& monitor) {
  if (ByteScreen::is_large_enough(rows.dims(), count) &&
      ByteScreen::is_selective(rows, take_rows(rows, Rng(0).sample_indices(count, rows.count())))) {
    const auto pool = rng.sample_indices(std::max<Index>(8192, 16 * count), rows.count());
    return seed_kmeans_plusplus_batched(rows, pool, count, rng, monitor);
  }
  const Index max_sample_size = std::max<Index>(32'768, 32 * count);
  if (rows.count() <= max_sample_size) return seed_kmeans_plusplus(rows, count, rng, monitor);
  const auto pool = rng.sample_indices(max_sample_size, rows.count());
  return take(pool, seed_kmeans_plusplus(take_rows(rows, pool), count, rng, monitor));
}

Points sample_initial_centers(const Points& rows, const KMeansOptions& options, Rng& rng,
                              Monitor& monitor) {
  auto selected = options.seeding == Seeding::RandomRows
                      ? rng.sample_indices(options.n_clusters, rows.count())
                      : seed_from_subsample(rows, options.n_clusters, rng, monitor);
  selected.resize(options.n_clusters, selected[0]);
  return take_rows(rows, selected);
}

}  // namespace

std::vector<Index> seed_kmeans_plusplus(const Points& rows, Index count, Rng& rng,
                                        Monitor& monitor) {
  SeedingPotential potential(rows);
  std::vector<Index> selected = {
      potential.add_best_candidate({rng.uniform_index(rows.count())}, monitor.threads())};
  std::vector<Index> candidates(2 + static_cast<int>(std::log(static_cast<double>(count))));
  const bool is_expensive = rows.count() * rows.stride() * count > 100'000'000;
  while (std::ssize(selected) < count && potential.total() > 0) {
    if (is_expensive && monitor.should_stop()) {
      // Stop requested: sample the remaining rows without updating the distances.
      selected.push_back(potential.sample_row(rng));
      continue;
    }
    for (Index& candidate : candidates) candidate = potential.sample_row(rng);
    selected.push_back(potential.add_best_candidate(candidates, monitor.threads()));
  }
  return selected;
}

void fit_with_restarts(Clusterer& clusterer, const Points& rows, const KMeansOptions& options,
                       const Points& initial_centers, Monitor& monitor,
                       const std::function<void(Convergence, double)>& on_best_run) {
  const bool has_initial_centers = initial_centers.count() > 0;
  double min_inertia = 0;
  for (int run = 0;
       run == 0 || (run < options.restarts && !has_initial_centers && !monitor.should_stop());
       ++run) {
    Rng rng(options.seed, run);
    const Convergence convergence = clusterer.fit(
        rows,
        has_initial_centers ? initial_centers : sample_initial_centers(rows, options, rng, monitor),
        monitor);
    if (!convergence.is_finite) throw_kernel_overflow();
    const double inertia = clusterer.compute_inertia(monitor.threads());
    // The relative margin stops rounding error from deciding between runs with equal partitions.
    if (run == 0 || inertia < min_inertia - 1e-6 * std::abs(min_inertia)) {
      min_inertia = inertia;
      on_best_run(convergence, inertia);
    }
  }
}

void check_options(const KMeansOptions& options, DataView data) {
  check_shape(data);
  check_cluster_count("n_clusters", options.n_clusters, data.rows());
  require(options.restarts >= 1, "n_init must be at least 1, got ", options.restarts);
  require(options.max_iterations >= 1, "max_iter must be at least 1, got ", options.max_iterations);
  require(options.tolerance >= 0, "tol must be at least 0, got ", options.tolerance);
  const auto& init = options.start;
  require(init.empty() || (init.rows() == options.n_clusters && init.cols() == data.cols()),
          "init must have shape (n_clusters, n_features) = (", options.n_clusters, ", ",
          data.cols(), "), got (", init.rows(), ", ", init.cols(), ")");
  require(std::ranges::all_of(init.values(), [](double value) { return std::isfinite(value); }),
          "init must be finite, but contains NaN or infinity");
}

}  // namespace edml
