// Automatic relevance determination: tunes the column weights jointly, to maximise the marginal
// likelihood of a Gaussian process.
#pragma once

#include "learners/guided/metric_learning/parameters.hpp"
#include "learners/guided/supervision_likelihood.hpp"
#include "simd/points.hpp"
#include "support/monitor.hpp"

namespace edml::guided {

/// Returns a factor on each column's weight. The marginal likelihood penalises complexity, and a
/// log-normal prior keeps the factors near 1, which limits overfitting to few `targets`.
std::vector<double> tune_column_weights(const Points& rows, const std::vector<double>& weights,
                                        Responsibilities targets,
                                        const MetricLearningParameters& parameters,
                                        Monitor& monitor);

}  // namespace edml::guided
