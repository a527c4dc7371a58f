// The unsupervised transform from input rows to the features of the logistic regressions.
#pragma once

#include "edml/archive.hpp"
#include "learners/guided/preprocessing/scaling.hpp"
#include "learners/multi_label/parameters.hpp"

namespace edml::multi_label {

/// The linear features are the scaled columns or their principal components, centred and of unit
/// total variance. Random Fourier features (Rahimi and Recht, 2007) of them may follow.
class FeatureMap {
 public:
  /// `sample_rows` must be in random order.
  FeatureMap(DataView data, const RowList& sample_rows, const GuidedOptions& options,
             const FeatureParameters& parameters, Monitor& monitor);
  /// Throws ModelFileError unless the entries are consistent, for `column_count` columns.
  FeatureMap(const Archive& archive, Index column_count);
  void store(Archive& archive) const;

  Index get_linear_count() const { return std::ssize(mean_); }
  Index get_feature_count() const { return get_linear_count() + frequencies_.cols(); }
  bool normalizes_counts() const { return scaling_.row_total > 0; }
  void drop_fourier_features() { frequencies_.assign(get_linear_count(), 0); }

  Matrix<float> apply(DataView rows) const;
  /// Converts `weights`, a row per linear feature, to a row per scaled column.
  Matrix<float> to_column_weights(const Matrix<float>& weights) const;
  /// Returns for each scaled column the squared derivative of `features` * `weights` in it, summed
  /// over the outputs and over a sample of the rows of `features`.
  std::vector<double> compute_sensitivities(const Matrix<float>& weights,
                                            const Matrix<float>& features) const;
  /// Returns each scaled column's slope in its input column, at the centre of its range.
  std::vector<double> compute_column_slopes() const;
  const guided::Scaling& scaling() const { return scaling_; }

 private:
  guided::Scaling scaling_;
  /// Columns by components, or empty.
  Matrix<float> axes_;
  std::vector<float> mean_;
  float inverse_deviation_ = 1;
  /// Linear features by Fourier features. Even columns give a cosine, and odd ones a sine.
  Matrix<float> frequencies_;
};

}  // namespace edml::multi_label
