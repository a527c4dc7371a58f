// Hyperparameters of the diagnostics.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided {

struct DiagnosticsParameters {
  /// Sample rows kept as active-learning candidates. Up to a quarter as many supervised rows are
  /// added.
  Index max_candidate_rows = 8000;
  /// Most probable clusters recorded for each candidate.
  Index top_cluster_count = 4;
};

}  // namespace edml::guided
