// Exact kernel k-means.
//
// The feature-space distance (Eq. 7 of the paper) needs only each row's kernel sum over each
// cluster. Each reassigned row updates those sums by one row of kernel values. The values are read
// from a cached Gram matrix if that is faster and fits in memory, and are otherwise recomputed,
// with bit-identical results.
#pragma once

#include "cluster/clusterer.hpp"
#include "edml/kernel_kmeans.hpp"

namespace edml {

std::unique_ptr<Clusterer> make_exact_kernel_kmeans(const Kernel& kernel, int max_iterations);

std::shared_ptr<const Prototypes> load_member_prototypes(const Archive& archive, Index dims);

}  // namespace edml
