// Kernel k-means with the Nystrom approximation: the kernel values between each row and a set of
// landmark rows give explicit features, which Lloyd's algorithm clusters.
#pragma once

#include "cluster/clusterer.hpp"
#include "edml/kernel_kmeans.hpp"

namespace edml {

/// `landmarks` are row indices. `max_iterations` and `tolerance` are as in KMeansOptions.
std::unique_ptr<Clusterer> make_landmark_kernel_kmeans(const Kernel& kernel,
                                                       std::vector<Index> landmarks,
                                                       int max_iterations, double tolerance);

std::shared_ptr<const Prototypes> load_landmark_prototypes(const Archive& archive, Index dims);

/// Returns the number of landmarks, or 0 for the exact method. If `requested` is 0, the method is
/// exact up to `max_exact_rows` rows, and above that uses 1.5 * cluster_count landmarks, clamped to
/// [default_count, 512].
Index resolve_landmark_count(Index requested, Index row_count, Index cluster_count,
                             Index max_exact_rows, Index default_count);

}  // namespace edml
