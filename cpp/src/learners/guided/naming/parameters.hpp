// Hyperparameters of the use of class names and markers.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided {

struct NamingParameters {
  /// Prior median of the inverse temperature of the standardised class scores.
  double inverse_temperature = 1.5;
  /// Inverse temperature of a row's cosine similarity to each class's mean.
  double prototype_inverse_temperature = 10;
  /// Total weight of a class's unlabelled rows in its mean, in labels.
  double unlabeled_weight = 4;
  /// Weight of a row's neighbours in its smoothed scores and probabilities.
  double neighbor_weight = 0.75;
  /// A row matches an entry if its score is this fraction of the way to the entry's peak.
  double min_match = 0.4;
  /// An entry matches no row if its peak is below this fraction of the median peak.
  double min_relative_peak = 0.3;
  /// A discovered cluster is kept if this fraction of its rows match no entry.
  double min_unmatched_fraction = 0.3;
  /// The best matches of each class that become pseudo-labels.
  Index pseudo_labels_per_class = 3;
};

}  // namespace edml::guided
