// Matrix products. Each element sums its terms in the same order regardless of its position, so
// splitting a product by rows gives bit-identical results.
#pragma once

#include "simd/kernels/tile.hpp"

namespace edml::simd {
namespace {

template <class T>
struct VectorOf;
template <>
struct VectorOf<float> {
  using Type = Floats;
};
template <>
struct VectorOf<double> {
  using Type = Doubles;
};

constexpr Index panel_depth = 256;
constexpr Index rows_per_panel = 240;

/// Multiplies `a` by a packed panel with `Vectors` vectors per row, and stores `width` columns.
template <int Vectors, class T, class V>
void multiply_panel(Strided<T> a, const V* panel, Index width, T* out, Index out_stride, bool add) {
  constexpr Index vector_width = sizeof(V) / sizeof(T);
  for_each_register_block(a.rows, [&](Index first, auto size) __attribute__((always_inline)) {
    V sums[size.value][Vectors];
    EDML_UNROLL
    for (int i = 0; i < size.value * Vectors; ++i) sums[i / Vectors][i % Vectors] = V{};
    const T* a_column = a.values + first * a.row_stride;
    Index p = 0;
    do {
      EDML_UNROLL
      for (int i = 0; i < size.value; ++i) {
        const V factor = broadcast<V>(a_column[i * a.row_stride]);
        EDML_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[i][v] += factor * panel[2 * p + v];
      }
      a_column += a.col_stride;
    } while (++p < a.cols);
    EDML_UNROLL
    for (int i = 0; i < size.value * Vectors; ++i) {
      T* destination = out + (first + i / Vectors) * out_stride + i % Vectors * vector_width;
      const Index remaining = width - i % Vectors * vector_width;
      V sum = sums[i / Vectors][i % Vectors];
      if (add) sum += load_first<V>(destination, remaining);
      store_first(destination, sum, remaining);
    }
  });
}

template <class T>
void multiply(Strided<T> a, Strided<T> b, T* out, Index out_stride, bool add) {
  using V = typename VectorOf<T>::Type;
  constexpr Index vector_width = sizeof(V) / sizeof(T);
  V panel[2 * panel_depth];
  for (Index row = 0; row < a.rows; row += rows_per_panel) {
    for (Index inner = 0; inner < a.cols; inner += panel_depth) {
      const Strided<T> a_block = {a.values + row * a.row_stride + inner * a.col_stride,
                                  min(rows_per_panel, a.rows - row),
                                  min(panel_depth, a.cols - inner), a.row_stride, a.col_stride};
      for (Index column = 0; column < b.cols; column += 2 * vector_width) {
        const Index width = min(2 * vector_width, b.cols - column);
        for (Index p = 0; p < a_block.cols; ++p) {
          const T* source = b.values + (inner + p) * b.row_stride + column * b.col_stride;
          if (b.col_stride == 1) {
            panel[2 * p] = load_first<V>(source, width);
            panel[2 * p + 1] = width > vector_width
                                   ? load_first<V>(source + vector_width, width - vector_width)
                                   : V{};
          } else {
            panel[2 * p] = panel[2 * p + 1] = V{};
            T* elements = reinterpret_cast<T*>(panel + 2 * p);
            for (Index j = 0; j < width; ++j) elements[j] = source[j * b.col_stride];
          }
        }
        (width > vector_width ? multiply_panel<2, T, V>
                              : multiply_panel<1, T, V>)(a_block, panel, width,
                                                         out + row * out_stride + column,
                                                         out_stride, add || inner > 0);
      }
    }
  }
}

}  // namespace
}  // namespace edml::simd
