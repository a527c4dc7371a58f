// Nearest-centre search, the dominant cost of k-means.
//
// It ranks centres by |x|^2 / 2 + |c|^2 / 2 - x.c, computing the dot product in 16-bit integers
// where that is faster. The centre index replaces the lowest bits of the result to form a key, so
// that one integer minimum tracks both. The error of a key is bounded, and centres within that
// bound of the best are compared by their exact distances.
#pragma once

#include "simd/kernels/tile.hpp"

namespace edml::simd {
namespace {

/// The approximate norm of a row after 16-bit quantisation. It is small enough that neither a
/// rounded element nor a dot product can overflow.
constexpr float int16_norm = 31000;

inline float compute_squared_distance(const float* a, const float* b, Index stride) {
  Floats even = {}, odd = {};
  Index i = 0;
  for (; i + 2 * lanes <= stride; i += 2 * lanes) {
    const Floats first = load<Floats>(a + i) - load<Floats>(b + i);
    const Floats second = load<Floats>(a + i + lanes) - load<Floats>(b + i + lanes);
    even += first * first;
    odd += second * second;
  }
  Quad tail = {};
  for (; i < stride; i += 4) {
    const Quad difference = load<Quad>(a + i) - load<Quad>(b + i);
    tail += difference * difference;
  }
  return sum_quad(reduce_to_quad(even + odd) + tail);
}

/// Below these sizes, quantising the rows costs more time than it saves.
constexpr bool should_use_int16(Index dims, Index center_count) {
  return has_fast_pair_products && dims >= 12 && center_count >= 8;
}

inline void pack_centers(Rows centers, float* half_norms, float* scales, std::int32_t* pairs) {
  using Int16Quad = std::int16_t __attribute__((vector_size(8)));
  for (Index c = 0; c < centers.count; ++c) {
    const float* center = centers.values + c * centers.stride;
    Floats vector_sums = {};
    Quad tail = {};
    Index j = 0;
    for (; j + lanes <= centers.stride; j += lanes)
      vector_sums += load<Floats>(center + j) * load<Floats>(center + j);
    for (; j < centers.stride; j += 4) tail += load<Quad>(center + j) * load<Quad>(center + j);
    const float squared_norm = sum_quad(reduce_to_quad(vector_sums) + tail);
    half_norms[c] = squared_norm / 2;
    if (!should_use_int16(centers.dims, centers.count)) continue;
    scales[c] = __builtin_sqrtf(squared_norm + 1e-30F) / int16_norm;
    const float inverse_scale = 1 / scales[c];
    for (j = 0; j < centers.stride; j += 4) {
      const Quad rounded = load<Quad>(center + j) * inverse_scale + rounding_bias;
      store(pairs + (c * centers.stride + j) / 2,
            __builtin_convertvector(load<IntQuad>(&rounded), Int16Quad));
    }
  }
}

/// Searches one tile of rows at a time. `UseInt16` computes the dot products in 16-bit integers.
template <bool UseInt16>
class TileSearch {
 public:
  EDML_INLINE TileSearch(const PackedCenters& centers, float* scratch)
      : centers_(centers),
        tile_(reinterpret_cast<Floats*>(scratch)),
        int16_tile_(reinterpret_cast<Ints*>(tile_ + centers.rows.stride * tile_vectors)),
        keys_(int16_tile_ + centers.rows.stride / 2 * tile_vectors) {
    while (index_mask_ < centers.rows.count - 1) index_mask_ = 2 * index_mask_ + 1;
    // A centre at distance r has |c| <= |x| + r, so each error scales with |x|^2 and r^2.
    const float sqrt_dims = __builtin_sqrtf(static_cast<float>(centers.rows.dims));
    const float rounding_error = 0x1p-23F * (2 + sqrt_dims),
                quantization_error = UseInt16 ? 1.02F * sqrt_dims / int16_norm : 0;
    norm_error_ = 4 * rounding_error + 3 * quantization_error;
    relative_error_ =
        rounding_error + quantization_error + 0x1p-23F * static_cast<float>(index_mask_ + 1);
  }

