// The initial population of an informed search.
#pragma once

#include "edml/metric.hpp"
#include "support/rng.hpp"

namespace edml {

/// Returns rows of genes: the Euclidean metric, then `count` - 1 random perturbations of it. A
/// global search would overfit the index by collapsing directions that unsupervised rows need.
Matrix<double> make_initial_population(const MetricSpace& space, Index count, Rng rng);

}  // namespace edml
