#include "learners/guided/preprocessing/scaling.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/rows.hpp"

namespace edml::guided {

namespace {

/// The transform sign(z) * log(1 + |z|), where z = (x - offset) * scale.
struct LogTransform {
  double offset = 0, scale = 0;
  /// False if the column is not transformed.
  bool enabled = false;
};

/// `out` may be `sorted` itself. The result is reused for repeated values, which are frequent.
void apply_log_transform(const std::vector<double>& sorted, const LogTransform& transform,
                         std::vector<double>& out) {
  double previous = std::nan(""), result = 0;
  std::ranges::transform(sorted, out.begin(), [&](double value) {
    if (value == std::exchange(previous, value)) return result;
    const double z = (value - transform.offset) * transform.scale;
    return result = std::copysign(std::log(1 + std::abs(z)), z);
  });
}

/// Centres `values` and scales them to unit norm. Returns their original standard deviation.
double standardize_to_unit_norm(std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  for (double& value : values) value -= mean;
  const double norm =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& value : values) value = norm > 0 ? value / norm : 0;
  return norm / std::sqrt(count);
}

/// Returns the normal quantiles of the values' ranks, with unit norm. Ties get their mid-rank.
std::vector<double> compute_normal_scores(const std::vector<double>& sorted) {
  std::vector<double> scores(sorted.size());
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end] == sorted[first]) ++end;
    const double probability =
        static_cast<double>(first + end) / static_cast<double>(2 * sorted.size());
    // Tukey's lambda distribution with lambda = 0.14 approximates the normal distribution.
    std::fill(scores.data() + first, scores.data() + end,
              std::pow(probability, 0.14) - std::pow(1 - probability, 0.14));
  }
  standardize_to_unit_norm(scores);
  return scores;
}

/// Returns the log transform that makes the values most nearly normal, or a disabled one.
LogTransform fit_log_transform(const std::vector<double>& sorted,
                               const PreprocessingParameters& parameters) {
  const auto normal_scores = compute_normal_scores(sorted);
  std::vector<double> values = sorted;
  // 1 - R^2 of the normal Q-Q plot of `values`, which must have been standardised.
  const auto compute_misfit = [&] {
    return 1 - std::pow(
                   std::inner_product(values.begin(), values.end(), normal_scores.begin(), 0.0), 2);
  };
  const double stddev = standardize_to_unit_norm(values), raw_misfit = compute_misfit();
  if (stddev == 0 || raw_misfit < parameters.min_misfit_before_log) return {};

  const double median = sorted[sorted.size() / 2];
  std::ranges::transform(sorted, values.begin(), [&](double x) { return std::abs(x - median); });
  std::ranges::sort(values);
  const double median_absolute_deviation = values[values.size() / 2];

  LogTransform best_transform;
  // A multimodal column has a high misfit too, but no transform brings it below this bound.
  double best_misfit = std::min(raw_misfit / 2, parameters.max_misfit_after_log);
  for (const double offset : {median, sorted.front(), sorted.back()}) {
    double previous_misfit = raw_misfit;
    // The scale increases until the misfit stops improving.
    for (int step = 0; step < 20; ++step) {
      const LogTransform transform = {offset, std::pow(4, step) / stddev, true};
      // A transform that is non-linear within the central mode would split that mode in two.
      if (offset == median && transform.scale * median_absolute_deviation > 1) break;
      apply_log_transform(sorted, transform, values);
      standardize_to_unit_norm(values);
      const double misfit = compute_misfit();
      if (misfit > 0.99 * previous_misfit) break;
      if (misfit < 0.9 * best_misfit) best_misfit = misfit, best_transform = transform;
      previous_misfit = misfit;
    }
  }
  return best_transform;
}

/// Library-size normalisation to `row_total`, followed by log1p. Negative values count as 0.
Points normalize_counts(Points counts, double row_total) {
  for (Index i = 0; i < counts.count(); ++i) {
    const std::span row(counts.row(i), counts.dims());
    for (float& value : row) value = std::max(value, 0.F);
    const auto factor =
        static_cast<float>(row_total / std::max(std::reduce(row.begin(), row.end(), 0.0), 1.0));
    for (float& value : row) value = 1 + value * factor;
    simd::kernels().apply_log(row.data(), std::ssize(row));
  }
  return counts;
}

struct ColumnSummary {
  LogTransform log_transform;
  /// The range of the transformed values, without outliers.
  double low = 0, high = 0;
  bool is_binary = false;
};

