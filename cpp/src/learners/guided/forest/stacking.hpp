// The forest stage: mixes a random forest on the original columns with the other classifiers. It
// finds thresholds and interactions that no distance expresses.
#pragma once

#include "learners/guided/fit_context.hpp"
#include "learners/guided/forest/forest.hpp"

namespace edml::guided {

struct StackedForest {
  /// Takes the sample's centred rows. Its scores sum to its weight in the mixture. It is empty if
  /// it is not used.
  Forest forest = {};
  /// Its scores for the sample.
  Scores scores = {};
};

/// Returns the weight w in [0, 1] that minimises the Brier score of (1 - w) * `base` + w * `forest`
/// for `labels`, under a normal prior. Both predictions must be held out.
double fit_mixture_weight(const Responsibilities& base, const Responsibilities& forest,
                          const Labels& labels, const ForestParameters& parameters);

/// Grows a forest on the labelled rows, and replaces `leave_one_out` by the mixture.
StackedForest stack_forest(const FitContext& context, Responsibilities& leave_one_out);

}  // namespace edml::guided
