// Calibrates an assembled model's probabilities, from cross-validated predictions and a prior.
#pragma once

#include "learners/guided/assemble_result.hpp"

namespace edml::guided {

/// Sets the temperatures of `assembled`, and the accuracies, intervals and folds of `result`.
/// `result.labels` must be set. After a stop request, the prior alone is used.
void calibrate_model(DataView data, const Supervision& supervision, const GuidedOptions& options,
                     const GuidedParameters& parameters, const RowSample& row_sample,
                     const TrainingResult& training, Monitor& monitor, AssembledModel& assembled,
                     GuidedResult& result);

}  // namespace edml::guided
