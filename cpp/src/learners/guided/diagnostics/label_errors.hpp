// Finds the labels and constraints that are probably wrong.
#pragma once

#include "edml/guided.hpp"
#include "learners/guided/supervision_likelihood.hpp"

namespace edml::guided {

/// Cluster probabilities of the sampled rows, each predicted without that row's supervision.
struct LeaveOneOutPredictions {
  const RowSample& row_sample;
  const Responsibilities& responsibilities;
  /// For each of the model's clusters, its column in `responsibilities`, or -1.
  const RowList& cluster_columns;
  NoiseRates noise;
};

/// Returns the labels and constraints whose posterior error probability exceeds the noise rate, in
/// decreasing order of that probability. Rows outside the sample are scored by `result.model`.
std::vector<Suspect> find_label_errors(DataView data, const Supervision& supervision,
                                       const GuidedResult& result,
                                       const LeaveOneOutPredictions& predictions, int threads);

}  // namespace edml::guided
