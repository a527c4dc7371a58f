// Which rows match a name at all, and which class each row has if it has one of the named ones.
#pragma once

#include "graph/diffusion.hpp"
#include "learners/guided/naming/parameters.hpp"
#include "learners/guided/supervision_likelihood.hpp"

namespace edml::guided {

/// Returns each row's match to each class: its score, smoothed over the graph, on a scale on which
/// 1 is the class's peak and 0 is an unrelated row. The class matches no row, and its column is 0,
/// if its peak is below `min_score` or far below the others, or if its scores are not smooth.
Scores compute_matches(const Scores& scores, double min_score, const RandomWalk& walk,
                       const NamingParameters& parameters, int threads);

/// Returns class probabilities by expectation-maximisation. They combine `scores`, each row's
/// cosine similarity to the class means, and its neighbours. `labels` are column indices.
Responsibilities classify_rows(const Points& points, const Scores& scores, const Labels& labels,
                               double inverse_temperature, const RandomWalk& walk,
                               const NamingParameters& parameters, int threads);

/// Returns, in each of `labels.size()` rows, the logarithm of each class's label count plus 1.
Scores make_prior_logits(const Labels& labels, Index class_count);

}  // namespace edml::guided
