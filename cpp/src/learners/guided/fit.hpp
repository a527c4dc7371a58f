// The guided fit, with the hyperparameters that the public API hides.
#pragma once

#include "edml/guided.hpp"
#include "learners/guided/parameters.hpp"

namespace edml::guided {

/// Throws std::invalid_argument if `supervision` or `options` is invalid for `data`.
void check_fit_arguments(DataView data, const Supervision& supervision,
                         const GuidedOptions& options);

GuidedResult fit(DataView data, const Supervision& supervision, const GuidedOptions& options,
                 const Control& control, const GuidedParameters& parameters = {});

}  // namespace edml::guided