/// Returns the means of up to `max_count` lowest and highest values, so that a model does not store
/// a single row's extreme.
std::pair<double, double> compute_tail_means(std::span<const double> sorted, Index max_count) {
  const Index count = std::clamp<Index>(std::ssize(sorted) / 2, 1, max_count);
  const auto compute_tail_mean = [](std::span<const double> tail) {
    return std::reduce(tail.begin(), tail.end()) / static_cast<double>(tail.size());
  };
  return {compute_tail_mean(sorted.first(count)), compute_tail_mean(sorted.last(count))};
}

/// Returns Pearson's kurtosis, which is 3 for a normal distribution, or 0 for constant values.
double compute_kurtosis(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double square_sum = 0, fourth_power_sum = 0;
  for (const double value : values) {
    const double square = (value - mean) * (value - mean);
    square_sum += square, fourth_power_sum += square * square;
  }
  return square_sum > 0 ? count * fourth_power_sum / square_sum / square_sum : 0;
}

/// Overwrites `values`.
ColumnSummary summarize_column(std::vector<double>& values, bool allow_log_transform,
                               const PreprocessingParameters& parameters) {
  const Index count = std::ssize(values);
  const Index trimmed_count =
      std::min((count - 1) / 4,
               1 + static_cast<Index>(parameters.trimmed_fraction * static_cast<double>(count)));
  const Index tail_count = trimmed_count + parameters.min_rows_per_statistic;
  const bool try_log_transform =
      allow_log_transform && !(compute_kurtosis(values) < parameters.min_kurtosis_for_log);
  if (try_log_transform || count < 4 * tail_count) {
    // Sparse columns are mostly zeros, which need no sorting.
    const auto zeros = std::ranges::partition(values, [](double x) { return x != 0; });
    std::sort(values.begin(), zeros.begin());
    std::rotate(std::lower_bound(values.begin(), zeros.begin(), 0.0), zeros.begin(), values.end());
  } else {  // Only the two tails need to be in order.
    std::partial_sort(values.begin(), values.begin() + tail_count, values.end());
    std::partial_sort(values.rbegin(), values.rbegin() + tail_count, values.rend() - tail_count,
                      std::greater());
  }
  const auto trim_outliers = [&](double range_multiple) {
    const double low = values[trimmed_count], high = values[count - 1 - trimmed_count],
                 margin = range_multiple * (high - low);
    if (margin == 0) return std::span(values);
    return std::span(std::ranges::lower_bound(values, low - margin),
                     std::ranges::upper_bound(values, high + margin));
  };
  ColumnSummary summary;
  if (const auto inliers = trim_outliers(parameters.outlier_range_multiple);
      try_log_transform && inliers.front() < inliers.back()) {
    std::vector<double> quantiles;
    for (const Index i :
         select_evenly_spaced_rows(std::ssize(inliers) - 1, parameters.quantile_count))
      quantiles.push_back(inliers[i]);
    quantiles.push_back(inliers.back());
    std::tie(quantiles.front(), quantiles.back()) =
        compute_tail_means(inliers, parameters.min_rows_per_statistic);
    std::ranges::sort(quantiles);
    summary.log_transform = fit_log_transform(quantiles, parameters);
  }
  if (summary.log_transform.enabled) apply_log_transform(values, summary.log_transform, values);
  const auto inliers = trim_outliers(parameters.clipping_range_multiple);
  summary.is_binary = std::ranges::all_of(
      inliers, [&](double x) { return x == inliers.front() || x == inliers.back(); });
  std::tie(summary.low, summary.high) =
      summary.is_binary ? std::pair(inliers.front(), inliers.back())
                        : compute_tail_means(inliers, parameters.min_rows_per_statistic);
  return summary;
}

