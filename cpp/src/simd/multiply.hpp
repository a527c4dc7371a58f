// Matrix products, computed by the SIMD kernels.
#pragma once

#include "edml/matrix.hpp"
#include "simd/kernels.hpp"
#include "support/parallel.hpp"

namespace edml {

template <class T>
simd::Strided<T> as_strided(const Matrix<T>& matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols(), matrix.cols(), 1};
}

template <class T>
simd::Strided<T> as_transposed(simd::Strided<T> view) {
  return {view.values, view.cols, view.rows, view.col_stride, view.row_stride};
}

template <class T>
simd::Strided<T> as_transposed(const Matrix<T>& matrix) {
  return as_transposed(as_strided(matrix));
}

/// out = a * b, or out += a * b if `add`. `out` has row stride `out_stride`. Requires a.cols >= 1.
template <Real T>
void multiply(simd::Strided<T> a, simd::Strided<T> b, T* out, Index out_stride, bool add = false) {
  if constexpr (std::is_same_v<T, float>) {
    simd::kernels().multiply_floats(a, b, out, out_stride, add);
  } else {
    simd::kernels().multiply_doubles(a, b, out, out_stride, add);
  }
}

/// Returns a * b, computed in parallel over blocks of rows.
template <Real T>
Matrix<T> compute_product(simd::Strided<T> a, simd::Strided<T> b, int threads = 1) {
  Matrix<T> result(a.rows, b.cols);
  parallel_blocks(a.rows, 240, threads, [&](Index first, Index count, int) {
    multiply<T>({a.values + first * a.row_stride, count, a.cols, a.row_stride, a.col_stride}, b,
                result.data() + first * b.cols, b.cols);
  });
  return result;
}

}  // namespace edml
