// Converts the input matrix to centred, scaled float rows. The arithmetic is in double, so that a
// large offset does not cancel a column's small differences.
#pragma once

#include "simd/kernels/vector.hpp"

namespace edml::simd {
namespace {

/// Tracks the maximum magnitude written. It compares bit patterns, in which NaN exceeds infinity.
class MagnitudeTracker {
 public:
  EDML_INLINE void write(float* destination, const DoubleQuad& values) {
    const Quad rounded = __builtin_convertvector(values, Quad);
    max_bits_ = max(max_bits_, load<IntQuad>(&rounded) & 0x7FFFFFFF);
    store(destination, rounded);
  }
  EDML_INLINE bool is_in_range() const {
    const IntQuad in_range = load<Quad>(&max_bits_) <= 1e15F;
    return (in_range[0] & in_range[1] & in_range[2] & in_range[3]) != 0;
  }

 private:
  IntQuad max_bits_ = {};
};

/// Processes the first `columns` columns, a multiple of 4, row by row. Requires in.col_stride == 1.
template <class T>
EDML_INLINE void standardize_rows(const Strided<T>& in, Index columns, const double* offset,
                                  const double* scale, float* out, Index out_stride,
                                  MagnitudeTracker& tracker) {
  constexpr Index prefetch_distance =
      1536 / sizeof(T);  // hardware prefetch stops at each page's end
  for (Index i = 0; i < in.rows; ++i) {
    const T* row = in.values + i * in.row_stride;
    _Pragma("GCC unroll 4") for (Index j = 0; j < columns; j += 4) {
      __builtin_prefetch(row + j + prefetch_distance);
      DoubleQuad shift, factor;
      __builtin_memcpy(&shift, offset + j, sizeof shift);
      __builtin_memcpy(&factor, scale + j, sizeof factor);
      tracker.write(out + i * out_stride + j,
                    (DoubleQuad{row[j], row[j + 1], row[j + 2], row[j + 3]} - shift) * factor);
    }
  }
}

/// Processes the four columns starting at `column`, for all rows. Padding lanes reread the last
/// column and multiply it by zero.
template <class T>
EDML_INLINE void standardize_columns(const Strided<T>& in, Index column, const double* offset,
                                     const double* scale, float* out, Index out_stride,
                                     MagnitudeTracker& tracker) {
  Index element_offsets[4];
  DoubleQuad shift = {}, factor = {};
  for (Index j = 0; j < 4; ++j) {
    const Index source = min(column + j, in.cols - 1);
    element_offsets[j] = source * in.col_stride;
    shift[j] = offset[source];
    factor[j] = source == column + j ? scale[source] : 0;
  }
  for (Index i = 0; i < in.rows; ++i) {
    const T* row = in.values + i * in.row_stride;
    tracker.write(out + i * out_stride + column,
                  (DoubleQuad{row[element_offsets[0]], row[element_offsets[1]],
                              row[element_offsets[2]], row[element_offsets[3]]} -
                   shift) *
                      factor);
  }
}

template <class T>
bool standardize(Strided<T> in, const double* offset, const double* scale, float* out,
                 Index out_stride) {
  MagnitudeTracker tracker;
  const Index contiguous_columns = in.col_stride == 1 ? in.cols / 4 * 4 : 0;
  if (contiguous_columns > 0)
    standardize_rows(in, contiguous_columns, offset, scale, out, out_stride, tracker);
  for (Index column = contiguous_columns; column < in.cols; column += 4) {
    standardize_columns(in, column, offset, scale, out, out_stride, tracker);
  }
  return tracker.is_in_range();
}

}  // namespace
}  // namespace edml::simd
