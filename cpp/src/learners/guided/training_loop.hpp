// The training loop, which alternates metric learning with refinement of the clusters.
#pragma once

#include "learners/guided/discovery/discovery.hpp"
#include "learners/guided/forest/stacking.hpp"
#include "learners/guided/metric_learning/metric_learner.hpp"
#include "learners/guided/naming/sampled_evidence.hpp"

namespace edml::guided {

struct TrainingResult {
  MetricSpace space;
  /// Each row's cluster probabilities, predicted without that row's supervision.
  Responsibilities leave_one_out;
  /// The class id of each leading cluster. The rest are discovered ones.
  Labels cluster_classes = {};
  StackedForest forest = {};
  /// See `SampledSupervision`.
  double exhaustive_fraction = 0;
  NoiseRates noise = {};
  /// The posterior: `leave_one_out` conditioned on the supervision.
  Responsibilities responsibilities;
  /// True if the last round reassigned at most `convergence_tolerance` of the rows.
  bool converged = false;
};

/// Each round learns a metric and refines the clusters in it. The first also discovers them.
TrainingResult run_training_loop(const FitContext& context, const DiscoveryOptions& options,
                                 const SampledEvidence& evidence);

}  // namespace edml::guided
