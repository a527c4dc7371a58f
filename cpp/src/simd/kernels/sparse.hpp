// The product of a sparse matrix and a dense one.
#pragma once

#include "simd/kernels/vector.hpp"

namespace edml::simd {
namespace {

/// Computes row `i` in chunks of `Count` vectors, advancing `column`, while that many remain.
template <int Count>
EDML_INLINE void multiply_sparse_chunks(const SparseRows& a, const Rows& b, float alpha, float beta,
                                        float* out, Index i, Index& column) {
  constexpr Index last_offset = (Count - 1) * lanes;
  for (; column + last_offset < b.stride; column += Count * lanes) {
    const auto get_width = [&](int v) {
      return v * lanes < last_offset ? lanes : b.stride - column - last_offset;
    };
    Floats sums[Count] = {};
    for (Index entry = a.starts[i]; entry < a.starts[i + 1]; ++entry) {
      const float* source = b.values + a.columns[entry] * b.stride + column;
      EDML_UNROLL
      for (int v = 0; v < Count; ++v)
        sums[v] += load_first<Floats>(source + v * lanes, get_width(v)) * a.values[entry];
    }
    EDML_UNROLL
    for (int v = 0; v < Count; ++v) {
      float* destination = out + i * b.stride + column + v * lanes;
      store_first(destination,
                  sums[v] * alpha + load_first<Floats>(destination, get_width(v)) * beta,
                  get_width(v));
    }
  }
}

inline void multiply_sparse(SparseRows a, Rows b, float alpha, float beta, float* out) {
  for (Index i = 0; i < a.count; ++i) {
    Index column = 0;
    multiply_sparse_chunks<8>(a, b, alpha, beta, out, i, column);
    multiply_sparse_chunks<4>(a, b, alpha, beta, out, i, column);
    multiply_sparse_chunks<3>(a, b, alpha, beta, out, i, column);
    multiply_sparse_chunks<2>(a, b, alpha, beta, out, i, column);
    multiply_sparse_chunks<1>(a, b, alpha, beta, out, i, column);
  }
}

}  // namespace
}  // namespace edml::simd
