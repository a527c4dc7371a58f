// Dimensionality reduction from a wide sparse matrix to a narrow dense one.
#pragma once

#include "edml/archive.hpp"
#include "linalg/sparse.hpp"

namespace edml {

/// The signed log transform x -> sign(x) * log(1 + |x| * scale), which preserves sparsity. If
/// `row_total` is positive, each row is first clipped at 0 and normalised to that sum.
struct SparseScaling {
  double row_total = 0;
  /// Maps each input column to its output column, or to -1 if it is dropped.
  std::vector<std::int32_t> column_map = {};
  /// One factor per output column.
  std::vector<double> scale = {};

  SparseBlock apply(SparseView data, std::span<const Index> rows) const;
  SparseBlock apply(DataView data, std::span<const Index> rows) const;
};

/// Computes p / |p| ^ normalization_exponent, where p = scaled_row * axes. Sparse and dense input
/// give bit-identical results.
class Reduction {
 public:
  Reduction(SparseScaling scaling, Points axes, double normalization_exponent);
  /// Throws ModelFileError unless the entries are consistent and have `dimensions` axes.
  Reduction(const Archive& archive, Index dimensions);
  static bool is_stored_in(const Archive& archive);
  void store(Archive& archive) const;

  const SparseScaling& scaling() const { return scaling_; }
  /// One row per output column of `scaling()`.
  const Points& axes() const { return axes_; }

  template <class View>
  Points apply(View data, Index first, Index count) const {
    RowList rows(count);
    std::iota(rows.begin(), rows.end(), first);
    return project_and_normalize(scaling_.apply(data, rows));
  }
  Matrix<float> apply(SparseView data, int threads) const;

 private:
  Points project_and_normalize(const SparseBlock& rows) const;

  SparseScaling scaling_;
  Points axes_;
  double normalization_exponent_;
};

}  // namespace edml
