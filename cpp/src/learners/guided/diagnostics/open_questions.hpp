// Collects the active-learning candidates from which `suggest_rows` and `suggest_pairs` choose.
#pragma once

#include "edml/advice.hpp"
#include "learners/guided/diagnostics/parameters.hpp"
#include "learners/guided/supervision_likelihood.hpp"
#include "simd/points.hpp"

namespace edml::guided {

/// `sample_rows` holds each point's row index in the input data.
OpenQuestions collect_open_questions(const Points& points, const Responsibilities& responsibilities,
                                     const SampledSupervision& supervision,
                                     const RowList& sample_rows,
                                     const DiagnosticsParameters& parameters);

}  // namespace edml::guided
