// Detects a value far outside its column's range, as after a change of unit. The distance to the
// landmarks misses it in a column that has little weight in the learned metric.
#pragma once

#include "edml/archive.hpp"
#include "learners/guided/preprocessing/scaling.hpp"

namespace edml::guided {

/// The interval that holds each column's inliers, after scaling and without clipping.
struct ColumnRanges {
  /// Both are empty in a model from before version 3. A column with radius 0 is not tested.
  std::vector<float> centers = {}, radii = {};

  /// Returns the maximum over the columns of |value - center| / radius. An inlier's is at most 1.
  float compute_deviation(const float* row) const;

  static ColumnRanges load(const Archive& archive, Index column_count);
  void store(Archive& archive) const;
};

/// Returns `scaling` without its clipping step.
Scaling remove_clipping(Scaling scaling);

/// Takes the ranges of one half of `rows`, which must be in random order. It then widens them by a
/// common factor, until at most `outlier_fraction` of the other half has a value outside them.
ColumnRanges fit_column_ranges(const Points& rows, double outlier_fraction);

}  // namespace edml::guided
