// Robust column scaling, with a log transform for skewed columns and clipping of outliers.
#pragma once

#include "edml/guided.hpp"
#include "learners/guided/preprocessing/parameters.hpp"
#include "preprocess/preparer.hpp"

namespace edml::guided {

/// Transforms a value x in these steps:
/// 1. If `row_total` is not 0, x = log(1 + x * `row_total` / the row's sum).
/// 2. z = (x - `linear.offset`) * `linear.scale`.
/// 3. If the column's `log_scale` is not 0, z = `log_scale` * sign(z) * log(1 + |z|).
/// 4. z is clipped to [`low`, `high`].
struct Scaling {
  double row_total = 0;
  Preparation linear = {};
  std::vector<double> log_scale = {};
  /// Both are empty if there is no clipping.
  std::vector<float> low = {}, high = {};

  /// `outlier_flags`, if not null, receives a flag per row. It is set if a value was clipped by
  /// more than `high` - `low`, or by any amount in a log-transformed column.
  void apply(DataView rows, Points& out, char* outlier_flags = nullptr) const;
  Points apply(DataView data, std::span<const Index> rows, char* outlier_flags = nullptr) const;
};

// These functions read only the leading `sample_rows`, which must be in random order.

Scaling fit_scaling(DataView data, const RowList& sample_rows, double row_total,
                    const GuidedOptions& options, const PreprocessingParameters& parameters,
                    int threads);

/// Returns the median row total if `data` holds counts whose totals vary, and otherwise 0.
double compute_median_count_total(DataView data, const RowList& sample_rows,
                                  const PreprocessingParameters& parameters);

/// Returns true if the counts in `data` look like sampled events, such as words or molecules, whose
/// most frequent non-zero value is 1. A row's total then mostly reflects the sampling depth.
bool has_sampled_counts(DataView data, const RowList& sample_rows,
                        const PreprocessingParameters& parameters);

}  // namespace edml::guided
