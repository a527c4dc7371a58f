// The refinement stage: reassigns the rows with an ensemble of classifiers whose errors differ.
#pragma once

#include <functional>

#include "graph/neighbor_graph.hpp"
#include "learners/guided/parameters.hpp"
#include "linalg/scatter.hpp"

namespace edml::guided {

/// The inputs of refinement, under a fixed metric.
struct RefinementContext {
  const SampledSupervision& supervision;
  const GuidedParameters& parameters;
  Monitor& monitor;
  const Points& points;
  const Graph& graph;
  /// Returns the rows in few enough dimensions for a covariance per cluster, given the clusters.
  std::function<Points(const SparseMembership&)> project_for_gaussians;
  /// As in `FitContext`.
  Index n_clusters = 0;
  double evidence_scale = 1;
  RowList supervised_rows = supervision.find_supervised_rows();
};

/// Returns each row's cluster probabilities, predicted without that row's supervision. The ensemble
/// of label propagation, kernel ridge regression, LDA and QDA is trained on `initial_targets`. The
/// last round runs more iterations, and uses the slower classifiers even with little supervision.
Responsibilities refine_clusters(const RefinementContext& context,
                                 const Responsibilities& initial_targets, bool is_last_round);

/// Returns the next training targets: `leave_one_out`, conditioned on the supervision and
/// sharpened. A cluster that would be empty keeps its rows from `previous`.
Responsibilities make_targets(const Responsibilities& leave_one_out,
                              const SampledSupervision& supervision,
                              const Responsibilities& previous,
                              const LikelihoodParameters& parameters);

/// Returns the first training targets, from the output of discovery. Every label is taken as
/// correct.
Responsibilities make_initial_targets(const Responsibilities& discovered,
                                      const SampledSupervision& supervision,
                                      const GuidedParameters& parameters);

/// Copies from `previous` the rows of any cluster that is now no row's most probable.
void restore_empty_clusters(Responsibilities& responsibilities, const Responsibilities& previous);

}  // namespace edml::guided
