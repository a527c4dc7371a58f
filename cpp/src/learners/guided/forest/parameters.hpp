// Hyperparameters of the random forest.
#pragma once

namespace edml::guided {

struct ForestParameters {
  /// Fraction of the columns from which each split is chosen.
  double column_fraction = 0.4;
  /// Prior mean of the forest's weight in the mixture with the other classifiers.
  double prior_weight = 0.5;
  /// Precision of that prior, in units of summed squared differences between the two predictions.
  double prior_precision = 40;
};

}  // namespace edml::guided
