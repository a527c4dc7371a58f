// Stream compaction: kernels that list the indices at which a predicate holds.
#pragma once

#include "simd/kernels/vector.hpp"

namespace edml::simd {
namespace {

/// For each 8-bit pattern, the positions and the count of its set bits.
struct BitPositionTable {
  std::uint8_t positions[256][8] = {};
  std::uint8_t count[256] = {};

  constexpr BitPositionTable() {
    for (int pattern = 0; pattern < 256; ++pattern) {
      for (std::uint8_t bit = 0; bit < 8; ++bit) {
        if (((pattern >> bit) & 1) != 0) positions[pattern][count[pattern]++] = bit;
      }
    }
  }
};
constexpr BitPositionTable bit_position_table;

/// Lists the matching indices in [0, count). `predicate(i)` compares the vector that starts at i.
///
/// A chunk's predicates are all evaluated before any store to `indices`. The store addresses depend
/// on them, and with speculative store bypass disabled (as in most clouds) later loads would stall.
template <class Predicate>
EDML_INLINE Index list_where(Index count, std::int32_t* indices, Predicate predicate) {
  constexpr Index chunk_size = 512;
  Index match_count = 0;
  for (Index first = 0; first < count; first += chunk_size) {
    const Index size = min(chunk_size, count - first);
    std::uint64_t words[chunk_size / 64];
    for (Index offset = 0; offset < size; offset += 64) {
      std::uint64_t word = 0;
      for (Index i = 0; i < min<Index>(64, size - offset); i += lanes) {
        word |= std::uint64_t{to_bitmask(predicate(first + offset + i))} << i;
      }
      words[offset / 64] =
          size - offset < 64 ? word & ((std::uint64_t{1} << (size - offset)) - 1) : word;
    }
    for (Index offset = 0; offset < size; offset += 64) {
      const std::uint64_t word = words[offset / 64];
      if (word == 0) continue;
      std::int32_t* destinations[8];
      EDML_UNROLL
      for (int byte = 0; byte < 8; ++byte) {
        destinations[byte] = indices + match_count;
        match_count += bit_position_table.count[(word >> (8 * byte)) & 255];
      }
      EDML_UNROLL
      for (int byte = 0; byte < 8; ++byte) {
        store_widened(destinations[byte], bit_position_table.positions[(word >> (8 * byte)) & 255],
                      static_cast<std::int32_t>(first + offset) + 8 * byte);
      }
    }
  }
  return match_count;
}

inline Index decrease_slack(float* slack, const std::int32_t* labels, const float* decrements,
                            Index count, std::int32_t* indices) {
  return list_where(count, indices, [&](Index i) __attribute__((always_inline)) {
    const Floats remaining = load<Floats>(slack + i) - gather_values(decrements, labels + i);
    store(slack + i, remaining);
    return remaining <= 0.F;
  });
}

inline Index list_less_equal(const float* values, const float* bounds, Index count,
                             std::int32_t* indices) {
  return list_where(count, indices, [&](Index i) __attribute__((always_inline)) {
    return load<Floats>(values + i) <= load<Floats>(bounds + i);
  });
}

inline Index list_changes(const std::int32_t* before, const std::int32_t* after, Index count,
                          std::int32_t* indices) {
  return list_where(count, indices, [&](Index i) __attribute__((always_inline)) {
    return load<Ints>(before + i) != load<Ints>(after + i);
  });
}

/// Partitions the values into `padding_lanes` interleaved buckets. The k-th smallest bucket minimum
/// is a tight upper bound on the k-th smallest value, and serves as the threshold.
inline Index list_smallest(const float* values, Index count, Index k, std::int32_t* indices) {
  constexpr Index vectors = padding_lanes / lanes;
  Floats minima[vectors];
  for (Index v = 0; v < vectors; ++v) minima[v] = load<Floats>(values + v * lanes);
  for (Index i = padding_lanes; i < count; i += padding_lanes) {
    EDML_UNROLL
    for (Index v = 0; v < vectors; ++v)
      minima[v] = min(minima[v], load<Floats>(values + i + v * lanes));
  }
  float bucket_minima[padding_lanes];
  for (Index v = 0; v < vectors; ++v) store(bucket_minima + v * lanes, minima[v]);
  auto bounds = broadcast<Floats>(infinity);
  for (const Floats candidates : minima) {
    Ints ranks = {};
    for (const float bucket_min : bucket_minima) ranks -= bucket_min <= candidates;
    bounds = min(bounds, ranks >= static_cast<std::int32_t>(k) ? candidates : bounds);
  }
  const float bound = reduce_lanes<Quad>(bounds, [](Quad a, Quad b) { return min(a, b); });
  return list_where(count, indices, [&](Index i) __attribute__((always_inline)) {
    return load<Floats>(values + i) <= bound;
  });
}

}  // namespace
}  // namespace edml::simd
