// Corrects for selection bias: if the labels come from one batch or period, the other rows form a
// translated copy of the labelled classes.
#pragma once

#include <optional>

#include "learners/guided/metric_learning/parameters.hpp"
#include "learners/guided/preprocessing/sampled_supervision.hpp"
#include "simd/points.hpp"

namespace edml::guided {

/// Returns a linear transform that shrinks the direction from each labelled class to its copy, or
/// nothing if there is no copy. Unlabelled classes are not a copy, because the differences between
/// them do not repeat those between the labelled classes.
std::optional<Matrix<double>> fit_shift_correction(const Points& points,
                                                   const SampledSupervision& supervision,
                                                   const MetricLearningParameters& parameters);

}  // namespace edml::guided
