// Exact and approximate k-nearest-neighbour search.
#pragma once

#include "simd/points.hpp"
#include "support/monitor.hpp"

namespace edml {

/// For each query, the row indices and squared distances of its neighbours, nearest first.
struct Neighbors {
  Matrix<std::int32_t> rows;
  Matrix<float> squared_distances;
};

/// Finds min(count, points.count() - 1) neighbours per row, excluding the row itself. The search is
/// exact for up to `candidate_count` rows. Above that, an inverted file index compares each row
/// with about `candidate_count` others. Requires candidate_count >= 16 * (count + 1).
Neighbors find_nearest_neighbors(const Points& points, Index count, Index candidate_count,
                                 Monitor& monitor);

/// Exact search, by brute force.
Neighbors find_nearest_neighbors(const Points& points, Index count, int threads);

/// Finds the min(count, anchors.count()) nearest `anchors` of each query, by brute force.
Neighbors find_nearest_anchors(const Points& anchors, const Points& queries, Index count,
                               Monitor& monitor);

}  // namespace edml
