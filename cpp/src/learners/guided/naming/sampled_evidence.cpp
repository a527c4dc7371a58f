#include "learners/guided/naming/sampled_evidence.hpp"

#include <cmath>

#include "support/require.hpp"

namespace edml::guided {

SampledEvidence sample_evidence(const ClassEvidence& evidence, const RowList& rows) {
  require(evidence.entry_count == 0 || (evidence.entry_count > 0 && evidence.score_rows),
          "class_evidence.entry_count must be 0, or positive with a score_rows function, got ",
          evidence.entry_count);
  if (!evidence.score_rows) return {};
  Matrix<float> scores = evidence.score_rows(rows);
  require(scores.rows() == std::ssize(rows) && scores.cols() >= evidence.entry_count,
          "class_evidence.score_rows must return ", rows.size(), " rows and at least ",
          evidence.entry_count, " columns, got ", scores.rows(), " and ", scores.cols());
  require(std::ranges::all_of(scores.values(), [](float score) { return std::isfinite(score); }),
          "class_evidence.score_rows must return finite scores");
  return {std::move(scores), evidence.entry_count, evidence.min_score};
}

}  // namespace edml::guided