  EDML_INLINE void run(const Rows& rows, const std::int32_t* indices, Index first,
                       const Nearest& out) {
    fill_tile(rows, indices, first, tile_);
    if (indices != nullptr && rows.stride >= 16) {
      for (Index i = first + tile_rows; i < min(first + 2 * tile_rows, rows.count); ++i)
        prefetch_row(rows, indices[i]);
    }
    Ranking ranking;
    EDML_UNROLL
    for (Index v = 0; v < tile_vectors; ++v) {
      ranking.first[v] = ranking.second[v] = to_bits(broadcast<Floats>(1e38F));
      ranking.half_norm[v] = compute_half_norms(v);
      if constexpr (UseInt16) ranking.scale[v] = quantize_tile(v, ranking.half_norm[v]);
    }
    for_each_register_block(centers_.rows.count,
                            [&](Index center, auto size) __attribute__((always_inline)) {
                              if constexpr (UseInt16) {
                                store_int16_dots<size.value>(center);
                              } else {
                                rank_by_floats<size.value>(center, ranking);
                              }
                            });
    if constexpr (UseInt16) rank_by_int16_dots(ranking);
    EDML_UNROLL
    for (Index v = 0; v < tile_vectors; ++v)
      write_results(ranking, v, rows, indices, first + v * lanes, out);
  }

 private:
  /// The two smallest keys of each row so far, and the index of the next centre.
  struct Ranking {
    Ints first[tile_vectors], second[tile_vectors];
    Floats half_norm[tile_vectors], scale[tile_vectors];
    Ints center_index = {};
  };

  EDML_INLINE Floats compute_half_norms(Index v) const {
    Floats sums[4] = {};
    for (Index column = 0; column < centers_.rows.stride; column += 4) {
      EDML_UNROLL
      for (Index j = 0; j < 4; ++j) {
        const Floats x = tile_[(column + j) * tile_vectors + v];
        sums[j] += x * x;
      }
    }
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) * 0.5F;
  }

  /// Fills vector `v` of `int16_tile_`, and returns each row's quantisation scale.
  EDML_INLINE Floats quantize_tile(Index v, Floats half_norm) const {
    // Fast inverse square root, without a Newton step: accurate to 3.5%.
    const Floats inverse_norm = from_bits(0x5F3759DF - (to_bits(half_norm * 2 + 1e-30F) >> 1));
    const Floats inverse_scale = inverse_norm * int16_norm;
    for (Index pair = 0; pair < centers_.rows.stride / 2; ++pair) {
      const Ints low = to_bits(tile_[2 * pair * tile_vectors + v] * inverse_scale + rounding_bias);
      const Ints high =
          to_bits(tile_[(2 * pair + 1) * tile_vectors + v] * inverse_scale + rounding_bias);
      int16_tile_[pair * tile_vectors + v] = (low & 0xFFFF) | (high << 16);
    }
    return 1 / inverse_scale;
  }

  EDML_INLINE void update_ranking(Index center, Floats first, Floats second,
                                  Ranking& ranking) const {
    const Floats half_squares[] = {first, second};
    EDML_UNROLL
    for (Index v = 0; v < tile_vectors; ++v) {
      const Ints key = (to_bits(half_squares[v]) & ~index_mask_) | ranking.center_index;
      keys_[center * tile_vectors + v] = key;
      ranking.second[v] = min(ranking.second[v], max(ranking.first[v], key));
      ranking.first[v] = min(ranking.first[v], key);
    }
    ranking.center_index += 1;
  }

  template <int BlockSize>
  EDML_INLINE void rank_by_floats(Index first, Ranking& ranking) const {
    const Rows& centers = centers_.rows;
    Floats sums[BlockSize][tile_vectors];
    EDML_UNROLL
    for (int p = 0; p < BlockSize; ++p) {
      sums[p][0] = ranking.half_norm[0] + centers_.half_norms[first + p];
      sums[p][1] = ranking.half_norm[1] + centers_.half_norms[first + p];
    }
    accumulate(tile_, centers.values + first * centers.stride, centers.dims, centers.stride, sums,
               [](Floats sum, Floats x, Floats c) { return sum - x * c; });
    EDML_UNROLL
    for (int p = 0; p < BlockSize; ++p) update_ranking(first + p, sums[p][0], sums[p][1], ranking);
  }

  /// Stores the dot products in `keys_` temporarily, as ranking them here would spill registers.
  template <int BlockSize>
  EDML_INLINE void store_int16_dots(Index first) const {
    const Index stride = centers_.rows.stride / 2;
    Ints dots[BlockSize][tile_vectors];
    EDML_UNROLL
    for (int p = 0; p < BlockSize; ++p) dots[p][0] = dots[p][1] = Ints{};
    accumulate(int16_tile_, centers_.pairs + first * stride, (centers_.rows.dims + 1) / 2, stride,
               dots, [](Ints sum, Ints x, Ints c) { return add_pair_products(sum, x, c); });
    EDML_UNROLL
    for (int i = 0; i < BlockSize * tile_vectors; ++i)
      keys_[first * tile_vectors + i] = dots[i / 2][i % 2];
  }

