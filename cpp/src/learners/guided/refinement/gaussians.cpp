#include "learners/guided/refinement/gaussians.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/cholesky.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

namespace {

/// Returns the factor by which a row's deviation from its cluster's mean grows if it is excluded.
double compute_leave_one_out_factor(double cluster_size, double weight) {
  return cluster_size / std::max(cluster_size - weight, 0.1);
}

/// Returns the fraction of the scatter along a row's deviation that remains if it is excluded
/// (Sherman-Morrison).
double compute_remaining_scatter(double leverage) { return std::max(1 - leverage, 0.02); }

struct WhitenedPoints {
  Points points;
  /// The effective number of rows behind the pooled covariance, including its prior.
  double effective_rows;
};

WhitenedPoints whiten_by_pooled_covariance(const Points& points, const SparseMembership& members,
                                           double min_shrinkage, int threads) {
  const Scatter pooled = compute_within_scatter(points, members, threads);
  const double prior_rows = static_cast<double>(points.dims()) * 0.5,
               effective_rows = pooled.degrees_of_freedom + prior_rows;
  Points whitened;
  LinearMap(
      compute_inverse_cholesky(
          pooled.compute_covariance(std::max(prior_rows / effective_rows, min_shrinkage)), 1e-12))
      .apply(points, whitened, threads);
  return {std::move(whitened), effective_rows};
}

/// Writes the `candidates`' scores in the column `cluster`. `points` must have been whitened.
void score_qda_cluster(const Points& points, const Responsibilities& weights, Index cluster,
                       Scatter scatter, const float* mean, simd::SparseRows candidates,
                       Scores& scores) {
  constexpr float negligible_weight = 2e-3F;
  const auto dimension_count = static_cast<double>(points.dims());
  const double size = scatter.degrees_of_freedom, prior_rows = dimension_count + 0.05 * size;
  const double prior_variance = (scatter.compute_mean_variance() * size + 3) / (size + 3);
  for (Index j = 0; j < points.dims(); ++j) scatter.sum(j, j) += prior_rows * prior_variance;
  const Matrix<double> factor = compute_inverse_cholesky(std::move(scatter.sum), 1e-9);
  const double log_normalizer = std::log(size + 1e-6) - compute_half_log_determinant(factor);
  // `distance` is the squared Mahalanobis distance under the scatter, which is `rows` covariances.
  const auto compute_score = [&](double distance, double rows) {
    return log_normalizer + (dimension_count * std::log(rows) - distance * rows) / 2;
  };
  const double effective_rows = size + prior_rows, score_at_mean = compute_score(0, effective_rows);

  constexpr Index block_size = 240;
  const LinearMap whitening(factor);
  Points deviations(block_size, points.dims()), whitened(block_size, points.dims());
  for (Index first = candidates.starts[0]; first < candidates.starts[1]; first += block_size) {
    const std::span rows(candidates.columns + first,
                         std::min(block_size, candidates.starts[1] - first));
    for (Index index = 0; const Index i : rows)
      std::transform(points.row(i), points.row(i + 1), mean, deviations.row(index++), std::minus());
    whitening.apply(deviations.slice(0, std::ssize(rows)), whitened.row(0));
    for (Index index = 0; const Index i : rows) {
      const double distance =
          simd::kernels().compute_sum_of_squares(whitened.row(index++), points.stride());
      double score = score_at_mean - distance * effective_rows / 2;
      if (const double weight = weights(i, cluster); weight > negligible_weight) {
        const double inflation = compute_leave_one_out_factor(size, weight),
                     remaining = compute_remaining_scatter(weight * inflation * distance);
        score =
            compute_score(distance * inflation * inflation / remaining, effective_rows - weight) -
            std::log(remaining) / 2;
      }
      scores(i, cluster) = static_cast<float>(score);
    }
  }
}

}  // namespace

Scores compute_lda_scores(const Points& points, const Responsibilities& weights,
                          const SparseMembership& members, double min_shrinkage, int threads) {
  const WhitenedPoints whitened =
      whiten_by_pooled_covariance(points, members, min_shrinkage, threads);
  const Points means = compute_cluster_means(whitened.points, members, threads);
  const Index cluster_count = means.count();
  const auto& sizes = members.sizes();
  std::vector<float> log_sizes;
  for (const double size : sizes) log_sizes.push_back(static_cast<float>(std::log(size + 1e-6)));
  Scores scores(points.count(), cluster_count), mean_distances(cluster_count, cluster_count);
  compute_pairwise(squared_euclidean, means, means, mean_distances.data(), cluster_count);
  const Labels assignments = argmax(weights, threads);
  parallel_blocks(points.count(), 480, threads, [&](Index first, Index count, int) {
    compute_pairwise(squared_euclidean, whitened.points.slice(first, count), means,
                     &scores(first, 0), cluster_count);
    for (Index i = first; i < first + count; ++i) {
      // The row is excluded from its assigned cluster's mean, and from the pooled covariance by a
      // rank-one downdate along its deviation.
      const auto row = scores.row(i);
      const Index assigned = assignments[i];
      const float distance = row[assigned];
      const double inflation = compute_leave_one_out_factor(sizes[assigned], weights(i, assigned)),
                   downdate = weights(i, assigned) * inflation / whitened.effective_rows;
      const auto correction =
          static_cast<float>(downdate / compute_remaining_scatter(downdate * distance));
      for (Index c = 0; c < cluster_count; ++c) {
        // The inner product of the row's deviations from the two means, by the law of cosines.
        const float inner_product = (distance + row[c] - mean_distances(assigned, c)) / 2;
        row[c] = log_sizes[c] - (row[c] + correction * inner_product * inner_product) / 2;
      }
      row[assigned] = log_sizes[assigned] + (row[assigned] - log_sizes[assigned]) *
                                                static_cast<float>(inflation * inflation);
    }
  });
  return scores;
}

Scores compute_qda_scores(const Points& points, const Responsibilities& weights,
                          const SparseMembership& members, const SparseMembership& candidates,
                          double min_shrinkage, int threads) {
  constexpr float excluded_score = -1e12F;
  const Points whitened =
      whiten_by_pooled_covariance(points, members, min_shrinkage, threads).points;
  const Points means = compute_cluster_means(whitened, members, threads);
  Scores scores(points.count(), means.count(), excluded_score);
  parallel_for(means.count(), threads, [&](Index c, int) {
    score_qda_cluster(whitened, weights, c, compute_cluster_scatter(whitened, members, c, means),
                      means.row(c), candidates.slice(c, 1), scores);
  });
  return scores;
}

}  // namespace edml::guided
