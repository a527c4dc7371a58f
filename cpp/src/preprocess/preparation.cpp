#include "edml/preparation.hpp"

#include <cmath>
#include <limits>

#include "linalg/principal.hpp"
#include "preprocess/preparer.hpp"
#include "simd/multiply.hpp"
#include "support/require.hpp"
#include "support/rng.hpp"

namespace edml {

namespace {

/// Calls `visit(row, column, value)` for each element, in a cache-friendly order.
template <class Visitor>
void for_each_element(DataView data, Visitor visit) {
  data.visit([&](const auto* values) {
    const Index rows = data.rows(), cols = data.cols();
    const Index row_stride = data.row_stride(), col_stride = data.col_stride();
    if (col_stride == 1) {
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < cols; ++j) visit(i, j, values[i * row_stride + j]);
      }
      return;
    }
    constexpr Index columns_per_pass = 8;  // interleaving columns lets their additions pipeline
    for (Index first = 0; first < cols; first += columns_per_pass) {
      for (Index i = 0; i < rows; ++i) {
        for (Index j = first; j < std::min(first + columns_per_pass, cols); ++j) {
          visit(i, j, values[i * row_stride + j * col_stride]);
        }
      }
    }
  });
}

}  // namespace

Preparation z_score(DataView data, int threads) {
  check_shape(data);
  const Index cols = data.cols();
  // Sums about the median avoid catastrophic cancellation, and are zero for a constant column.
  Preparation result = fit_median_centering(data, false);
  const Index block_size = std::max<Index>(2048, ceil_div(data.rows(), 64));
  Matrix<double> sums(ceil_div(data.rows(), block_size), cols), squares(sums.rows(), cols);
  parallel_blocks(data.rows(), block_size, threads, [&](Index first, Index count, int) {
    std::vector<double> block_sums(cols), block_squares(cols);
    for_each_element(data.slice(first, count), [&](Index, Index j, double value) {
      const double deviation = value - result.offset[j];
      block_sums[j] += deviation;
      block_squares[j] += deviation * deviation;
    });
    std::ranges::copy(block_sums, sums.row(first / block_size).begin());
    std::ranges::copy(block_squares, squares.row(first / block_size).begin());
  });

  const auto rows = static_cast<double>(data.rows());
  for (Index j = 0; j < cols; ++j) {
    double mean = 0, mean_square = 0;
    for (Index block_index = 0; block_index < sums.rows(); ++block_index) {
      mean += sums(block_index, j) / rows;
      mean_square += squares(block_index, j) / rows;
    }
    if (!std::isfinite(mean_square)) {
      check_finite(data);
      throw_invalid_argument("column ", j,
                             " of X (counted from 0) holds values too large to square; rescale it");
    }
    result.offset[j] += mean;
    const double deviation = std::sqrt(std::max(mean_square - mean * mean, 0.0));
    const double rounding_error =
        2 * std::numeric_limits<double>::epsilon() * std::abs(result.offset[j]);
    result.scale[j] = deviation > rounding_error ? 1 / deviation : 0;
  }
  return result;
}

Preparation reduce(Preparation scaling, DataView data, Index dimensions, int threads) {
  Monitor uninterruptible_monitor({.threads = threads});
  return reduce(std::move(scaling), data, dimensions, uninterruptible_monitor);
}

Preparation reduce(Preparation scaling, DataView data, Index dimensions, Monitor& monitor) {
  const int threads = monitor.threads();
  require(dimensions >= 1, "n_components must be at least 1, got ", dimensions);
  require(scaling.columns() == data.cols(), "X has ", data.cols(), " columns, but scaling has ",
          scaling.columns());
  scaling.projection = {};
  std::vector<Index> varying_columns;
  for (Index j = 0; j < data.cols(); ++j) {
    if (scaling.scale[j] != 0) varying_columns.push_back(j);
  }
  if (varying_columns.empty()) varying_columns.push_back(0);

  if (std::ssize(varying_columns) > dimensions) {
    const Index sample_size = std::max<Index>(2'000, 4'000'000 / data.cols());
    const Points rows =
        Preparer(scaling).apply(data, Rng(0).sample_indices(sample_size, data.rows()), threads);
    scaling.projection = compute_principal_axes(rows, dimensions, monitor).vectors;
  } else if (std::ssize(varying_columns) < data.cols()) {
    scaling.projection.assign(std::ssize(varying_columns), data.cols());
    for (Index i = 0; i < std::ssize(varying_columns); ++i)
      scaling.projection(i, varying_columns[i]) = 1;
  }
  return scaling;
}

Matrix<double> prepare(const Preparation& preparation, DataView data) {
  require(preparation.columns() == data.cols(), "X has ", data.cols(), " columns, but ",
          preparation.columns(), " were prepared");
  Matrix<double> scaled(data.rows(), data.cols());
  for_each_element(data, [&](Index i, Index j, double value) {
    scaled(i, j) = (value - preparation.offset[j]) * preparation.scale[j];
  });
  if (!std::ranges::all_of(scaled.values(), [](double value) { return std::isfinite(value); })) {
    check_finite(data);
  }
  if (preparation.projection.empty()) return scaled;
  return compute_product(as_strided(scaled), as_transposed(preparation.projection));
}

}  // namespace edml
