// A tile stores a few rows in column-major order, so that each vector lane processes one row.
#pragma once

#include "simd/kernels/vector.hpp"

namespace edml::simd {
namespace {

constexpr Index tile_vectors = 2;
constexpr Index tile_rows = tile_vectors * lanes;

static_assert(tile_rows <= padding_lanes && tile_rows <= scratch_floats_per_column);

/// Transposes `tile_rows` rows, starting at `first`, into `tile`. The last row fills any remainder.
EDML_INLINE void fill_tile(const Rows& rows, const std::int32_t* indices, Index first,
                           Floats* tile) {
  const float* row[tile_rows];
  if (first + tile_rows > rows.count) {
    for (Index i = 0; i < tile_rows; ++i) {
      const Index index = min(first + i, rows.count - 1);
      row[i] = rows.values + (indices != nullptr ? indices[index] : index) * rows.stride;
    }
  } else if (indices != nullptr) {
    for (Index i = 0; i < tile_rows; ++i) row[i] = rows.values + indices[first + i] * rows.stride;
  } else {
    for (Index i = 0; i < tile_rows; ++i) row[i] = rows.values + (first + i) * rows.stride;
  }
  for (Index v = 0; v < tile_vectors; ++v) {
    const float* const* lane_rows = row + v * lanes;
    for (Index column = 0; column < rows.stride; column += 4) {
      const Floats r0 = load_quads(lane_rows, column), r1 = load_quads(lane_rows + 1, column);
      const Floats r2 = load_quads(lane_rows + 2, column), r3 = load_quads(lane_rows + 3, column);
      const Floats low02 = zip_low(r0, r2), low13 = zip_low(r1, r3);
      const Floats high02 = zip_high(r0, r2), high13 = zip_high(r1, r3);
      Floats* out = tile + column * tile_vectors + v;
      out[0] = zip_low(low02, low13);
      out[tile_vectors] = zip_high(low02, low13);
      out[2 * tile_vectors] = zip_low(high02, high13);
      out[3 * tile_vectors] = zip_high(high02, high13);
    }
  }
}

template <int N>
struct Constant {
  static constexpr int value = N;
};

/// Register blocking: covers `count` items with calls `visit(first, Constant<size>)`. The maximum
/// size, 6, fills 12 of AVX2's 16 registers at two vectors per tile. Small final blocks are
/// avoided, as they have too few accumulators to hide the multiply latency.
template <class Visitor>
EDML_INLINE void for_each_register_block(Index count, Visitor visit) {
  Index first = 0;
  while (count - first >= 10 || count - first == 6) {
    visit(first, Constant<6>{});
    first += 6;
  }
  if (count - first == 9 || count - first == 5) {
    visit(first, Constant<5>{});
    first += 5;
  }
  for (; count - first >= 4; first += 4) visit(first, Constant<4>{});
  if (count - first == 3) visit(first, Constant<3>{});
  if (count - first == 2) visit(first, Constant<2>{});
  if (count - first == 1) visit(first, Constant<1>{});
}

/// For each column: sums[p][v] = step(sums[p][v], vector v of `tile`, row p of `block_values`).
template <int BlockSize, class V, class T, class Step>
EDML_INLINE void accumulate(const V* tile, const T* block_values, Index dims, Index stride,
                            V (&sums)[BlockSize][tile_vectors], Step step) {
  Index column = 0;
  do {
    const V x0 = tile[column * tile_vectors], x1 = tile[column * tile_vectors + 1];
    EDML_UNROLL
    for (int p = 0; p < BlockSize; ++p) {
      const auto y = broadcast<V>(block_values[p * stride + column]);
      sums[p][0] = step(sums[p][0], x0, y);
      sums[p][1] = step(sums[p][1], x1, y);
    }
  } while (++column < dims);
}

}  // namespace
}  // namespace edml::simd
