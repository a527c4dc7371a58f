// The tunable values of the multi-label learner. docs/multi-label.md gives the equations.
#pragma once

#include "edml/matrix.hpp"

namespace edml::multi_label {

struct FeatureParameters {
  /// A wider table is projected onto `component_count` principal axes.
  Index max_columns = 1024;
  Index component_count = 256;
  /// Up to this many columns, random Fourier features are appended.
  Index max_fourier_columns = 100;
  Index fourier_count = 256;
  /// Their RBF kernels exp(-gamma |a - b|^2) span this range, for rows of unit variance.
  double min_gamma = 0.5;
  double max_gamma = 8;
};

struct DescriptorParameters {
  /// The ridge penalty of regressing a row on the unit descriptors.
  double ridge = 0.5;
  /// The weight of the mean row's similarity to a descriptor, which reflects the class's frequency.
  double mean_row_weight = 0.5;
  /// The log-odds per standard deviation of a score.
  double slope = 1.5;
  int self_training_rounds = 2;
  /// Multiplies the log-odds of the pseudo-labels.
  double pseudo_label_sharpness = 2;
  /// The prior mean number of classes per row, and its upper limit as a fraction of the classes.
  double classes_per_row = 1.75;
  double max_prevalence = 0.4;
  int mixture_iterations = 50;
};

/// The prior variances are of log-odds, for features of unit total variance.
struct LogisticParameters {
  /// Of the factor on the descriptor scores: its shared part, and each class's deviation.
  double shared_slope_variance = 0.5;
  double class_slope_variance = 1;
  /// Of the intercept, likewise.
  double shared_offset_variance = 4;
  double class_offset_variance = 2;
  /// The inverse temperature of the smooth maximum over a row and its passages.
  double pooling_sharpness = 2;
  int max_iterations = 100;
  double tolerance = 1e-4;
};

struct TermParameters {
  Index terms_per_class = 30;
  /// A term must be in this many different rows of the class, so that it reveals no one text.
  Index min_member_rows = 3;
  /// The prior standard deviation of a term's log-odds, at a correlation of 1 with the class.
  double max_deviation = 10;
};

struct SelectionParameters {
  int fold_count = 5;
  /// With fewer labelled rows, there is no cross-validation.
  Index min_rows = 10;
  /// Further folds are skipped once this many rows are held out.
  Index sufficient_held_out_rows = 1000;
  /// The search for the weights' prior variance starts here, and multiplies or divides by the step.
  double weight_variance = 20;
  double variance_step = 4;
  int max_steps = 4;
  /// The decrease in held-out log-loss, in nats, that justifies a step or further features.
  double min_gain = 2;
  /// Multiplies the log-odds if there are too few labels to calibrate them.
  double default_slope = 0.8;
  /// The prior variances of Platt scaling's log-slope and intercept.
  double calibration_slope_variance = 0.1;
  double calibration_offset_variance = 0.25;
};

struct Parameters {
  /// The limits of the unlabelled sample, in rows and in rows plus passages.
  Index max_sample_rows = 4000;
  Index max_sample_instances = 20'000;
  /// The log-odds of a class that has no descriptor, if no row is labelled.
  double unsupported_log_odds = -10;
  /// The weights' prior variance for the discovered clusters.
  double discovered_weight_variance = 80;
  /// The iteration limit of their regression, and of the classes' after a stop request.
  int brief_iterations = 20;
  /// The weight of a cluster's mean membership in its precision, in held-out rows.
  double precision_prior_rows = 2;
  FeatureParameters features = {};
  DescriptorParameters descriptors = {};
  LogisticParameters logistic = {};
  TermParameters terms = {};
  SelectionParameters selection = {};
};

}  // namespace edml::multi_label
