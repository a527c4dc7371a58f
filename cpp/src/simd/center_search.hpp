// Exact nearest-centre search. The result equals the argmin of `compute_squared_distance`, and ties
// go to the lowest centre index.
#pragma once

#include <limits>

#include "simd/points.hpp"

namespace edml {

class CenterSearch {
 public:
  /// Copies `centers`, and packs them for the search kernel.
  void assign(const Points& centers);
  const Points& centers() const { return centers_; }

  /// Writes the index of each row's nearest centre. `out` needs no padding.
  void assign_labels(simd::Rows rows, std::int32_t* out) const;
  /// Runs the `find_nearest_centers` kernel on up to `count` centres starting at `first`. The
  /// output indices are relative to `first`.
  void find_nearest(simd::Rows rows, const std::int32_t* indices, simd::Nearest out,
                    Index first = 0, Index count = std::numeric_limits<Index>::max()) const;

 private:
  Points centers_;
  std::vector<float> half_norms_, scales_;
  std::vector<std::int32_t> pairs_;
};

}  // namespace edml
