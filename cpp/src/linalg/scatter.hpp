// Weighted cluster means and within-cluster scatter matrices.
#pragma once

#include "linalg/rowwise.hpp"
#include "simd/points.hpp"

namespace edml {

/// A scatter matrix (a sum of outer products) and its degrees of freedom.
struct Scatter {
  Matrix<double> sum;
  double degrees_of_freedom = 0;

  /// Returns the variance averaged over dimensions, clamped to at least 1e-8.
  double compute_mean_variance() const;
  /// Returns (1 - shrinkage) * sample covariance + shrinkage * mean variance * identity.
  Matrix<double> compute_covariance(double shrinkage) const;
  void add(const Scatter& other, double weight = 1);
};

/// Cluster membership weights, as a CSR matrix of shape (clusters, rows).
class SparseMembership {
 public:
  /// `weights` has shape (rows, clusters). Entries below `min_weight` are dropped.
  explicit SparseMembership(const Matrix<float>& weights, float min_weight = 2e-3F);
  /// A row with a negative label is in no cluster.
  SparseMembership(const Labels& labels, Index clusters);

  Index cluster_count() const { return std::ssize(sizes_); }
  /// The sum of each cluster's weights.
  const std::vector<double>& sizes() const { return sizes_; }
  simd::SparseRows slice(Index first, Index count) const {
    return {&starts_[first], rows_.data(), weights_.data(), count};
  }

 private:
  struct Entry {
    std::int32_t row, cluster;
    float weight;
  };
  void build_from_entries(const std::vector<Entry>& entries);

  std::vector<double> sizes_;
  std::vector<Index> starts_;
  Labels rows_;
  std::vector<float> weights_;
};

/// Returns the weighted means, with shape (clusters, dimensions).
Points compute_cluster_means(const Points& points, const SparseMembership& members,
                             int threads = 1);

/// Returns the scatter matrix of `cluster` about its row of `means`.
Scatter compute_cluster_scatter(const Points& points, const SparseMembership& members,
                                Index cluster, const Points& means);
/// Returns the pooled within-cluster scatter matrix.
Scatter compute_within_scatter(const Points& points, const SparseMembership& members,
                               int threads = 1);

}  // namespace edml
