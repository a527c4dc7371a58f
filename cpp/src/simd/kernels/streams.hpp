// Streaming kernels, which make one pass over their input.
#pragma once

#include "simd/kernels/vector.hpp"

namespace edml::simd {
namespace {

inline double compute_sum_of_squares(const float* values, Index count) {
  constexpr Index chunk_size = 64 * lanes;  // short enough for float sums to stay accurate
  double total = 0;
  Index i = 0;
  while (i + 4 * lanes <= count) {
    Floats sums[4] = {};
    for (const Index end = min(i + chunk_size, count - 4 * lanes + 1); i < end; i += 4 * lanes) {
      for (Index v = 0; v < 4; ++v) {
        const auto x = load<Floats>(values + i + v * lanes);
        sums[v] += x * x;
      }
    }
    total += sum_quad(reduce_to_quad((sums[0] + sums[1]) + (sums[2] + sums[3])));
  }
  for (; i < count; ++i) total += values[i] * values[i];
  return total;
}

inline void update_cluster_sums(Rows rows, const Move* moves, Index count, double* sums) {
  const auto add_row = [&](const float* row, std::int32_t cluster, double sign) {
    if (cluster < 0) return;
    double* sum = sums + cluster * rows.stride;
    for (Index j = 0; j < rows.stride; j += 4) {
      DoubleQuad total;
      __builtin_memcpy(&total, sum + j, sizeof total);
      total += DoubleQuad{row[j], row[j + 1], row[j + 2], row[j + 3]} * sign;
      __builtin_memcpy(sum + j, &total, sizeof total);
    }
  };
  for (Index m = 0; m < count; ++m) {
    const Move move = moves[m];
    prefetch_row(rows, moves[min(m + 8, count - 1)].row);
    add_row(rows.values + move.row * rows.stride, move.from, -1);
    add_row(rows.values + move.row * rows.stride, move.to, 1);
  }
}

inline double update_centers(const double* sums, const Index* sizes, Index count, Index stride,
                             float* centers, float* shifts) {
  double total = 0;
  for (Index c = 0; c < count; ++c) {
    shifts[c] = 0;
    if (sizes[c] == 0) continue;
    const double inverse_size = 1 / static_cast<double>(sizes[c]);
    Quad squares = {};
    for (Index j = c * stride; j < (c + 1) * stride; j += 4) {
      DoubleQuad sum;
      __builtin_memcpy(&sum, sums + j, sizeof sum);
      const Quad mean = __builtin_convertvector(sum * inverse_size, Quad);
      const Quad displacement = mean - load<Quad>(centers + j);
      squares += displacement * displacement;
      store(centers + j, mean);
    }
    const float square = sum_quad(squares);
    shifts[c] = __builtin_sqrtf(square) * 1.00001F;
    total += square;
  }
  return total;
}

inline void find_affine_argmins(const double* values, Index stride, Index count, const double* base,
                                const double* slope, Index line_count, std::int32_t* argmins,
                                double* minima) {
  constexpr Index vector_width = lanes / 2, unroll = 4;
  static_assert(vector_width * unroll <= padding_lanes);
  for (Index i = 0; i < count; i += vector_width * unroll) {
    Doubles best[unroll], best_lines[unroll] = {};
    for (Doubles& value : best) value = broadcast<Doubles>(__builtin_inf());
    for (Index c = 0; c < line_count; ++c) {
      const auto line = broadcast<Doubles>(static_cast<double>(c));
      for (Index w = 0; w < unroll; ++w) {
        const Doubles value =
            base[c] + slope[c] * load<Doubles>(values + c * stride + i + w * vector_width);
        best_lines[w] = value < best[w] ? line : best_lines[w];
        best[w] = min(value, best[w]);
      }
    }
    for (Index j = 0; j < min(vector_width * unroll, count - i); ++j) {
      argmins[i + j] = static_cast<std::int32_t>(best_lines[j / vector_width][j % vector_width]);
      minima[i + j] = best[j / vector_width][j % vector_width];
    }
  }
}

inline void find_column_argmins(const float* values, Index size, Index stride, std::int32_t* rows) {
  for (Index column = 0; column < size; column += lanes) {
    auto minima = broadcast<Floats>(infinity);
    Ints argmin_rows = {}, row = {};
    for (Index i = 0; i < size; ++i, row += 1) {
      const auto value = load<Floats>(values + i * stride + column);
      argmin_rows = max(argmin_rows, row & (value < minima));
      minima = min(value, minima);
    }
    store(rows + column, argmin_rows);
  }
}

inline void apply_exp(float* values, Index count) { apply_in_place<exp>(values, count); }

}  // namespace
}  // namespace edml::simd
