// Kernel values and distances between two sets of rows. Distances are summed from coordinate
// differences, so they are exactly symmetric, and exactly zero between equal rows.
#pragma once

#include "simd/kernels/tile.hpp"

namespace edml::simd {
namespace {

template <PairFunctionKind Kind>
EDML_INLINE Floats accumulate_term(Floats sum, Floats x, Floats y) {
  if constexpr (Kind == PairFunctionKind::Rbf || Kind == PairFunctionKind::SquaredDistance ||
                Kind == PairFunctionKind::Matern) {
    const Floats difference = x - y;
    return sum + difference * difference;
  } else if constexpr (Kind == PairFunctionKind::Laplacian) {
    return sum + abs(x - y);
  } else {
    return sum + x * y;
  }
}

template <PairFunctionKind Kind>
EDML_INLINE Floats apply_pair_function(Floats sum, const PairFunction& function) {
  if constexpr (Kind == PairFunctionKind::Rbf || Kind == PairFunctionKind::Laplacian) {
    return exp(sum * -function.gamma);
  } else if constexpr (Kind == PairFunctionKind::Matern) {
    const Floats r = sqrt(sum) * function.gamma;
    return (1.F + r) * exp(-r);
  } else if constexpr (Kind == PairFunctionKind::Sigmoid) {
    const Floats x = sum * function.gamma + function.coef0;
    const Floats decay = exp(abs(x) * -2.F);
    const Floats magnitude = (1.F - decay) / (1.F + decay);
    return x < 0.F ? -magnitude : magnitude;
  } else if constexpr (Kind == PairFunctionKind::Polynomial) {
    const Floats base = sum * function.gamma + function.coef0;
    Floats power = base;
    for (int i = 1; i < function.degree; ++i) power *= base;
    return power;
  } else {
    return sum;
  }
}

template <PairFunctionKind Kind>
void compute_pairwise_for(PairFunction function, Rows a, Rows b, float* out, Index out_stride,
                          float* scratch) {
  auto* tiles = reinterpret_cast<Floats*>(scratch);
  const Index tile_size = b.stride * tile_vectors;
  // Several tiles per pass lengthen the contiguous output writes, provided that they fit in L1.
  const Index rows_per_pass = b.stride <= 48 ? scratch_floats_per_column : tile_rows;
  for (Index start = 0; start < b.count; start += rows_per_pass) {
    const Index end = min(start + rows_per_pass, b.count);
    for (Index j = start; j < end; j += tile_rows) {
      fill_tile(b, nullptr, j, tiles + (j - start) / tile_rows * tile_size);
    }
    for_each_register_block(a.count, [&](Index first, auto size) {
      const Floats* tile = tiles;
      for (Index j = start; j < end; j += tile_rows, tile += tile_size) {
        Floats sums[size.value][tile_vectors];
        EDML_UNROLL
        for (int p = 0; p < size.value; ++p) sums[p][0] = sums[p][1] = Floats{};
        accumulate(tile, a.values + first * a.stride, a.dims, a.stride, sums,
                   [](Floats sum, Floats x, Floats y) { return accumulate_term<Kind>(sum, x, y); });
        EDML_UNROLL
        for (int p = 0; p < size.value; ++p) {
          float* destination = out + (first + p) * out_stride + j;
          store_first(destination, apply_pair_function<Kind>(sums[p][0], function), end - j);
          store_first(destination + lanes, apply_pair_function<Kind>(sums[p][1], function),
                      end - j - lanes);
        }
      }
    });
  }
}

inline void compute_pairwise(PairFunction function, Rows a, Rows b, float* out, Index out_stride,
                             float* scratch) {
  constexpr decltype(&compute_pairwise_for<PairFunctionKind::Dot>) implementations[] = {
      compute_pairwise_for<PairFunctionKind::Dot>,
      compute_pairwise_for<PairFunctionKind::Polynomial>,
      compute_pairwise_for<PairFunctionKind::Rbf>,
      compute_pairwise_for<PairFunctionKind::Laplacian>,
      compute_pairwise_for<PairFunctionKind::Sigmoid>,
      compute_pairwise_for<PairFunctionKind::SquaredDistance>,
      compute_pairwise_for<PairFunctionKind::Matern>};
  implementations[static_cast<int>(function.kind)](function, a, b, out, out_stride, scratch);
}

}  // namespace
}  // namespace edml::simd
