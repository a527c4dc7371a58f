// Selects representative rows (approximate medoids) of each cluster.
#pragma once

#include "simd/points.hpp"

namespace edml {

/// For each cluster index from 0 to max(clusters), returns up to `max_count` distinct rows in
/// ascending order of total distance to the other members, so the medoid is first. The
/// coordinate-wise median is unsuitable: on one-hot columns it matches no category, and is nearest
/// to the rare ones.
std::vector<RowList> find_representative_rows(const Points& points, const Labels& clusters,
                                              Index max_count);

}  // namespace edml
