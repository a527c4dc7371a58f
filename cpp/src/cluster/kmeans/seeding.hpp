// k-means initialisation and restarts.
#pragma once

#include <functional>

#include "cluster/clusterer.hpp"
#include "support/rng.hpp"

namespace edml {

/// Greedy k-means++. Returns the indices of `count` distinct rows, or fewer if no more exist. After
/// a stop request on a large input, the remaining indices may repeat.
std::vector<Index> seed_kmeans_plusplus(const Points& rows, Index count, Rng& rng,
                                        Monitor& monitor);

/// Fits `clusterer` from `options.restarts` initialisations, or once from `initial_centers` (in the
/// space of `rows`) if that is not empty. Calls `on_best_run(convergence, inertia)` after each run
/// that has the lowest inertia so far.
void fit_with_restarts(Clusterer& clusterer, const Points& rows, const KMeansOptions& options,
                       const Points& initial_centers, Monitor& monitor,
                       const std::function<void(Convergence, double)>& on_best_run);

/// Throws std::invalid_argument if an option is out of range or inconsistent with `data`.
void check_options(const KMeansOptions& options, DataView data);

}  // namespace edml
