// Kernels on the unpadded rows of a matrix of scores or probabilities.
#pragma once

#include "simd/kernels/vector.hpp"

namespace edml::simd {
namespace {

/// Loads a row's first vector, with -infinity in the lanes past `cols`.
EDML_INLINE Floats load_row_start(const float* row, Index cols) {
  return get_lane_indices() < static_cast<std::int32_t>(cols) ? load_first<Floats>(row, cols)
                                                              : broadcast<Floats>(-infinity);
}

/// Reduces `transform(vector, first_column)` over a row. The last vector may overlap the previous
/// one, so `combine` must be idempotent.
template <class QuadType, class Transform, class Combine>
EDML_INLINE auto reduce_row(const float* row, Index cols, Transform transform, Combine combine) {
  auto accumulated = transform(load_row_start(row, cols), 0);
  for (Index next = lanes; next < cols; next += lanes) {
    const Index j = min(next, cols - lanes);
    accumulated = combine(accumulated, transform(load<Floats>(row + j), j));
  }
  return reduce_lanes<QuadType>(accumulated, combine);
}

EDML_INLINE float find_row_max(const float* row, Index cols) {
  return reduce_row<Quad>(
      row, cols, [](Floats vector, Index) { return vector; },
      [](auto a, auto b) { return max(a, b); });
}

inline void find_row_argmaxes(const float* values, Index rows, Index cols, std::int32_t* columns) {
  const auto last_column = broadcast<Ints>(static_cast<std::int32_t>(cols - 1));
  for (Index i = 0; i < rows; ++i) {
    const float* row = values + i * cols;
    const auto select_max_columns = [last_column, row_max = find_row_max(row, cols)](Floats vector,
                                                                                     Index j) {
      return vector == row_max ? get_lane_indices() + static_cast<std::int32_t>(j) : last_column;
    };
    columns[i] = reduce_row<IntQuad>(row, cols, select_max_columns,
                                     [](auto a, auto b) { return min(a, b); });
  }
}

inline void normalize_rows(float* values, Index rows, Index cols) {
  for (float* row = values; row < values + rows * cols; row += cols) {
    Floats sums = {};
    Index j = 0;
    for (; j + lanes <= cols; j += lanes) sums += load<Floats>(row + j);
    float total = sum_quad(reduce_to_quad(sums));
    for (; j < cols; ++j) total += row[j];
    const bool is_zero = total < 1e-30F;
    const float scale = is_zero ? 0 : 1 / total,
                uniform = is_zero ? 1 / static_cast<float>(cols) : 0;
    for (j = 0; j < cols; ++j) row[j] = row[j] * scale + uniform;
  }
}

inline void softmax_rows(float* values, Index rows, Index cols, float inverse_temperature) {
  const Index chunk_rows = 2048 / cols + 1;  // fits in the L1 cache
  for (Index first = 0; first < rows; first += chunk_rows) {
    const Index count = min(chunk_rows, rows - first);
    float* start = values + first * cols;
    for (float* row = start; row < start + count * cols; row += cols) {
      const float row_max = find_row_max(row, cols);
      for (Index j = 0; j < cols; ++j)
        row[j] = max((row[j] - row_max) * inverse_temperature, -30.F);
    }
    apply_in_place<exp>(start, count * cols);
    normalize_rows(start, count, cols);
  }
}

}  // namespace
}  // namespace edml::simd
