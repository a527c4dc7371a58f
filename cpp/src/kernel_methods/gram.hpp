// A Gram matrix, stored in bands of columns so that the kernel sums of one band stay in cache.
#pragma once

#include "simd/points.hpp"
#include "support/monitor.hpp"

namespace edml {

class GramMatrix {
 public:
  static constexpr Index band_width = 128;

  /// Returns true if caching the kernel values of `rows` is faster than recomputing them, and
  /// `copy_count` matrices (one per thread) fit in the memory budget.
  static bool should_cache(const Points& rows, int copy_count);

  /// The values are incomplete if `monitor` stops.
  void compute_values(simd::PairFunction function, const Points& rows, Monitor& monitor);
  /// The kernel values between all rows and the band of rows that starts at index `first`.
  simd::Rows get_band(Index first) const {
    return {&values_[first * size_], size_, band_width, band_width};
  }

 private:
  Index size_ = 0;
  Buffer<float> values_;
};

}  // namespace edml
