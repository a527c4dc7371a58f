// The inputs that the stages of the training loop share.
#pragma once

#include <cmath>

#include "learners/guided/parameters.hpp"
#include "learners/guided/preprocessing/scaled_sample.hpp"

namespace edml::guided {

struct FitContext {
  const ScaledSample& sample;
  const SampledSupervision& supervision;
  const GuidedParameters& parameters;
  Monitor& monitor;
  /// The requested number of clusters, or 0 to choose it.
  Index n_clusters = 0;

  // Derived from the fields above.

  RowList supervised_rows = supervision.find_supervised_rows();
  /// Rises from 0 to 1 with the fraction of the rows that are supervised.
  double coverage = compute_coverage(supervision, parameters.training_loop.half_coverage_fraction);
  /// Factor on the number of supervised rows that a stage requires. It falls with the coverage.
  double evidence_scale =
      std::lerp(1.0, parameters.training_loop.full_coverage_evidence_scale, coverage);
};

}  // namespace edml::guided
