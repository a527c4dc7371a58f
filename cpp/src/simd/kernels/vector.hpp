// Vector types for the target instruction set, and the operations that the compilers' vector
// extensions lack. Everything has internal linkage: see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#define EDML_INLINE [[gnu::always_inline]] inline
#define EDML_UNROLL _Pragma("GCC unroll 16")

namespace edml::simd {
namespace {

#if defined(__AVX512F__)
constexpr Index lanes = 16;
#elif defined(__AVX2__)
constexpr Index lanes = 8;
#else
constexpr Index lanes = 4;
#endif

using Floats = float __attribute__((vector_size(4 * lanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * lanes)));
using Words = std::uint16_t __attribute__((vector_size(4 * lanes)));
using SignedWords = std::int16_t __attribute__((vector_size(4 * lanes)));
using Doubles = double __attribute__((vector_size(4 * lanes)));
using Quad = float __attribute__((vector_size(16)));
using DoubleQuad = double __attribute__((vector_size(32)));
using IntQuad = std::int32_t __attribute__((vector_size(16)));

constexpr float infinity = __builtin_inff();
/// Adding this to a float of magnitude below 2^22 leaves the nearest integer in the low mantissa
/// bits.
constexpr float rounding_bias = 0x1.8p23F;

template <class V, class T>
EDML_INLINE V load(const T* source) {
  V value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class V, class T>
EDML_INLINE void store(T* destination, V value) {
  __builtin_memcpy(destination, &value, sizeof value);
}

EDML_INLINE Ints get_lane_indices() {
  constexpr std::int32_t indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(indices);
}

#ifdef __AVX512F__
EDML_INLINE __mmask16 make_lane_mask(Index count) { return count > 0 ? (1U << count) - 1 : 0; }
#endif

/// Masked load: reads at most `count` values, and sets the remaining lanes to zero.
template <class V, class T>
EDML_INLINE V load_first(const T* source, Index count) {
  constexpr Index width = sizeof(V) / sizeof(T);
  if (count >= width) return load<V>(source);
#if defined(__AVX512F__)
  const __m512i values = _mm512_maskz_loadu_epi32(make_lane_mask(count * (lanes / width)), source);
#elif defined(__AVX2__)
  const Ints mask = get_lane_indices() < static_cast<std::int32_t>(count * (lanes / width));
  const __m256i values =
      _mm256_maskload_epi32(reinterpret_cast<const int*>(source), load<__m256i>(&mask));
#else
  V values = {};
  for (Index lane = 0; lane < count; ++lane) values[lane] = source[lane];
#endif
  return load<V>(&values);
}

/// Masked store: writes at most `count` lanes, and none if `count` is not positive.
template <class V, class T>
EDML_INLINE void store_first(T* destination, V value, Index count) {
  constexpr Index width = sizeof(V) / sizeof(T);
  if (count >= width) return store(destination, value);
#ifdef __AVX512F__
  _mm512_mask_storeu_epi32(destination, make_lane_mask(count * (lanes / width)),
                           load<__m512i>(&value));
#else
  T elements[width];
  store(elements, value);
  Index stored = 0;
  EDML_UNROLL
  for (Index chunk = width / 2; chunk > 0; chunk /= 2) {
    if (count - stored < chunk) continue;
    __builtin_memcpy(destination + stored, elements + stored, chunk * sizeof(T));
    stored += chunk;
  }
#endif
}

/// values[i] = Function(values[i]). The unused lanes of the last vector are passed as zero.
template <Floats (*Function)(Floats)>
EDML_INLINE void apply_in_place(float* values, Index count) {
  Index i = 0;
  for (; i + lanes <= count; i += lanes) store(values + i, Function(load<Floats>(values + i)));
  store_first(values + i, Function(load_first<Floats>(values + i, count - i)), count - i);
}

template <class V, class T>
EDML_INLINE V broadcast(T value) {
  return value - V{};
}

template <class V>
EDML_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
EDML_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

EDML_INLINE Ints to_bits(Floats value) { return load<Ints>(&value); }
EDML_INLINE Floats from_bits(Ints bits) { return load<Floats>(&bits); }
EDML_INLINE Floats abs(Floats value) { return from_bits(to_bits(value) & 0x7FFFFFFF); }

/// Prefetches up to 64 floats of `row`. The hardware prefetcher loads the remainder.
EDML_INLINE void prefetch_row(const Rows& rows, Index row) {
  for (Index j = 0; j < min<Index>(rows.stride, 64); j += 16)
    __builtin_prefetch(rows.values + row * rows.stride + j);
}

/// Returns the element-wise sum of the vector's quads (groups of four lanes).
EDML_INLINE Quad reduce_to_quad(Floats value) {
  Quad quads[lanes / 4];
  store(quads, value);
  for (Index i = 1; i < lanes / 4; ++i) quads[0] += quads[i];
  return quads[0];
}

/// Tree reduction over the lanes, which has a shorter dependency chain than a sequential one.
template <class QuadType, class V, class Combine>
EDML_INLINE auto reduce_lanes(V value, Combine combine) {
  QuadType quads[lanes / 4];
  store(quads, value);
  EDML_UNROLL
  for (Index half = lanes / 8; half > 0; half /= 2) {
    for (Index i = 0; i < half; ++i) quads[i] = combine(quads[i], quads[i + half]);
  }
  const QuadType combined = quads[0], pairs = combine(combined, QuadType{combined[2], combined[3],
                                                                         combined[0], combined[1]});
  return combine(pairs, QuadType{pairs[1], pairs[0], pairs[3], pairs[2]})[0];
}

EDML_INLINE float sum_quad(Quad value) { return (value[0] + value[2]) + (value[1] + value[3]); }

// load_quads(rows, column) concatenates four floats from each of rows[0], rows[4], rows[8], ...
// zip_low and zip_high interleave the lower or upper pairs of two vectors within each quad.
// to_bitmask sets one bit for each true lane of a comparison.
#if defined(__AVX512F__)
EDML_INLINE Floats load_quads(const float* const* rows, Index column) {
  __m512 combined = _mm512_maskz_broadcast_f32x4(0x000F, _mm_loadu_ps(rows[0] + column));
  combined = _mm512_mask_broadcast_f32x4(combined, 0x00F0, _mm_loadu_ps(rows[4] + column));
  combined = _mm512_mask_broadcast_f32x4(combined, 0x0F00, _mm_loadu_ps(rows[8] + column));
  return _mm512_mask_broadcast_f32x4(combined, 0xF000, _mm_loadu_ps(rows[12] + column));
}
EDML_INLINE Floats zip_low(Floats a, Floats b) { return _mm512_maskz_unpacklo_ps(0xFFFF, a, b); }
EDML_INLINE Floats zip_high(Floats a, Floats b) { return _mm512_maskz_unpackhi_ps(0xFFFF, a, b); }
EDML_INLINE Floats sqrt(Floats value) { return _mm512_maskz_sqrt_ps(0xFFFF, value); }
EDML_INLINE unsigned to_bitmask(Ints mask) { return _mm512_movepi32_mask(load<__m512i>(&mask)); }
#elif defined(__AVX2__)
EDML_INLINE Floats load_quads(const float* const* rows, Index column) {
  return _mm256_loadu2_m128(rows[4] + column, rows[0] + column);
}
EDML_INLINE Floats zip_low(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b); }
EDML_INLINE Floats zip_high(Floats a, Floats b) { return _mm256_unpackhi_ps(a, b); }
EDML_INLINE Floats sqrt(Floats value) { return _mm256_sqrt_ps(value); }
EDML_INLINE unsigned to_bitmask(Ints mask) { return _mm256_movemask_ps(from_bits(mask)); }
#else
EDML_INLINE Floats load_quads(const float* const* rows, Index column) {
  return load<Floats>(rows[0] + column);
}
EDML_INLINE Floats zip_low(Floats a, Floats b) { return Floats{a[0], b[0], a[1], b[1]}; }
EDML_INLINE Floats zip_high(Floats a, Floats b) { return Floats{a[2], b[2], a[3], b[3]}; }
EDML_INLINE Floats sqrt(Floats value) {
  return Floats{__builtin_sqrtf(value[0]), __builtin_sqrtf(value[1]), __builtin_sqrtf(value[2]),
                __builtin_sqrtf(value[3])};
}
EDML_INLINE unsigned to_bitmask(Ints mask) {
  const Ints bits = mask & Ints{1, 2, 4, 8};
  return (bits[0] | bits[1]) | (bits[2] | bits[3]);
}
#endif

/// Returns table[indices[i]] in lane i. Gather instructions are slower on most processors.
EDML_INLINE Floats gather_values(const float* table, const std::int32_t* indices) {
#define EDML_FOUR(i) \
  table[indices[(i)]], table[indices[(i) + 1]], table[indices[(i) + 2]], table[indices[(i) + 3]]
#if defined(__AVX512F__)
  return Floats{EDML_FOUR(0), EDML_FOUR(4), EDML_FOUR(8), EDML_FOUR(12)};
#elif defined(__AVX2__)
  return Floats{EDML_FOUR(0), EDML_FOUR(4)};
#else
  return Floats{EDML_FOUR(0)};
#endif
#undef EDML_FOUR
}

/// destination[i] = base + bytes[i], for i in [0, 8).
EDML_INLINE void store_widened(std::int32_t* destination, const std::uint8_t* bytes,
                               std::int32_t base) {
#ifdef __AVX2__
  store(destination,
        _mm256_add_epi32(_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)), _mm256_set1_epi32(base)));
#else
  for (int i = 0; i < 8; ++i) destination[i] = base + bytes[i];
#endif
}

