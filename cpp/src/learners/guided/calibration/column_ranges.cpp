#include "learners/guided/calibration/column_ranges.hpp"

#include <cmath>
#include <numeric>

#include "learners/guided/model_format.hpp"

namespace edml::guided {

namespace {

/// Returns the means of the lowest and the highest few `values`, so that a model stores no single
/// row's extreme. A two-valued column gets both values, or an empty range if one is too rare.
std::pair<float, float> compute_column_range(std::vector<float>& values) {
  constexpr Index tail_count = model_format::min_rows_per_statistic;
  const auto extremes = std::ranges::minmax(values);
  const Index min_count = std::ranges::count(values, extremes.min),
              max_count = std::ranges::count(values, extremes.max);
  if (min_count + max_count >= std::ssize(values)) {
    if (std::min(min_count, max_count) < tail_count) return {0.F, 0.F};
    return {extremes.min, extremes.max};
  }
  const auto compute_tail_mean = [&](auto order) {
    std::ranges::partial_sort(values, values.begin() + tail_count, order);
    return std::accumulate(values.begin(), values.begin() + tail_count, 0.F) / tail_count;
  };
  return {compute_tail_mean(std::less()), compute_tail_mean(std::greater())};
}

}  // namespace

float ColumnRanges::compute_deviation(const float* row) const {
  float deviation = 0;
  for (std::size_t j = 0; j < radii.size(); ++j) {
    const float distance = std::abs(row[j] - centers[j]);
    if (radii[j] > 0 && distance > deviation * radii[j]) deviation = distance / radii[j];
  }
  return deviation;
}

ColumnRanges ColumnRanges::load(const Archive& archive, Index column_count) {
  if (!archive.has("range_radii")) return {};
  return {archive.vector<float>("range_centers", column_count),
          archive.vector<float>("range_radii", column_count)};
}

void ColumnRanges::store(Archive& archive) const {
  if (radii.empty()) return;
  archive.put_vector("range_centers", centers);
  archive.put_vector("range_radii", radii);
}

Scaling remove_clipping(Scaling scaling) {
  scaling.low.clear();
  scaling.high.clear();
  return scaling;
}

ColumnRanges fit_column_ranges(const Points& rows, double outlier_fraction) {
  constexpr Index min_half_count = 10;
  const Index half_count = rows.count() / 2;
  if (half_count < min_half_count) return {};
  ColumnRanges ranges;
  std::vector<float> values(half_count);
  for (Index j = 0; j < rows.dims(); ++j) {
    for (Index i = 0; i < half_count; ++i) values[i] = rows.row(i)[j];
    const auto [low, high] = compute_column_range(values);
    const bool is_finite = std::isfinite(low + high) && std::isfinite(high - low);
    ranges.centers.push_back(is_finite ? (low + high) / 2 : 0);
    ranges.radii.push_back(is_finite ? (high - low) / 2 : 0);
  }
  for (Index i = 0; i < half_count; ++i)
    values[i] = ranges.compute_deviation(rows.row(half_count + i));
  const auto quantile =
      values.begin() + static_cast<Index>(outlier_fraction * static_cast<double>(half_count));
  std::ranges::nth_element(values, quantile, std::greater());
  // The margin allows for the quantile's sampling error.
  const float factor =
      std::max(*quantile, 1.F) * (1 + 1 / std::sqrt(static_cast<float>(half_count)));
  for (float& radius : ranges.radii) radius = std::isfinite(radius * factor) ? radius * factor : 0;
  return ranges;
}

}  // namespace edml::guided
