// Selects the weights' prior and calibrates the log-odds, by cross-validation on the labelled rows.
#pragma once

#include "learners/multi_label/training_set.hpp"

namespace edml::multi_label {

struct Hyperparameters {
  /// The number of leading features that get a weight, and the weights' prior variance.
  Index feature_count = 0;
  double variance = 0;
  bool uses_terms = false;
};

struct Selection {
  Hyperparameters hyperparameters = {};
  /// Platt scaling: calibrated log-odds = `slope` * log-odds + `offset`.
  double slope = 1;
  double offset = 0;
  /// The calibrated held-out log-odds of the leading labelled rows. It may be empty.
  Matrix<float> held_out_logits = {};
  /// Their log-loss, plus the negative log-prior of the calibration.
  double loss = 0;
};

/// Fits the classes to the labelled rows at `indices`. With terms, a first fit without them selects
/// them.
LinearScores fit_classes(const TrainingSet& set, const RowList& indices,
                         Hyperparameters hyperparameters, const Parameters& parameters,
                         Monitor& monitor);

/// Returns the half-open range of the labelled rows that `fold` holds out.
Pair get_fold_range(Index row_count, Index fold, const SelectionParameters& parameters);

/// Returns the held-out log-odds of the labelled rows in the first `fold_count` folds.
Matrix<float> cross_validate(const TrainingSet& set, Hyperparameters hyperparameters,
                             int fold_count, const Parameters& parameters, Monitor& monitor);

/// After a stop request, returns the best selection that was evaluated in full, or the default.
Selection select_model(const TrainingSet& set, const Parameters& parameters, Monitor& monitor);

}  // namespace edml::multi_label
