#include "learners/guided/batch/row_encoder.hpp"

#include <cmath>

#include "batch/correction.hpp"
#include "learners/guided/preprocessing/scaling_archive.hpp"
#include "learners/guided/preprocessing/sparse_reduction.hpp"
#include "preprocess/distinct_rows.hpp"

namespace edml::guided {

namespace {

std::vector<float> compute_column_ranges(const Points& points, const RowList& rows) {
  std::vector<float> low(points.dims(), HUGE_VALF), high(points.dims(), -HUGE_VALF);
  for (const Index i : rows) {
    for (Index j = 0; j < points.dims(); ++j) {
      low[j] = std::min(low[j], points.row(i)[j]);
      high[j] = std::max(high[j], points.row(i)[j]);
    }
  }
  std::ranges::transform(high, low, high.begin(), std::minus());
  return high;
}

/// Scales each column by its widest range within a batch instead of its overall range, which a
/// shift between batches inflates. A column that is constant in every batch gets a scale of 0.
void rescale_within_batches(const Points& sample, BatchIds batches, Scaling& scaling) {
  constexpr double max_gain = 100;  // Keeps the shifts within the precision of a float.
  const auto ranges = compute_column_ranges(sample, make_index_range(sample.count()));
  std::vector<float> batch_ranges(ranges.size());
  for (const auto& [id, rows] : batch::group_rows_by_batch(batches, sample.count())) {
    std::ranges::transform(batch_ranges, compute_column_ranges(sample, rows), batch_ranges.begin(),
                           std::ranges::max);
  }
  for (std::size_t j = 0; j < ranges.size(); ++j) {
    const double gain =
        batch_ranges[j] > 0 ? std::min<double>(ranges[j] / batch_ranges[j], max_gain) : 0;
    if (scaling.log_scale[j] == 0 || gain == 0) scaling.linear.scale[j] *= gain;
    scaling.log_scale[j] *= gain;
    scaling.low[j] *= static_cast<float>(gain);
    scaling.high[j] *= static_cast<float>(gain);
  }
}

double compute_median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Returns the lowest median row total of a batch, if `data` holds abundances whose depth differs
/// between batches, and otherwise 0. Read counts and corrected counts fail the fit's own test for
/// counts, and a shift cannot correct their depth.
double choose_common_depth(SparseView data, BatchIds batches) {
  constexpr double min_depth_ratio = 2;
  constexpr double max_log_abundance = 20;  // Lower values may be logarithms already.
  std::vector<double> totals(data.rows()), max_fractions(data.rows()), depths;
  double max_value = 0;
  SparseEntries entries;
  for (Index i = 0; i < data.rows(); ++i) {
    data.read(i, entries);
    double row_max = 0;
    for (const auto [column, value] : entries) {
      if (value < 0) return 0;
      totals[i] += value;
      row_max = std::max(row_max, value);
    }
    max_fractions[i] = totals[i] > 0 ? row_max / totals[i] : 0;
    max_value = std::max(max_value, row_max);
  }
  for (const auto& [id, rows] : batch::group_rows_by_batch(batches, data.rows())) {
    if (std::ssize(rows) >= min_batch_rows) depths.push_back(compute_median(take(totals, rows)));
  }
  // If one value dominates each total, the columns are in different units.
  if (depths.empty() || max_value <= max_log_abundance || compute_median(max_fractions) > 0.5)
    return 0;
  const auto [min_depth, max_depth] = std::ranges::minmax(depths);
  return max_depth > min_depth_ratio * min_depth && std::isfinite(max_depth) ? min_depth : 0;
}

}  // namespace

RowEncoder::RowEncoder(DataView data, BatchIds batches, const GuidedOptions& options,
                       Monitor& monitor) {
  const PreprocessingParameters parameters;
  const int threads = monitor.threads();
  RowList rows = sample_distinct_rows(make_index_range(data.rows()),
                                      hash_rows(data, options.seed, threads), options.sample_size);
  const double total = options.profiles && !options.one_unit
                           ? compute_median_count_total(data, rows, parameters)
                           : 0;
  const double row_total = total > 0 && has_sampled_counts(data, rows, parameters) ? total : 0;
  scaling_ = fit_scaling(data, rows, row_total, options, parameters, threads);
  std::ranges::sort(rows);
  rescale_within_batches(scaling_.apply(data, rows),
                         take(Labels(batches.begin(), batches.end()), rows), scaling_);
}

RowEncoder::RowEncoder(SparseView data, BatchIds batches, const GuidedOptions& options,
                       Monitor& monitor)
    : reduction_(sparse::learn_reduction(
          data, options, monitor,
          options.profiles && !options.one_unit ? choose_common_depth(data, batches) : 0)) {}

RowEncoder::RowEncoder(const Archive& archive, Index feature_count) {
  if (Reduction::is_stored_in(archive)) {
    reduction_.emplace(archive, feature_count);
    return;
  }
  scaling_ = read_scaling(archive, "batch_", feature_count);
}

void RowEncoder::store(Archive& archive) const {
  if (reduction_) return reduction_->store(archive);
  store_scaling(archive, "batch_", scaling_);
}

Index RowEncoder::get_column_count() const {
  return reduction_ ? std::ssize(reduction_->scaling().column_map) : std::ssize(scaling_.log_scale);
}

bool RowEncoder::normalizes_counts() const {
  return (reduction_ ? reduction_->scaling().row_total : scaling_.row_total) > 0;
}

std::vector<double> RowEncoder::compute_linear_scales() const {
  std::vector<double> scales = scaling_.linear.scale;
  for (std::size_t j = 0; j < scales.size(); ++j) {
    if (const double log_scale = scaling_.log_scale[j]; log_scale != 0)
      scales[j] *=
          log_scale * std::exp(-std::abs(scaling_.low[j] + scaling_.high[j]) / 2 / log_scale);
  }
  return scales;
}

Points RowEncoder::apply(DataView data, Index first, Index count, char* outlier_flags) const {
  if (reduction_) return reduction_->apply(data, first, count);
  Points features;
  scaling_.apply(data.slice(first, count), features, outlier_flags);
  return features;
}

Points RowEncoder::apply(SparseView data, Index first, Index count, char* outlier_flags) const {
  if (reduction_) return reduction_->apply(data, first, count);
  return apply(to_dense_rows(data, first, count), 0, count, outlier_flags);
}

void RowEncoder::clear_constant_features(Matrix<float>& features) const {
  for (Index j = 0; j < std::ssize(scaling_.linear.scale); ++j) {
    if (scaling_.linear.scale[j] != 0) continue;
    for (Index i = 0; i < features.rows(); ++i) features(i, j) = 0;
  }
}

}  // namespace edml::guided