// add_pair_products(sum, a, b) reads each lane of a and b as two 16-bit integers, and adds both
// products to `sum`. With AVX2 or AVX-512 it has twice the throughput of a float multiply-add.
#if defined(__AVX512F__)
constexpr bool has_fast_pair_products = true;
EDML_INLINE Ints add_pair_products(Ints sum, Ints a, Ints b) {
  const __m512i total =
      _mm512_dpwssd_epi32(load<__m512i>(&sum), load<__m512i>(&a), load<__m512i>(&b));
  return load<Ints>(&total);
}
#elif defined(__AVX2__)
constexpr bool has_fast_pair_products = true;
EDML_INLINE Ints add_pair_products(Ints sum, Ints a, Ints b) {
  const __m256i products = _mm256_madd_epi16(load<__m256i>(&a), load<__m256i>(&b));
  return sum + load<Ints>(&products);
}
#else
constexpr bool has_fast_pair_products = false;
EDML_INLINE Ints add_pair_products(Ints sum, Ints a, Ints b) {
  return sum + (a >> 16) * (b >> 16) + (a << 16 >> 16) * (b << 16 >> 16);
}
#endif

/// Cody-Waite range reduction, then a Taylor polynomial. Zero below -80, to avoid slow subnormals.
EDML_INLINE Floats exp(Floats x) {
  const Floats clamped = min(max(x, broadcast<Floats>(-81.F)), broadcast<Floats>(88.F));
  const Floats shifted = clamped * 1.442695041F + rounding_bias;
  const Floats exponent = shifted - rounding_bias;
  const Floats r = (clamped - exponent * 0.693359375F) + exponent * 2.12194440e-4F;
  Floats series = r * (1.F / 720) + 1.F / 120;
  series = series * r + 1.F / 24;
  series = series * r + 1.F / 6;
  series = series * r + 0.5F;
  series = (series * r + 1.F) * r + 1.F;
  return from_bits((to_bits(series) + (to_bits(shifted) << 23)) & (x >= -80.F));
}

}  // namespace
}  // namespace edml::simd
