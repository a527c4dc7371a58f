// Gaussian discriminant analysis with closed-form leave-one-out scores, so that a wrong assignment
// cannot support itself.
#pragma once

#include "learners/guided/supervision_likelihood.hpp"
#include "linalg/scatter.hpp"

namespace edml::guided {

/// Linear discriminant analysis: returns log(cluster size * density), up to a constant. The pooled
/// covariance is shrunk towards a multiple of the identity by at least `min_shrinkage`. `members`
/// is the sparse form of `weights`.
Scores compute_lda_scores(const Points& points, const Responsibilities& weights,
                          const SparseMembership& members, double min_shrinkage, int threads);

/// Quadratic discriminant analysis: the same with a covariance per cluster, shrunk towards a
/// multiple of the pooled one. A cluster scores only its rows in `candidates`, and excludes the
/// others.
Scores compute_qda_scores(const Points& points, const Responsibilities& weights,
                          const SparseMembership& members, const SparseMembership& candidates,
                          double min_shrinkage, int threads);

}  // namespace edml::guided
