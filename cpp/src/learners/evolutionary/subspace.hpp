// Supervised dimensionality reduction to the subspace in which the metric is searched.
#pragma once

#include "edml/metric.hpp"
#include "edml/preparation.hpp"
#include "supervision/sampling.hpp"
#include "support/monitor.hpp"

namespace edml {

/// Like `reduce`, but keeps the discriminant directions, each scaled by its between-group fraction
/// of variance. With little supervision the result is shrunk towards the z-scores, and without
/// same-group pairs it is PCA. For a diagonal metric, if the non-constant columns number at most
/// `dimensions`, they are only weighted.
Preparation reduce_with_supervision(const Preparation& z_scores, DataView data,
                                    const SupervisedSubset& sample, Index dimensions,
                                    MetricKind metric, Rng rng, Monitor& monitor);

}  // namespace edml
