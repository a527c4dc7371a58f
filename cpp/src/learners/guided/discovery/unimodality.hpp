// Undoes the splits of a single mode, by a test on the axis between two subclusters' means.
#pragma once

#include "learners/guided/discovery/agglomeration.hpp"

namespace edml::guided {

/// Merges each unlabelled subcluster with its best partner if their union is unimodal along the
/// axis between their means. Louvain splits even a single Gaussian.
void merge_unimodal_pairs(Agglomeration& agglomeration, const Points& points,
                          const Labels& row_communities, double intrinsic_dimension,
                          const DiscoveryParameters& parameters);

}  // namespace edml::guided