/// Scales by the range, since the standard deviation would amplify a column that is nearly
/// constant. Untransformed numeric columns share the median factor if their ranges are similar, or
/// if `force_common_scale` is set.
std::vector<double> compute_scale_factors(const std::vector<ColumnSummary>& columns,
                                          bool force_common_scale,
                                          const PreprocessingParameters& parameters) {
  const auto is_linear_numeric = [](const ColumnSummary& column) {
    return column.high > column.low && !column.log_transform.enabled && !column.is_binary;
  };
  std::vector<double> factors, numeric_factors;
  for (const ColumnSummary& column : columns) {
    const double range = column.high - column.low;
    const double target_range =
        column.is_binary ? parameters.binary_column_range : parameters.numeric_column_range;
    factors.push_back(range > 0 ? target_range / range : 0);
    if (is_linear_numeric(column)) numeric_factors.push_back(factors.back());
  }
  if (numeric_factors.empty()) return factors;
  std::ranges::sort(numeric_factors);
  const double median_factor = numeric_factors[numeric_factors.size() / 2];
  const double tolerance_weight = std::clamp(
      static_cast<double>(numeric_factors.size()) / parameters.common_scale_min_columns - 1, 0.0,
      1.0);
  const double max_ratio = std::exp(parameters.common_scale_log_tolerance * tolerance_weight);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (!is_linear_numeric(columns[j])) continue;
    factors[j] = force_common_scale
                     ? median_factor
                     : std::clamp(median_factor, factors[j] / max_ratio, factors[j] * max_ratio);
  }
  return factors;
}

/// Applies steps 3 and 4 of `scaling` in place.
void apply_log_and_clip(const Scaling& scaling, Points& points, char* outlier_flags) {
  const auto& [row_total, linear, log_scale, low, high] = scaling;
  const std::vector<float> log_scales(log_scale.begin(), log_scale.end());
  const bool has_log_column = std::ranges::count(log_scales, 0) < points.dims();
  std::vector<float> logs(log_scales.size()), outlier_margins(low.size());
  for (std::size_t j = 0; j < outlier_margins.size(); ++j)
    outlier_margins[j] = log_scale[j] == 0 ? high[j] - low[j] : 0;
  for (Index i = 0; i < points.count(); ++i) {
    float* row = points.row(i);
    if (has_log_column) {  // With SIMD, the logarithms of all columns cost less than a selection.
      std::transform(row, row + points.dims(), logs.begin(),
                     [](float z) { return 1 + std::abs(z); });
      simd::kernels().apply_log(logs.data(), points.dims());
      for (Index j = 0; j < points.dims(); ++j) {
        const float transformed = log_scales[j] * std::copysign(logs[j], row[j]);
        row[j] = log_scales[j] != 0 ? transformed : row[j];
      }
    }
    int outlier_count = 0;
    for (Index j = 0; j < std::ssize(outlier_margins); ++j) {
      const float clipped = std::min(std::max(row[j], low[j]), high[j]);
      outlier_count += static_cast<int>(std::abs(row[j] - clipped) > outlier_margins[j]);
      row[j] = clipped;
    }
    if (outlier_flags != nullptr) outlier_flags[i] = static_cast<char>(outlier_count > 0);
  }
}

std::span<const Index> get_leading_rows(const RowList& rows, Index max_count) {
  return std::span(rows).first(std::min(std::ssize(rows), max_count));
}

}  // namespace

void Scaling::apply(DataView rows, Points& out, char* outlier_flags) const {
  if (row_total > 0) {
    Preparer(make_identity_preparation(rows.cols())).apply(rows, out);
    const Points normalized_counts = normalize_counts(std::move(out), row_total);
    Preparer(linear).apply(normalized_counts.view(), out = {});
  } else {
    Preparer(linear).apply(rows, out);
  }
  apply_log_and_clip(*this, out, outlier_flags);
}

Points Scaling::apply(DataView data, std::span<const Index> rows, char* outlier_flags) const {
  Points out;
  if (row_total > 0) {
    apply(Preparer(make_identity_preparation(data.cols())).apply(data, rows).view(), out,
          outlier_flags);
  } else {
    out = Preparer(linear).apply(data, rows);
    apply_log_and_clip(*this, out, outlier_flags);
  }
  return out;
}