  EDML_INLINE void rank_by_int16_dots(Ranking& ranking) const {
    _Pragma("GCC unroll 2") for (Index c = 0; c < centers_.rows.count; ++c) {
      const auto compute_half_square = [&](Index v) __attribute__((always_inline)) {
        const auto dot = __builtin_convertvector(keys_[c * tile_vectors + v], Floats);
        return (ranking.half_norm[v] + centers_.half_norms[c]) -
               dot * (ranking.scale[v] * centers_.scales[c]);
      };
      update_ranking(c, compute_half_square(0), compute_half_square(1), ranking);
    }
  }

  EDML_INLINE void write_results(const Ranking& ranking, Index v, const Rows& rows,
                                 const std::int32_t* indices, Index first_row,
                                 const Nearest& out) const {
    const Floats error = ranking.half_norm[v] * norm_error_ + 1e-30F;
    // Negative keys sort in reverse as integers, but all are within `error` of zero.
    const Floats best = max(from_bits(ranking.first[v]), Floats{});
    const Floats upper = best * (1 + relative_error_) + error;
    const Floats lower = best * (1 - relative_error_) - error;
    const Floats second_bound = from_bits(ranking.second[v]) * (1 - relative_error_) - error;
    const Ints ambiguous = ~(upper < second_bound);  // true for NaN too
    const auto to_distance = [](Floats half_square) {
      return sqrt(max(half_square * 2, Floats{}));
    };
    store(out.center + first_row, ranking.first[v] & index_mask_);
    if (out.nearest_upper != nullptr) {
      store(out.nearest_upper + first_row, to_distance(upper));
      store(out.second_lower + first_row, to_distance(ambiguous ? lower : second_bound));
    }
    if (out.nearest_lower != nullptr) store(out.nearest_lower + first_row, to_distance(lower));
    if (to_bitmask(ambiguous) == 0) return;
    const Floats threshold = (upper + error) * (1 + 2 * relative_error_);
    for (unsigned remaining = to_bitmask(ambiguous); remaining != 0; remaining &= remaining - 1) {
      const Index lane = __builtin_ctz(remaining), i = first_row + lane;
      if (i >= rows.count) break;
      out.center[i] = find_exact_nearest(
          rows.values + (indices != nullptr ? indices[i] : i) * rows.stride, centers_.rows,
          reinterpret_cast<const char*>(keys_ + v) + lane * sizeof(float), threshold[lane]);
    }
  }

  /// Returns the nearest centre by exact distance, among those whose key is at most `threshold`.
  [[gnu::noinline]] static std::int32_t find_exact_nearest(const float* row, Rows centers,
                                                           const char* keys, float threshold) {
    std::int32_t best = 0;
    float min_distance = infinity;
    for (std::int32_t c = 0; c < centers.count; ++c, keys += sizeof(Ints) * tile_vectors) {
      if (load<float>(keys) > threshold) continue;
      const float distance =
          compute_squared_distance(row, centers.values + c * centers.stride, centers.stride);
      if (distance < min_distance) min_distance = distance, best = c;
    }
    return best;
  }

  const PackedCenters centers_;
  Floats* const tile_;
  Ints* const int16_tile_;
  Ints* const keys_;
  std::int32_t index_mask_ = 1;
  float norm_error_, relative_error_;
};

template <bool UseInt16>
void search_tiles(Rows rows, const std::int32_t* indices, PackedCenters centers, Nearest out,
                  float* scratch) {
  TileSearch<UseInt16> search(centers, scratch);
  for (Index first = 0; first < rows.count; first += tile_rows)
    search.run(rows, indices, first, out);
}

inline void find_nearest_centers(Rows rows, const std::int32_t* indices, PackedCenters centers,
                                 Nearest out, float* scratch) {
  if (should_use_int16(rows.dims, centers.rows.count)) {
    search_tiles<has_fast_pair_products>(rows, indices, centers, out, scratch);
  } else {
    search_tiles<false>(rows, indices, centers, out, scratch);
  }
}

}  // namespace
}  // namespace edml::simd
