// Kernels on one row's lower bounds on its distances to all centres, as in Elkan's k-means.
#pragma once

#include "simd/kernels/vector.hpp"

namespace edml::simd {
namespace {

inline Index find_argmin(const float* values, Index count) {
  auto minima = broadcast<Floats>(infinity);
  Ints argmin_offsets = {};
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto value = load<Floats>(values + i);
    argmin_offsets =
        max(argmin_offsets, broadcast<Ints>(static_cast<std::int32_t>(i)) & (value < minima));
    minima = min(value, minima);
  }
  Index best = 0;
  for (Index lane = 0; lane < min(lanes, i); ++lane)
    best = minima[lane] < values[best] ? argmin_offsets[lane] + lane : best;
  for (; i < count; ++i) best = values[i] < values[best] ? i : best;
  return best;
}

inline void encode_lower_bounds(const float* squares, const std::uint16_t* drifts, Index count,
                                float scale, std::uint16_t* bounds) {
  using HalfWords = std::uint16_t __attribute__((vector_size(2 * lanes)));
  for (Index c = 0; c < count; c += lanes) {
    const Floats scaled = sqrt(max(load<Floats>(squares + c), Floats{})) * scale;
    const Ints quantized = __builtin_convertvector(min(scaled, broadcast<Floats>(65535.F)), Ints);
    const Ints bound = quantized + __builtin_convertvector(load<HalfWords>(drifts + c), Ints);
    store(bounds + c, __builtin_convertvector(min(bound, broadcast<Ints>(65535)), HalfWords));
  }
}

/// Sets bit c if bounds[c] - drifts[c] <= threshold, for c in [0, 32).
EDML_INLINE std::uint32_t compare_bounds(const std::uint16_t* bounds, const std::uint16_t* drifts,
                                         Words threshold) {
  const auto compare = [&](Index c) -> SignedWords {
    const auto drift = load<Words>(drifts + c);
    return max(load<Words>(bounds + c), drift) - drift <= threshold;
  };
#if defined(__AVX512F__)
  const SignedWords mask = compare(0);
  return _mm512_movepi16_mask(load<__m512i>(&mask));
#elif defined(__AVX2__)
  const SignedWords low_mask = compare(0), high_mask = compare(16);
  const __m256i bytes = _mm256_packs_epi16(load<__m256i>(&low_mask), load<__m256i>(&high_mask));
  return _mm256_movemask_epi8(_mm256_permute4x64_epi64(bytes, 0xD8));
#else
  constexpr SignedWords bit_values = {1, 2, 4, 8, 16, 32, 64, 128};
  const auto get_half_mask = [&](Index c) {
    const SignedWords bits = (compare(c) & bit_values) | (compare(c + 8) & bit_values) << 8;
    std::uint64_t parts[2];
    store(parts, bits);
    return static_cast<std::uint32_t>((parts[0] | parts[1]) * 0x0001000100010001 >> 48);
  };
  return get_half_mask(0) | get_half_mask(16) << 16;
#endif
}

// Indices are written four at a time, unconditionally, to avoid unpredictable branches. The stores
// are in a separate loop, as loads may stall until the addresses of earlier stores are known.
inline Index list_candidates(const std::uint16_t* bounds, const std::uint16_t* drifts,
                             const std::uint32_t* allowed, Index count, std::uint16_t threshold,
                             std::int32_t* indices) {
  constexpr Index chunk_size = 1024, prefetch_distance = 1024;
  Index candidate_count = 0;
  for (Index first = 0; first < count; first += chunk_size) {
    const Index size = min(chunk_size, count - first);
    std::uint64_t words[chunk_size / 64], any = 0;
    const auto get_candidate_mask = [&](Index c) -> std::uint64_t {
      __builtin_prefetch(bounds + c + prefetch_distance);
      return compare_bounds(bounds + c, drifts + c, broadcast<Words>(threshold)) & allowed[c / 32];
    };
    for (Index c = 0; c < size; c += 64)
      any |= words[c / 64] = get_candidate_mask(first + c) |
                             (c + 32 < size ? get_candidate_mask(first + c + 32) << 32 : 0);
    for (Index c = 0; any != 0 && c < size; c += 64) {
      std::uint64_t bits = words[c / 64];
      std::int32_t* destination = indices + candidate_count;
      candidate_count += __builtin_popcountll(bits);
      do {
        EDML_UNROLL
        for (int i = 0; i < 4; ++i, bits &= bits - 1)
          *destination++ =
              static_cast<std::int32_t>(first + c + __builtin_ctzll(bits | 1ULL << 63));
      } while (bits != 0);
    }
  }
  return candidate_count;
}

}  // namespace
}  // namespace edml::simd
