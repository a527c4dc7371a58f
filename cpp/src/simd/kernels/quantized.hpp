// Lower bounds on squared distances, from rows and centres quantised to 8 bits.
//
// With x = x' + e and c = c' + f, where x' and c' are the quantised values,
// x.c <= x'.c' + |e| |c| + (|x| + |e|) |f|. The product x'.c' is exact. It is accumulated in 16
// bits over chunks of columns, and the quantisation scale bounds each chunk's norm to prevent
// overflow.
#pragma once

#include "simd/kernels/tile.hpp"

namespace edml::simd {
namespace {

constexpr Index chunk_columns = 128;
/// A 16-bit accumulator sums 64 products of a chunk. Rounding adds at most 4 to the norm of 64
/// values, and 181^2 < 2^15.
constexpr float max_chunk_norm = 176.9F;
/// The multiply instruction (maddubs) needs one unsigned operand, so rows are stored with this
/// bias.
constexpr int row_bias = 128;
/// The sum of two products with biased rows must fit in 16 bits, or maddubs saturates.
constexpr float max_center_byte = 64, max_row_byte = 127;

/// Multiplies unsigned by signed bytes, and sums adjacent pairs of products.
EDML_INLINE Words multiply_bytes(Ints row, Ints center) {
#if defined(__AVX512F__)
  const __m512i sums = _mm512_maddubs_epi16(load<__m512i>(&row), load<__m512i>(&center));
#elif defined(__AVX2__)
  const __m256i sums = _mm256_maddubs_epi16(load<__m256i>(&row), load<__m256i>(&center));
#else
  const auto a = load<Words>(&row);
  const Words shifted_left = load<Words>(&center) << 8;
  const SignedWords low = load<SignedWords>(&shifted_left) >> 8,
                    high = load<SignedWords>(&center) >> 8;
  const Words sums = (a & 0xFF) * load<Words>(&low) + (a >> 8) * load<Words>(&high);
#endif
  return load<Words>(&sums);
}

EDML_INLINE Ints add_halves(Ints total, Words sums) {
  return add_pair_products(total, load<Ints>(&sums), broadcast<Ints>(0x10001));
}

/// Stores the low byte of each lane, contiguously.
EDML_INLINE void store_bytes(std::uint8_t* destination, Ints values) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i shuffled =
      _mm256_shuffle_epi8(load<__m256i>(&values), _mm256_set1_epi32(0x0C080400));
  _mm_storeu_si64(destination, _mm_unpacklo_epi32(_mm256_castsi256_si128(shuffled),
                                                  _mm256_extracti128_si256(shuffled, 1)));
#else
  using Bytes = std::uint8_t __attribute__((vector_size(lanes)));
  store(destination, __builtin_convertvector(values, Bytes));
#endif
}

EDML_INLINE Quantization quantize_to_bytes(const float* row, Index stride, float max_byte, int bias,
                                           std::uint8_t* bytes) {
  Floats max_magnitudes = {};
  float squared_norm = 0, max_chunk_square = 0;
  for (Index chunk = 0; chunk < stride; chunk += chunk_columns) {
    Floats squares = {};
    for (Index j = chunk; j < min(chunk + chunk_columns, stride); j += lanes) {
      const Floats x = load_first<Floats>(row + j, stride - j);
      squares += x * x;
      max_magnitudes = max(max_magnitudes, abs(x));
    }
    const Quad sums = reduce_to_quad(squares);
    max_chunk_square = max(max_chunk_square, max(sums[0] + sums[1], sums[2] + sums[3]));
    squared_norm += sum_quad(sums);
  }
  float scale = __builtin_sqrtf(max_chunk_square + 1e-30F) / max_chunk_norm;
  for (Index lane = 0; lane < lanes; ++lane) scale = max(scale, max_magnitudes[lane] / max_byte);

  const float inverse_scale = 1 / scale;
  Floats errors = {};
  Ints sums = {};
  for (Index j = 0; j < (stride + byte_alignment - 1) / byte_alignment * byte_alignment;
       j += lanes) {
    const Floats scaled = load_first<Floats>(row + j, stride - j) * inverse_scale,
                 shifted = scaled + rounding_bias;
    const Floats error = scaled - (shifted - rounding_bias);
    const Ints integers = to_bits(shifted) - to_bits(broadcast<Floats>(rounding_bias));
    errors += error * error;
    sums += integers;
    store_bytes(bytes + j, integers + bias);
  }
  std::int32_t sum = 0;
  for (Index lane = 0; lane < lanes; ++lane) sum += sums[lane];
  // The margins cover float rounding here, in `compute_lower_bound` and in
  // `compute_squared_distance`.
  const float margin = 0x1p-21F * (4 + __builtin_sqrtf(static_cast<float>(stride)));
  const float norm = __builtin_sqrtf(squared_norm + 1e-30F);
  return {
      .squared_norm = squared_norm * (1 - margin) - 1e-30F,
      .norm = norm,
      .scale = scale,
      .error = __builtin_sqrtf(sum_quad(reduce_to_quad(errors))) * scale * 1.001F + norm * margin,
      .sum = sum};
}

inline Quantization quantize_row(const float* row, Index stride, std::uint8_t* bytes) {
  return quantize_to_bytes(row, stride, max_row_byte, row_bias, bytes);
}

/// A panel holds a tile of centres, one per lane: their squared norm, norm, scale and error, and
/// then for each chunk, a word that cancels `row_bias` followed by the bytes, four per word.
constexpr Index count_panel_words(Index stride) {
  return 4 + (stride + chunk_columns - 1) / chunk_columns + stride / 4;
}

inline Quantization quantize_center(const float* center, Index stride, Index center_index,
                                    std::uint8_t* bytes, std::int32_t* panels) {
  const Quantization quantization = quantize_to_bytes(center, stride, max_center_byte, 0, bytes);
  std::int32_t* destination = panels +
                              center_index / tile_rows * tile_rows * count_panel_words(stride) +
                              center_index % tile_rows;
  const float header[] = {quantization.squared_norm, quantization.norm, quantization.scale,
                          quantization.error};
  for (const float value : header) store(destination, value), destination += tile_rows;
  for (Index chunk = 0; chunk < stride; chunk += chunk_columns) {
    std::int32_t* bias_correction = destination;
    int low = 0, high = 0;
    for (Index j = chunk; j < min(chunk + chunk_columns, stride); j += 4) {
      low += static_cast<std::int8_t>(bytes[j]) + static_cast<std::int8_t>(bytes[j + 1]);
      high += static_cast<std::int8_t>(bytes[j + 2]) + static_cast<std::int8_t>(bytes[j + 3]);
      *(destination += tile_rows) = load<std::int32_t>(bytes + j);
    }
    *bias_correction = (-row_bias * low & 0xFFFF) | (-row_bias * high << 16);
    destination += tile_rows;
  }
  return quantization;
}

template <class V>
EDML_INLINE V compute_lower_bound(const Quantization& row, V dot, V squared_norm, V norm, V scale,
                                  V error) {
  return (squared_norm + row.squared_norm) -
         2 * (dot * (scale * row.scale) + norm * row.error + error * (row.norm + row.error));
}

/// Adds one chunk's products to `dots`. Inlining it would spill the accumulators from registers.
template <int Count>
[[gnu::noinline]] void accumulate_chunk(const std::uint8_t* const* rows, Index first, Index end,
                                        const std::int32_t* panel, Ints* dots) {
  Words sums[Count][tile_vectors];
  EDML_UNROLL
  for (int i = 0; i < Count * tile_vectors; ++i)
    sums[i / 2][i % 2] = load<Words>(panel + i % 2 * lanes);
  Index j = first;
  do {
    panel += tile_rows;
    const auto c0 = load<Ints>(panel), c1 = load<Ints>(panel + lanes);
    EDML_UNROLL
    for (int i = 0; i < Count; ++i) {
      const auto x = broadcast<Ints>(load<std::int32_t>(rows[i] + j));
      sums[i][0] += multiply_bytes(x, c0);
      sums[i][1] += multiply_bytes(x, c1);
    }
  } while ((j += 4) < end);
  EDML_UNROLL
  for (int i = 0; i < Count * tile_vectors; ++i) dots[i] = add_halves(dots[i], sums[i / 2][i % 2]);
}

inline void compute_all_bounds(ByteRows rows, const std::int32_t* indices, Index count,
                               const std::int32_t* panels, Index center_count, float* out,
                               Index out_stride) {
  for (Index center = 0; center < center_count; center += tile_rows) {
    const std::int32_t* header = panels + center * count_panel_words(rows.columns);
    for_each_register_block(count, [&](Index first, auto size) __attribute__((always_inline)) {
      const std::uint8_t* row[size.value];
      for (int i = 0; i < size.value; ++i) row[i] = rows.bytes + indices[first + i] * rows.stride;
      Ints dots[size.value * tile_vectors];
      EDML_UNROLL
      for (Ints& dot : dots) dot = Ints{};
      const std::int32_t* panel = header + 4 * tile_rows;
      for (Index chunk = 0; chunk < rows.columns; chunk += chunk_columns) {
        accumulate_chunk<size.value>(row, chunk, min(chunk + chunk_columns, rows.columns), panel,
                                     dots);
        panel += (1 + chunk_columns / 4) * tile_rows;
      }
      for (int i = 0; i < size.value; ++i) {
        const Quantization quantization = rows.quantizations[indices[first + i]];
        EDML_UNROLL
        for (Index v = 0; v < tile_vectors; ++v) {
          const auto load_header = [&](Index n) {
            return load<Floats>(header + n * tile_rows + v * lanes);
          };
          const auto dot = __builtin_convertvector(dots[i * tile_vectors + v], Floats);
          store(out + (first + i) * out_stride + center + v * lanes,
                compute_lower_bound(quantization, dot, load_header(0), load_header(1),
                                    load_header(2), load_header(3)));
        }
      }
    });
  }
}

/// Returns the horizontal sum of each of four vectors.
EDML_INLINE IntQuad sum_lanes(const Ints (&sums)[4]) {
  const auto add_zipped = [](Ints a, Ints b) {
    return to_bits(zip_low(from_bits(a), from_bits(b))) +
           to_bits(zip_high(from_bits(a), from_bits(b)));
  };
  IntQuad parts[lanes / 4];
  store(parts, add_zipped(add_zipped(sums[0], sums[2]), add_zipped(sums[1], sums[3])));
  for (Index i = 1; i < lanes / 4; ++i) parts[0] += parts[i];
  return parts[0];
}

inline void compute_listed_bounds(ByteRows rows, Index row, ByteRows centers,
                                  const std::int32_t* indices, Index count, float* out) {
  const std::uint8_t* x = rows.bytes + row * rows.stride;
  for (Index first = 0; first < count; first += 4) {
    const std::uint8_t* c[4];
    const Quantization* metadata[4];
    Ints sums[4];
    EDML_UNROLL
    for (Index i = 0; i < 4; ++i) {
      const Index center = indices[min(first + i, count - 1)];
      c[i] = centers.bytes + center * rows.stride;
      metadata[i] = centers.quantizations + center;
      sums[i] = Ints{};
    }
    for (Index j = 0; j < rows.stride; j += 4 * lanes) {
      EDML_UNROLL
      for (Index i = 0; i < 4; ++i)
        sums[i] = add_halves(sums[i], multiply_bytes(load<Ints>(x + j), load<Ints>(c[i] + j)));
    }
    const auto gather_field = [&](float Quantization::* field) {
      return Quad{metadata[0]->*field, metadata[1]->*field, metadata[2]->*field,
                  metadata[3]->*field};
    };
    const IntQuad dots = sum_lanes(sums) - row_bias * IntQuad{metadata[0]->sum, metadata[1]->sum,
                                                              metadata[2]->sum, metadata[3]->sum};
    store(out + first,
          compute_lower_bound(rows.quantizations[row], __builtin_convertvector(dots, Quad),
                              gather_field(&Quantization::squared_norm),
                              gather_field(&Quantization::norm), gather_field(&Quantization::scale),
                              gather_field(&Quantization::error)));
  }
}

}  // namespace
}  // namespace edml::simd
