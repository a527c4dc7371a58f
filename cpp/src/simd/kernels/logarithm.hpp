// The vectorised natural logarithm.
#pragma once

#include "simd/kernels/vector.hpp"

namespace edml::simd {
namespace {

/// Reduces x to m * 2^e with m in [1 / sqrt(2), sqrt(2)), then sums the Taylor series of
/// log(m) = 2 atanh((m - 1) / (m + 1)).
EDML_INLINE Floats log(Floats x) {
  constexpr std::int32_t sqrt_half_bits = 0x3F3504F3;
  const Ints bits = to_bits(max(x, broadcast<Floats>(1e-30F))) - sqrt_half_bits;
  const Floats m = from_bits((bits & 0x7FFFFF) + sqrt_half_bits);
  const Floats t = (m - 1.F) / (m + 1.F), square = t * t;
  const Floats series = ((square * (2.F / 7) + 2.F / 5) * square + 2.F / 3) * square + 2.F;
  return __builtin_convertvector(bits >> 23, Floats) * 0.693147181F + series * t;
}

inline void apply_log(float* values, Index count) { apply_in_place<log>(values, count); }

}  // namespace
}  // namespace edml::simd
