// Batched greedy k-means++, for high-dimensional rows and many clusters.
#pragma once

#include "simd/points.hpp"
#include "support/monitor.hpp"
#include "support/rng.hpp"

namespace edml {

/// Like `seed_kmeans_plusplus`, restricted to the row indices in `pool`. Candidates are sampled in
/// batches, so one pass over `pool` serves many selections. Unselected candidates remain eligible,
/// so three candidates per selection suffice. Distances are approximated by quantised lower bounds,
/// which must be tight on `rows`.
std::vector<Index> seed_kmeans_plusplus_batched(const Points& rows, const std::vector<Index>& pool,
                                                Index count, Rng& rng, Monitor& monitor);

}  // namespace edml
