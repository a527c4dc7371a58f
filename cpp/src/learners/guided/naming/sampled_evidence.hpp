// `ClassEvidence`, evaluated on a sample of the rows.
#pragma once

#include "edml/codebook.hpp"
#include "support/rows.hpp"

namespace edml::guided {

struct SampledEvidence {
  /// Rows by class ids. It is empty without evidence.
  Matrix<float> scores = {};
  int entry_count = 0;
  double min_score = 0;
};

/// Scores `rows`, and throws std::invalid_argument if the result is malformed.
SampledEvidence sample_evidence(const ClassEvidence& evidence, const RowList& rows);

}  // namespace edml::guided
