// Smoothed validity indices, with the supervision preprocessed for repeated scoring of the same
// rows. Equation numbers refer to the paper.
#pragma once

#include <functional>
#include <span>

#include "edml/indices.hpp"

namespace edml {

class ValidityScorer {
 public:
  /// Working memory. Each thread needs a separate instance.
  struct Workspace {
    /// The contingency table N and its smoothed form N' (Eq. 8), of shape (classes, clusters).
    Matrix<double> counts, smoothed;
    /// The smoothed cluster sizes (Eq. 9).
    std::vector<double> totals;
    /// Scratch for one known group: its row count in each cluster, and the clusters that it
    /// occupies.
    std::vector<double> group_counts;
    Labels occupied_clusters;
  };

  /// Throws if `index` needs labels and there are none.
  ValidityScorer(IndexKind index, const Supervision& supervision);

  /// The numbers of same-class and different-class pairs that all the supervision implies.
  double same_pair_count() const { return same_pair_count_; }
  double different_pair_count() const { return different_pair_count_; }
  /// Adds `pairs` of a type that the supervision lacks, with the total weight of the other type.
  void add_pseudo_must_links(std::vector<Pair> pairs);
  void add_pseudo_cannot_links(std::vector<Pair> pairs);

  /// `weights` is the smoothing matrix h, of shape (clusters, clusters).
  double score(std::span<const std::int32_t> clusters, const Matrix<double>& weights,
               Workspace& workspace) const;

  const std::vector<Index>& labeled_rows() const { return labeled_rows_; }
  /// The original class label of each row in `labeled_rows()`.
  Labels get_row_classes() const;

 private:
  void compute_smoothed_counts(std::span<const std::int32_t> clusters,
                               const Matrix<double>& weights, Workspace& workspace) const;
  double compute_f_measure(const Workspace& workspace) const;
  double compute_pairwise_f_measure(std::span<const std::int32_t> clusters,
                                    const Matrix<double>& weights, Workspace& workspace) const;

  IndexKind index_;
  std::vector<Index> labeled_rows_;
  /// Each labelled row's class in a contiguous numbering, and the original label of each number.
  Labels dense_classes_, original_classes_;
  std::vector<double> class_sizes_;
  std::vector<Pair> must_link_, cannot_link_;
  double must_link_weight_ = 1, cannot_link_weight_ = 1;
  std::vector<std::vector<Index>> known_groups_;
  double same_pair_count_ = 0, different_pair_count_ = 0;
};

/// h = exp(-distance / sigma) for each distance.
void compute_smoothing_weights(std::span<const double> distances, double sigma,
                               std::span<double> weights);

/// `select_sigma` for any `index(distances, sigma)`. Returns 1 if `should_stop` returns true.
double select_sigma(const std::function<double(const Matrix<double>&, double)>& index,
                    const Matrix<double>& distances, std::uint64_t seed,
                    const std::function<bool()>& should_stop);

}  // namespace edml
