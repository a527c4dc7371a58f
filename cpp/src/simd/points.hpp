// Rows in the memory layout of the SIMD kernels, and wrappers for the kernels that take them.
#pragma once

#include <algorithm>
#include <span>

#include "edml/matrix.hpp"
#include "simd/kernels.hpp"
#include "support/buffer.hpp"
#include "support/rows.hpp"

namespace edml {

/// Float rows, each zero-padded to a multiple of four values. Code that writes a row must also
/// write its padding.
class Points {
 public:
  Points() = default;
  Points(Index count, Index dims) { reshape(count, dims); }
  /// Copies `values`, rounding them to float.
  explicit Points(DataView values);

  static constexpr Index get_padded_stride(Index dims) { return (dims + 3) / 4 * 4; }

  /// The values are unspecified afterwards.
  void reshape(Index count, Index dims) {
    count_ = count;
    dims_ = dims;
    values_.resize(count * stride());
  }
  /// Replaces the contents with the selected `rows` of `source`.
  void gather(const Points& source, std::span<const Index> rows);
  Matrix<float> to_matrix() const;

  Index count() const { return count_; }
  Index dims() const { return dims_; }
  Index stride() const { return get_padded_stride(dims_); }
  float* row(Index i) { return values_.data() + i * stride(); }
  const float* row(Index i) const { return values_.data() + i * stride(); }

  simd::Rows slice(Index first, Index count) const { return {row(first), count, dims_, stride()}; }
  operator simd::Rows() const { return slice(0, count_); }
  DataView view() const { return {row(0), count_, dims_, stride(), 1}; }

 private:
  Index count_ = 0;
  Index dims_ = 0;
  Buffer<float> values_;
};

inline Points take_rows(const Points& points, std::span<const Index> rows) {
  Points selected;
  selected.gather(points, rows);
  return selected;
}

inline simd::Strided<float> as_strided(simd::Rows rows) {
  return {rows.values, rows.count, rows.dims, rows.stride, 1};
}

/// Returns thread-local scratch memory for kernels on rows of this `stride`.
float* get_kernel_scratch(Index stride);

inline constexpr simd::PairFunction squared_euclidean = {simd::PairFunctionKind::SquaredDistance, 0,
                                                         0, 0};

/// out[i * out_stride + j] = function(a[i], b[j]).
inline void compute_pairwise(simd::PairFunction function, simd::Rows a, simd::Rows b, float* out,
                             Index out_stride) {
  simd::kernels().compute_pairwise(function, a, b, out, out_stride, get_kernel_scratch(a.stride));
}

/// The linear transformation x -> matrix * x.
class LinearMap {
 public:
  /// Stands for the identity. Callers must test `empty()` and skip `apply`.
  LinearMap() = default;
  explicit LinearMap(const Matrix<double>& matrix) { assign(matrix); }
  void assign(const Matrix<double>& matrix);

  bool empty() const { return transposed_.empty(); }
  Index dims() const { return dims_; }
  /// `out` points to `rows.count` consecutive rows of a Points with `dims()` dimensions.
  void apply(simd::Rows rows, float* out) const;
  void apply(simd::Rows rows, Points& out, int threads = 1) const;

 private:
  Index dims_ = 0;
  /// Has extra zero columns, which produce the padding of the result.
  Matrix<float> transposed_;
};

}  // namespace edml
