// Multiple-instance logistic regressions, one for each class, with a hierarchical Gaussian prior.
#pragma once

#include "learners/multi_label/bags.hpp"

namespace edml::multi_label {

/// Before any label, an instance's log-odds are `scores` + `offsets`.
struct ClassPrior {
  /// From the descriptors. They are 0 for a class that has none.
  LinearScores scores = {};
  std::vector<double> offsets = {};
};

/// Returns a prior without scores, whose offsets match the mean of `targets`.
ClassPrior make_constant_prior(const Matrix<float>& targets, Index linear_count);

struct WeightPrior {
  /// The number of leading features that get a weight.
  Index feature_count = 0;
  double variance = 0;
  /// Terms x classes, or no rows: the standard deviation of each term weight.
  SparseBlock term_scales = {};
};

/// Returns the maximum a posteriori log-odds of an instance. `targets` is bags x classes, from 0 to
/// 1. With no bags, or after a stop request, the result may be the prior's.
LinearScores fit_logistic(const Bags& bags, const Matrix<float>& targets, const ClassPrior& prior,
                          const WeightPrior& weight_prior, const LogisticParameters& parameters,
                          Monitor& monitor);

}  // namespace edml::multi_label
