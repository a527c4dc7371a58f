// Multiple-instance data: a row is a bag, whose instances are the whole row and its passages.
#pragma once

#include <cmath>

#include "edml/multi_label.hpp"
#include "learners/multi_label/feature_map.hpp"
#include "linalg/sigmoid.hpp"
#include "linalg/sparse.hpp"

namespace edml::multi_label {

/// Returns the cross-entropy of the probability `target` and sigmoid(`logit`).
inline double compute_log_loss(double logit, double target) {
  return std::max(logit, 0.0) + std::log1p(std::exp(-std::abs(logit))) - target * logit;
}

struct Bags {
  Matrix<float> instances = {};
  /// Bag i has the instances in [starts[i], starts[i + 1]). The first is the whole row.
  std::vector<Index> starts = {0};
  /// Instances x terms, or no rows. Only the positions of the entries are used.
  SparseBlock terms = {};
  Index term_count = 0;

  Index size() const { return std::ssize(starts) - 1; }
  Bags take(const RowList& indices) const;
  Matrix<float> take_whole_rows() const {
    return take_rows(instances, std::span(starts).first(size()));
  }
};

/// A linear function of the leading `weights.rows()` features, for each class.
struct LinearScores {
  Matrix<float> weights = {};
  std::vector<float> bias = {};
  /// Terms x classes, or no rows: what each term adds to an instance that has it.
  SparseBlock term_weights = {};

  Matrix<float> apply(const Matrix<float>& features, int threads = 1) const;
  /// Returns instances x classes, including the terms.
  Matrix<float> apply(const Bags& bags, int threads) const;
};

/// Both return the positions of the entries of `rows`, with values of 1.
SparseBlock take_sparse_rows(const SparseBlock& block, std::span<const Index> rows);
SparseBlock take_sparse_rows(SparseView view, std::span<const Index> rows);

/// Calls `callback(instance, entry)` for each entry of `weights`, which is terms x classes, whose
/// term is in that instance's row of `terms`.
template <class Callback>
void for_each_term_weight(const SparseBlock& terms, const SparseBlock& weights,
                          Callback&& callback) {
  if (weights.values.empty()) return;
  for (Index i = 0; i < terms.rows(); ++i) {
    for (Index position = terms.starts[i]; position < terms.starts[i + 1]; ++position) {
      const auto term = terms.columns[position];
      for (Index entry = weights.starts[term]; entry < weights.starts[term + 1]; ++entry)
        callback(i, entry);
    }
  }
}

/// Throws std::invalid_argument unless `passages` are valid for `data`.
void check_passages(DataView data, const std::optional<Passages>& passages);

/// Returns the half-open range of the indices of the passages of `row`.
Pair find_passage_range(const std::optional<Passages>& passages, Index row);

Bags make_bags(const FeatureMap& feature_map, DataView data,
               const std::optional<Passages>& passages, const RowList& rows, int threads);

/// Returns the smooth maximum log(sum(exp(sharpness * logit))) / sharpness over each bag, for each
/// column, and replaces each of `logits` with the derivative of its bag's result.
Matrix<float> pool_logits(Matrix<float>& logits, const std::vector<Index>& starts, double sharpness,
                          int threads);

/// Returns bags x classes: the pooled `scores`.
Matrix<float> compute_bag_logits(const Bags& bags, const LinearScores& scores, double sharpness,
                                 int threads);

}  // namespace edml::multi_label
