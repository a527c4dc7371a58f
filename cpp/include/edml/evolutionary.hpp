// Evolutionary distance metric learning: EDML, K-EDML and EDML-SOM (the paper's Algorithms 1, 2).
#pragma once

#include <functional>

#include "edml/objective.hpp"
#include "edml/optimize.hpp"
#include "edml/prototype_model.hpp"

namespace edml {

/// The three learners differ only in `objective.structure`.
struct EdmlOptions {
  /// As `search.max_generations`, this means 100. If `search.max_evaluations` is not set, it means
  /// 10 for an informed start with no custom `fitness`, and the evaluations are also capped by a
  /// cost model, at a few seconds of work.
  static constexpr Index automatic = -1;

  /// 0 means the number of labelled classes, and at least 2.
  int n_clusters = 0;
  /// Here, `n_micro_clusters` = 0 means 20 or 3 per cluster, and more with `informed_start`.
  ObjectiveOptions objective = {};
  /// Choose `objective.kernel` by cross-validation on the supervision.
  bool choose_kernel = false;
  MetricKind metric = MetricKind::Dominant;
  /// The dimension of the subspace in which the metric is searched. 0 means the column count.
  Index n_components = 10;
  /// The search minimises the negated fitness. For a warm start, set `search.start` to a previous
  /// fit's `population`. A population with a different gene count is ignored.
  OptimizeOptions search = {.max_generations = automatic, .patience = 20, .tolerance = 1e-3};
  /// Chooses the subspace by discriminant analysis, initialises the population near the Euclidean
  /// metric, and rejects metrics that mix well-separated groups with different labels. False gives
  /// the paper's search, from random metrics on principal components.
  bool informed_start = true;
  /// The fit uses every supervised row and at most this many others. 0 means 4,000 or 20 per
  /// micro-cluster, whichever is greater.
  Index sample_size = 0;
  /// Overrides the seeds in `objective` and `search`.
  std::uint64_t seed = 0;
  /// Optional: a factory that takes the objective and returns the function that scores rows of
  /// genes (higher is better). Use it for distributed evaluation, or for a custom fitness.
  std::function<BatchFunction(const Objective&)> fitness = nullptr;
  /// Declares that `fitness` returns the objective's values, so the search defaults are unchanged.
  bool fitness_is_objective = false;
};

struct EdmlResult : Clustering {
  Labels micro_labels = {};
  Matrix<double> micro_distances = {};
  /// The options, with every automatic value resolved.
  ObjectiveOptions objective = {};
  /// The model's validity index on the supervision. NaN without supervision.
  double fitness = 0;
  /// The best fitness after each generation.
  std::vector<Generation> history = {};
  Matrix<double> population = {};
};

/// Without supervision there is no search, and the metric is Euclidean. Data with fewer distinct
/// rows than `n_clusters` gets fewer clusters.
EdmlResult fit_edml(DataView data, const Supervision& supervision, const EdmlOptions& options = {},
                    const Control& control = {});

}  // namespace edml