Scaling fit_scaling(DataView data, const RowList& sample_rows, double row_total,
                    const GuidedOptions& options, const PreprocessingParameters& parameters,
                    int threads) {
  const Index column_count = data.cols();
  const auto leading_rows = get_leading_rows(
      sample_rows,
      std::max(parameters.scaling_sample_rows, parameters.scaling_sample_elements / column_count));
  RowList rows(leading_rows.begin(), leading_rows.end());
  Points normalized_counts;
  if (row_total > 0) {
    normalized_counts = normalize_counts(
        Preparer(make_identity_preparation(column_count)).apply(data, rows, threads), row_total);
    data = normalized_counts.view();
    rows = make_index_range(normalized_counts.count());
  }
  std::vector<ColumnSummary> columns(column_count);
  parallel_blocks(
      column_count, column_count < 64 ? 2 : 32, threads, [&](Index first, Index count, int) {
        std::vector<std::vector<double>> column_values(count, std::vector<double>(rows.size()));
        for (Index i = 0; i < std::ssize(rows); ++i) {
          for (Index j = 0; j < count; ++j) column_values[j][i] = data(rows[i], first + j);
        }
        for (Index j = 0; j < count; ++j)
          columns[first + j] = summarize_column(column_values[j], !options.one_unit, parameters);
      });

  for (Index j = 0; j < column_count; ++j) {
    auto& [log_transform, low, high, is_binary] = columns[j];
    require(std::isfinite((high - low) * (high - low)), "column ", j,
            " of X (counted from 0) holds values too large to square; rescale it");
    if (high - low <= 1e-15 * std::abs(high) + 1e-300) high = low;
  }
  // Each embedding is scaled as a separate group. Group 0 holds all the other columns.
  Labels column_groups(column_count);
  for (std::int32_t group = 0; const auto [first, end] : options.embeddings)
    std::fill(column_groups.begin() + first, column_groups.begin() + end, ++group);
  std::vector<double> factors(column_count);
  for (const RowList& group :
       group_rows_by_label(column_groups, std::ssize(options.embeddings) + 1)) {
    const auto size = static_cast<double>(group.size());
    const double weight =
        group.empty() || column_groups[group[0]] == 0
            ? 1
            : std::sqrt(std::min(parameters.embedding_equivalent_columns / size, 1.0));
    const auto group_factors =
        compute_scale_factors(take(columns, group), options.one_unit, parameters);
    for (std::size_t i = 0; i < group.size(); ++i) factors[group[i]] = weight * group_factors[i];
  }

  Scaling scaling = {row_total, make_identity_preparation(column_count),
                     std::vector<double>(column_count), std::vector<float>(column_count),
                     std::vector<float>(column_count)};
  for (Index j = 0; j < column_count; ++j) {
    const auto& [log_transform, low, high, is_binary] = columns[j];
    const double factor = factors[j], midpoint = (low + high) / 2;
    scaling.linear.offset[j] = log_transform.enabled ? log_transform.offset : midpoint;
    scaling.linear.scale[j] = log_transform.enabled ? log_transform.scale : factor;
    scaling.log_scale[j] = log_transform.enabled ? factor : 0;
    const double scaled_midpoint = log_transform.enabled ? midpoint * factor : 0;
    const double half_range = std::max((high - low) * factor, parameters.numeric_column_range) *
                              (0.5 + parameters.clipping_range_multiple);
    scaling.low[j] = static_cast<float>(scaled_midpoint - half_range);
    scaling.high[j] = static_cast<float>(scaled_midpoint + half_range);
  }
  return scaling;
}

double compute_median_count_total(DataView data, const RowList& sample_rows,
                                  const PreprocessingParameters& parameters) {
  if (data.cols() < parameters.min_count_columns) return 0;
  std::vector<double> totals(std::min(std::ssize(sample_rows), parameters.scaling_sample_rows));
  double max_value = 0;
  for (Index i = 0; i < std::ssize(totals); ++i) {
    for (Index j = 0; j < data.cols(); ++j) {
      const double value = data(sample_rows[i], j);
      if (value < 0 || value >= 1e9 || value != static_cast<std::int32_t>(value)) return 0;
      totals[i] += value;
      max_value = std::max(max_value, value);
    }
  }
  std::ranges::sort(totals);
  const auto get_quartile = [&](std::size_t index) { return totals[index * totals.size() / 4]; };
  const bool totals_vary = get_quartile(3) > parameters.min_total_quartile_ratio * get_quartile(1);
  return max_value > 1 && totals_vary ? get_quartile(2) : 0;
}

bool has_sampled_counts(DataView data, const RowList& sample_rows,
                        const PreprocessingParameters& parameters) {
  std::array<Index, 5> histogram = {};  // Of the values 0, 1, 2, 3, and 4 or more.
  for (const Index i : get_leading_rows(sample_rows, parameters.scaling_sample_rows)) {
    for (Index j = 0; j < data.cols(); ++j)
      ++histogram[static_cast<std::size_t>(std::min(data(i, j), 4.0))];
  }
  const auto nonzero_count =
      static_cast<double>(std::reduce(histogram.begin() + 1, histogram.end()));
  return histogram[1] > histogram[2] && histogram[2] > histogram[3] && histogram[3] > 0 &&
         static_cast<double>(histogram[1]) > parameters.min_fraction_of_ones * nonzero_count;
}

}  // namespace edml::guided
