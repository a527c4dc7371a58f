// The unsupervised baseline that cross-validation compares a learner with.
#pragma once

#include <cstdint>

#include "edml/matrix.hpp"
#include "support/monitor.hpp"

namespace edml {

/// Raw columns are z-scored. Principal components are not, as that would amplify the noise in the
/// trailing ones.
enum class FeatureSpace { RawColumns, PrincipalComponents };

/// Fits k-means to a sample of `data`, and returns the cluster of every row.
Labels fit_kmeans_baseline(DataView data, FeatureSpace feature_space, int cluster_count,
                           std::uint64_t seed, Monitor& monitor);

}  // namespace edml
