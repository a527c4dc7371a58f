// Seeded random numbers. The standard distributions are implementation-defined, so none is used.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <utility>
#include <vector>

#include "support/rows.hpp"

namespace edml {

class Rng {
 public:
  /// Each `stream` of a `seed` is a separate sequence.
  explicit Rng(std::uint64_t seed, std::uint64_t stream = 0)
      : engine_(seed + stream * 0x9E3779B97F4A7C15ULL) {}

  std::uint64_t next_bits() { return engine_(); }
  /// Uniform in [0, 1).
  double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(next_bits() >> 11)) * 0x1p-53;
  }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// Uniform integer in [0, bound).
  Index uniform_index(Index bound) {
    return static_cast<Index>(uniform() * static_cast<double>(bound));
  }
  /// Standard normal, by the Box-Muller transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Fisher-Yates shuffle.
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (Index i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[uniform_index(i)]);
  }

  /// Samples min(count, bound) indices from [0, bound) without replacement, in increasing order
  /// (Knuth's selection sampling).
  std::vector<Index> sample_indices(Index count, Index bound) {
    std::vector<Index> indices;
    for (Index i = 0; i < bound && std::ssize(indices) < count; ++i) {
      if (uniform_index(bound - i) < count - std::ssize(indices)) indices.push_back(i);
    }
    return indices;
  }

  /// Samples up to `count` of `items` without replacement, preserving their order.
  template <class T>
  std::vector<T> sample(const std::vector<T>& items, Index count) {
    return take(items, sample_indices(count, std::ssize(items)));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace edml
