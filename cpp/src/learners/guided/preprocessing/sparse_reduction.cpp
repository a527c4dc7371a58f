#include "learners/guided/preprocessing/sparse_reduction.hpp"

#include <cmath>

#include "learners/guided/preprocessing/scaling.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/rng.hpp"

namespace edml::sparse {

namespace {

using guided::PreprocessingParameters;

/// A sample of the rows in random order, divided into blocks.
class SampledBlocks {
 public:
  SampledBlocks(SparseView data, std::uint64_t seed, const PreprocessingParameters& parameters)
      : rows_per_block_(std::clamp<Index>(
            parameters.sparse_block_entries * data.rows() / std::max<Index>(data.size(), 1), 1,
            parameters.sparse_max_block_rows)) {
    Rng rng(seed);
    rows_ = rng.sample_indices(parameters.sparse_max_blocks * rows_per_block_, data.rows());
    rng.shuffle(rows_);
  }

  Index count() const { return ceil_div(std::ssize(rows_), rows_per_block_); }
  std::span<const Index> get_rows(Index first_block, Index block_count) const {
    const auto remaining = std::span(rows_).subspan(first_block * rows_per_block_);
    return remaining.first(std::min(std::ssize(remaining), block_count * rows_per_block_));
  }

 private:
  Index rows_per_block_;
  RowList rows_;
};

/// Returns the target total for library-size normalisation if `data` holds sampled counts, by the
/// rule for dense data, and otherwise 0.
double choose_row_total(SparseView data, std::span<const Index> sample_rows,
                        const PreprocessingParameters& parameters) {
  std::vector<SparseEntries> rows;
  Index width = parameters.min_count_columns;
  for (const Index row : sample_rows) {
    if (std::ssize(rows) == parameters.scaling_sample_rows ||
        std::ssize(rows) * width > parameters.sparse_max_packed_elements)
      break;
    data.read(row, rows.emplace_back());
    width = std::max(width, std::ssize(rows.back()));
  }
  // The rule ignores column indices, so each row's non-zeros are packed to the left.
  Matrix<double> packed(std::ssize(rows), width);
  for (Index i = 0; i < packed.rows(); ++i)
    std::ranges::transform(rows[i], &packed(i, 0), &SparseView::Entry::value);
  const RowList packed_rows = make_index_range(packed.rows());
  const double total = guided::compute_median_count_total(packed, packed_rows, parameters);
  return total > 0 && guided::has_sampled_counts(packed, packed_rows, parameters) ? total : 0;
}

/// Sums `term(value)` over each column's entries in `rows`.
template <class Term>
std::vector<double> sum_column_entries(SparseView data, std::span<const Index> rows, Term term) {
  std::vector<double> sums(data.cols());
  SparseEntries entries;
  for (const Index row : rows) {
    data.read(row, entries);
    for (const auto [column, value] : entries) sums[column] += term(value);
  }
  return sums;
}

/// Returns the columns with the most non-zeros, in increasing order. A column with fewer than
/// `min_rows_per_statistic` is uninformative, and its loadings would disclose those rows.
RowList select_frequent_columns(SparseView data, std::span<const Index> rows,
                                const PreprocessingParameters& parameters) {
  const auto nonzero_counts = sum_column_entries(data, rows, [](double) { return 1; });
  RowList columns;
  for (Index j = 0; j < data.cols(); ++j) {
    if (nonzero_counts[j] >= static_cast<double>(parameters.min_rows_per_statistic))
      columns.push_back(j);
  }
  require(!columns.empty(), "no column of the sparse X has a value in ",
          parameters.min_rows_per_statistic, " or more rows (n_samples=", data.rows(),
          "), so its rows have nothing in common to group them by");
  std::ranges::stable_sort(columns, std::greater(), [&](Index j) { return nonzero_counts[j]; });
  columns.resize(std::min(std::ssize(columns), parameters.sparse_max_columns));
  std::ranges::sort(columns);
  return columns;
}

/// Scales each column by the geometric mean of its absolute non-zeros, which is robust to outliers.
/// As for dense data, columns share the median scale if theirs are similar, or if
/// `force_common_scale` is set.
std::vector<double> compute_sparse_scales(SparseView data, std::span<const Index> rows,
                                          const RowList& columns, bool force_common_scale,
                                          const PreprocessingParameters& parameters) {
  constexpr double max_log_scale = 690;  // Keeps a scale within the range of a double.
  const auto min_count = static_cast<double>(parameters.min_rows_per_statistic);
  const auto nonzero_counts = sum_column_entries(data, rows, [](double) { return 1; });
  const auto log_sums =
      sum_column_entries(data, rows, [](double x) { return std::log(std::abs(x)); });
  std::vector<double> log_means;
  for (const Index j : columns) {
    if (nonzero_counts[j] >= min_count) log_means.push_back(log_sums[j] / nonzero_counts[j]);
  }
  std::ranges::sort(log_means);
  const double median = log_means.empty() ? 0 : log_means[log_means.size() / 2],
               tolerance = force_common_scale ? HUGE_VAL : parameters.common_scale_log_tolerance;
  std::vector<double> scales;
  for (const Index j : columns) {
    const double log_mean =
        nonzero_counts[j] >= min_count ? log_sums[j] / nonzero_counts[j] : median;
    const double log_unit = std::clamp(median, log_mean - tolerance, log_mean + tolerance);
    scales.push_back(std::exp(-std::clamp(log_unit, -max_log_scale, max_log_scale)) /
                     parameters.sparse_linear_range);
  }
  return scales;
}

SparseScaling fit_sparse_scaling(SparseView data, const SampledBlocks& blocks,
                                 const GuidedOptions& options, double row_total,
                                 const PreprocessingParameters& parameters) {
  const auto initial_rows = blocks.get_rows(0, parameters.sparse_initial_blocks);
  const RowList columns =
      select_frequent_columns(data, blocks.get_rows(0, blocks.count()), parameters);
  if (row_total == 0 && options.profiles && !options.one_unit)
    row_total = choose_row_total(data, initial_rows, parameters);
  SparseScaling scaling = {row_total, std::vector<std::int32_t>(data.cols(), -1)};
  for (std::int32_t index = 0; index < std::ssize(columns); ++index)
    scaling.column_map[columns[index]] = index;
  scaling.scale = scaling.row_total > 0 ? std::vector<double>(columns.size(), 1)
                                        : compute_sparse_scales(data, initial_rows, columns,
                                                                options.one_unit, parameters);
  return scaling;
}

struct SparseMoments {
  std::vector<double> mean;
  /// The squared norm of the mean, over the mean squared norm of the rows.
  double mean_energy_fraction = 0;
};

SparseMoments compute_sparse_moments(const SparseSource& source, Index block_count,
                                     Index column_count, int threads) {
  Matrix<double> sums(block_count, column_count);
  std::vector<double> row_counts(block_count), square_sums(block_count);
  parallel_for(block_count, threads, [&](Index b, int) {
    const SparseBlock block = source.read_block(b);
    for (std::size_t i = 0; i < block.values.size(); ++i)
      sums(b, block.columns[i]) += block.values[i];
    row_counts[b] = static_cast<double>(block.rows());
    square_sums[b] =
        std::inner_product(block.values.begin(), block.values.end(), block.values.begin(), 0.0);
  });
  const double row_count = std::reduce(row_counts.begin(), row_counts.end()),
               square_sum = std::reduce(square_sums.begin(), square_sums.end());
  SparseMoments moments = {std::vector<double>(column_count)};
  for (Index b = 0; b < block_count; ++b) {
    for (Index j = 0; j < column_count; ++j) moments.mean[j] += sums(b, j) / row_count;
  }
  for (const double mean : moments.mean)
    moments.mean_energy_fraction += square_sum > 0 ? row_count * mean * mean / square_sum : 0;
  return moments;
}

}  // namespace

bool is_narrow(SparseView data, const PreprocessingParameters& parameters) {
  return data.cols() <= parameters.sparse_max_components;
}

Reduction learn_reduction(SparseView data, const GuidedOptions& options, Monitor& monitor,
                          double row_total, const PreprocessingParameters& parameters) {
  const SampledBlocks blocks(data, options.seed, parameters);
  const SparseScaling scaling = fit_sparse_scaling(data, blocks, options, row_total, parameters);
  const Index initial_block_count = std::min(blocks.count(), parameters.sparse_initial_blocks);
  SparseSource source = {[&](Index b) { return scaling.apply(data, blocks.get_rows(b, 1)); }};
  const auto [mean, mean_energy_fraction] = compute_sparse_moments(
      source, initial_block_count, std::ssize(scaling.scale), monitor.threads());
  source.mean = mean;
  RowList blocks_per_pass(parameters.sparse_initial_passes, initial_block_count);
  blocks_per_pass.insert(blocks_per_pass.end(), parameters.sparse_full_passes, blocks.count());
  const Index component_count = std::clamp<Index>(
      data.rows() / parameters.sparse_rows_per_component, 1, parameters.sparse_max_components);
  return {scaling, compute_principal_axes(source, component_count, blocks_per_pass, monitor),
          std::max(1 - mean_energy_fraction / parameters.sparse_mean_energy_threshold, 0.0)};
}

}  // namespace edml::sparse
