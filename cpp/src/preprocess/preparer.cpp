#include "preprocess/preparer.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// Reports the first non-finite element of `block`, or else the largest after standardisation.
[[noreturn]] void throw_out_of_range_value(DataView block, const std::vector<double>& offset,
                                           const std::vector<double>& scale) {
  check_finite(block);
  Index row = 0, col = 0;
  const auto get_magnitude = [&](Index i, Index j) {
    return std::abs((block(i, j) - offset[j]) * scale[j]);
  };
  for (Index i = 0; i < block.rows(); ++i) {
    for (Index j = 0; j < block.cols(); ++j) {
      if (get_magnitude(i, j) > get_magnitude(row, col)) row = i, col = j;
    }
  }
  throw_invalid_argument(
      "X holds ", block(row, col), " at row ", block.first_row() + row, ", column ", col,
      " (counted from 0), which is too far from the other values to measure distances; correct "
      "it, or rescale the column");
}

}  // namespace

Preparer::Preparer(const Preparation& preparation)
    : offset_(preparation.offset),
      scale_(preparation.scale),
      projection_(preparation.projection),
      dimensions_(preparation.dimensions()) {}

void Preparer::apply_block(DataView block, float* out, Points& scaled) const {
  if (!projection_.empty()) scaled.reshape(block.rows(), block.cols());
  const bool in_range = block.visit([&]<class T>(const T* values) {
    const simd::Strided<T> in = {values, block.rows(), block.cols(), block.row_stride(),
                                 block.col_stride()};
    float* destination = projection_.empty() ? out : scaled.row(0);
    const Index stride = Points::get_padded_stride(block.cols());
    if constexpr (std::is_same_v<T, float>) {
      return simd::kernels().standardize_floats(in, offset_.data(), scale_.data(), destination,
                                                stride);
    } else {
      return simd::kernels().standardize_doubles(in, offset_.data(), scale_.data(), destination,
                                                 stride);
    }
  });
  if (!in_range) throw_out_of_range_value(block, offset_, scale_);
  if (!projection_.empty()) projection_.apply(scaled, out);
}

void Preparer::apply(DataView data, Points& out, int threads) const {
  out.reshape(data.rows(), dimensions_);
  std::vector<Points> scaled(resolve_thread_count(threads));
  parallel_blocks(data.rows(), get_rows_per_block(data.cols()), threads,
                  [&](Index first, Index count, int thread) {
                    apply_block(data.slice(first, count), out.row(first), scaled[thread]);
                  });
}

Points Preparer::apply(DataView data, std::span<const Index> rows, int threads) const {
  Points out(std::ssize(rows), dimensions_);
  std::vector<Points> scaled(resolve_thread_count(threads));
  parallel_blocks(
      out.count(), get_rows_per_block(data.cols()), threads,
      [&](Index first, Index count, int thread) {
        for (Index i = first, run_length = 1; i < first + count; i += run_length) {
          run_length = 1;
          while (i + run_length < first + count && rows[i + run_length] == rows[i] + run_length)
            ++run_length;
          apply_block(data.slice(rows[i], run_length), out.row(i), scaled[thread]);
        }
      });
  return out;
}

Preparation fit_median_centering(DataView data, bool rescale) {
  // The median of a sample, as one outlier would shift a mean away from all the other rows.
  const Index sample_size = std::min<Index>(data.rows(), 63);
  Preparation result = make_identity_preparation(data.cols());
  std::vector<double> values(sample_size);
  double max_deviation = 0;
  for (Index j = 0; j < data.cols(); ++j) {
    for (Index i = 0; i < sample_size; ++i) {
      values[i] = data(i * data.rows() / sample_size, j);
      if (!std::isfinite(values[i])) check_finite(data);
    }
    std::nth_element(values.begin(), values.begin() + sample_size / 2, values.end());
    result.offset[j] = values[sample_size / 2];
    for (const double value : values)
      max_deviation = std::max(max_deviation, std::abs(value - result.offset[j]));
  }
  if (rescale && std::isnormal(max_deviation)) {
    std::ranges::fill(result.scale, std::ldexp(1.0, -std::ilogb(max_deviation)));
  }
  return result;
}

Preparation make_identity_preparation(Index columns) {
  return {.offset = std::vector<double>(columns, 0.0), .scale = std::vector<double>(columns, 1.0)};
}

Matrix<double> invert_preparation(const Preparation& preparation, const Points& points) {
  Matrix<double> result(points.count(), points.dims());
  for (Index i = 0; i < result.rows(); ++i) {
    for (Index j = 0; j < result.cols(); ++j) {
      result(i, j) = points.row(i)[j] / preparation.scale[j] + preparation.offset[j];
    }
  }
  return result;
}

}  // namespace edml
