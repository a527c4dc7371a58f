// The unsupervised transform from input rows to the features in which batches are corrected.
#pragma once

#include <optional>

#include "edml/batch.hpp"
#include "learners/guided/preprocessing/scaling.hpp"
#include "preprocess/reduction.hpp"

namespace edml::guided {

/// The column scaling of a dense fit, or the reduction of a sparse fit. A correction cannot precede
/// them, because corrected rows are no longer sparse, counts or binary.
class RowEncoder {
 public:
  RowEncoder(DataView data, BatchIds batches, const GuidedOptions& options, Monitor& monitor);
  RowEncoder(SparseView data, BatchIds batches, const GuidedOptions& options, Monitor& monitor);
  /// Throws ModelFileError unless the entries are consistent, for `feature_count` features.
  RowEncoder(const Archive& archive, Index feature_count);
  void store(Archive& archive) const;

  /// Empty after a dense fit.
  const std::optional<Reduction>& reduction() const { return reduction_; }
  Index get_column_count() const;
  bool normalizes_counts() const;
  /// After a dense fit, returns each feature's slope in its column, at the centre of its range.
  std::vector<double> compute_linear_scales() const;

  /// `outlier_flags` is as in `Scaling::apply`. A reduction leaves it unchanged.
  Points apply(DataView data, Index first, Index count, char* outlier_flags = nullptr) const;
  Points apply(SparseView data, Index first, Index count, char* outlier_flags = nullptr) const;
  /// Resets to 0 the features of constant columns, which a correction fills with rounding error.
  void clear_constant_features(Matrix<float>& features) const;

 private:
  std::optional<Reduction> reduction_;
  Scaling scaling_;
};

}  // namespace edml::guided
