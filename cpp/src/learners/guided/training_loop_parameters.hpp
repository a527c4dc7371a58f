// Hyperparameters of the training loop.
#pragma once

namespace edml::guided {

struct TrainingLoopParameters {
  /// The fit has converged if its last round reassigned at most this fraction of the rows.
  static constexpr double convergence_tolerance = 0.02;
  /// Fraction of supervised rows at which `FitContext::coverage` is 0.5.
  double half_coverage_fraction = 0.08;
  /// Factor on the number of supervised rows that each stage requires, at a coverage of 1.
  double full_coverage_evidence_scale = 0.25;
};

}  // namespace edml::guided
