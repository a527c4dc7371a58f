// Distils the sample's responsibilities into one kernel expansion, which can score any row.
#pragma once

#include "kernel_methods/ridge.hpp"
#include "learners/guided/calibration/calibration.hpp"
#include "learners/guided/distillation/parameters.hpp"
#include "support/monitor.hpp"

namespace edml::guided {

struct DistillationResult {
  /// Each landmark is a mean of at least `min_rows_per_landmark` rows, unless its cluster has
  /// fewer.
  KernelExpansion expansion = {};
  /// Without `cluster_factors`.
  LinkFunction link = {};
  /// The landmark into which each row was averaged.
  Labels landmark_assignments = {};
  /// The number of rows in each landmark.
  std::vector<float> landmark_sizes = {};
  /// The expansion's value at each row, plus any offsets.
  Scores scores = {};
};

/// `offsets` is empty, or holds scores that the model adds to the expansion, which then fits only
/// the remainder.
DistillationResult distill_clusters(const Points& points, const Responsibilities& responsibilities,
                                    const Scores& offsets, Index supervised_row_count,
                                    const DistillationParameters& parameters, Monitor& monitor);

}  // namespace edml::guided
