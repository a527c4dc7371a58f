// Hyperparameters of row sampling, column scaling and sparse reduction.
#pragma once

#include "edml/matrix.hpp"
#include "learners/guided/model_format.hpp"

namespace edml::guided {

struct PreprocessingParameters {
  // Row sampling. sample size = GuidedOptions::sample_size * full_sample_width / width, where
  // width = clamp(max(columns, 2 * clusters), full_sample_width, max_sample_width).

  /// Largest width, in columns, that gets the full sample size.
  static constexpr Index full_sample_width = 200;
  /// Width, in columns, beyond which the sample shrinks no further.
  static constexpr Index max_sample_width = 400;
  /// Rows of each class and each known group that are sampled first.
  static constexpr Index min_sampled_rows_per_class = 4;
  /// Lower bound on the sample size, in rows per cluster.
  static constexpr Index min_sampled_rows_per_cluster = 5;
  /// Number of k-means centres from which a row's remoteness is measured.
  static constexpr Index remote_center_count = 32;
  /// Number of most remote rows added to the sample, so that a small cluster is not missed.
  static constexpr Index max_remote_rows = 400;
  /// Approximate limit on a row's must-links, and on its cannot-links. More are redundant.
  static constexpr Index max_constraints_per_row = 32;
  /// Rows from which the sample covariance is estimated.
  static constexpr Index covariance_sample_rows = 3000;

  // Column scaling.

  /// Rows from which quantiles and other column statistics are estimated.
  static constexpr Index scaling_sample_rows = 2000;
  /// A narrow table uses more rows for its quantiles, up to this many matrix elements.
  static constexpr Index scaling_sample_elements = 1'000'000;
  /// Minimum rows behind a stored statistic, so that a model does not disclose a single row.
  static constexpr Index min_rows_per_statistic = model_format::min_rows_per_statistic;
  /// Fraction of a column at each end that is excluded from its trimmed range.
  static constexpr double trimmed_fraction = 0.005;
  /// Values this many trimmed ranges outside that range do not affect the log transform.
  static constexpr double outlier_range_multiple = 20;
  /// Values are clipped at this many ranges outside the column's range.
  static constexpr double clipping_range_multiple = 1.5;
  /// A log transform is tried from this misfit: 1 - R^2 of the normal Q-Q plot.
  double min_misfit_before_log = 0.3;
  /// Upper bound on the misfit after a log transform, for it to be kept.
  static constexpr double max_misfit_after_log = 0.15;
  /// Number of quantiles in the Q-Q plot.
  static constexpr Index quantile_count = 200;
  /// A column of lower kurtosis gets no log transform, which avoids sorting it.
  static constexpr double min_kurtosis_for_log = 4.5;
  /// Range of a scaled numeric column. A normal column then has about unit variance.
  static constexpr double numeric_column_range = 6;
  /// Range of a scaled two-valued column. It is small so that one category does not split every
  /// cluster.
  double binary_column_range = 0.5;
  /// Columns whose log-range is within this of the median share one scale, as pixels do.
  static constexpr double common_scale_log_tolerance = 1;
  /// That tolerance rises from 0 at this many numeric columns to its full value at twice as many.
  static constexpr double common_scale_min_columns = 24;
  /// Total weight of an embedding among other columns, in columns.
  static constexpr double embedding_equivalent_columns = 12;

  // Library-size normalisation of counts.

  /// Minimum number of columns in a count matrix.
  static constexpr Index min_count_columns = 10;
  /// The upper quartile of the row totals must exceed the lower by this factor.
  static constexpr double min_total_quartile_ratio = 1.2;
  /// In sampled counts, unlike pixels or prices, more than this fraction of the non-zeros are 1.
  static constexpr double min_fraction_of_ones = 0.2;
  /// Prior score for normalising sampled counts, and against normalising others. Counts are
  /// normalised if prior + sqrt(supervised rows) * (gain in AUC) > 0.
  static constexpr double normalization_prior = 0.5;
  /// Cap on the number of supervised rows under that square root.
  static constexpr double normalization_max_evidence = 100;
  /// Maximum supervised rows on which the AUC is computed.
  static constexpr Index normalization_supervised_rows = 800;
  /// Leading sample rows that are added to those, for the principal components.
  static constexpr Index normalization_sample_rows = 400;
  /// Principal components in which the AUC is computed.
  static constexpr Index normalization_components = 12;

  // Reduction of sparse matrices to principal components.

  /// Maximum number of components. A matrix with no more columns is converted to dense instead.
  static constexpr Index sparse_max_components = 100;
  /// Minimum rows per component. Components that nearly span the rows would disclose them.
  static constexpr Index sparse_rows_per_component = 4;
  /// Number of columns kept, by their non-zero count. It bounds the cost and the model's size.
  static constexpr Index sparse_max_columns = 32'768;
  /// Target non-zeros per block of rows, enough to amortise a pass over the columns.
  static constexpr Index sparse_block_entries = 250'000;
  /// Maximum rows per block, so that the block's scores stay in cache.
  static constexpr Index sparse_max_block_rows = 8192;
  /// Maximum blocks from which the components are learned.
  static constexpr Index sparse_max_blocks = 256;
  /// Blocks read by the initial passes and for the column scales.
  static constexpr Index sparse_initial_blocks = 32;
  /// Passes of subspace iteration over the initial blocks.
  static constexpr Index sparse_initial_passes = 3;
  /// Further passes, over all the blocks.
  static constexpr Index sparse_full_passes = 2;
  /// The transform is near linear up to this multiple of a column's geometric mean, and
  /// logarithmic beyond.
  static constexpr double sparse_linear_range = 3;
  /// The normalisation exponent rises from 0 to 1 as |mean|^2 / mean(|row|^2) falls from this to 0.
  /// Such rows barely overlap, as in text, so only their direction in the components is useful.
  static constexpr double sparse_mean_energy_threshold = 0.2;
  /// Maximum elements of the dense copy in which counts are detected.
  static constexpr Index sparse_max_packed_elements = 4'000'000;
};

}  // namespace edml::guided
