// Hyperparameters of distillation.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided {

struct DistillationParameters {
  /// Minimum rows averaged into a landmark, so that a model does not disclose a single row.
  Index min_rows_per_landmark = 3;
  /// Lower bound on the landmark budget of a full model.
  Index min_landmarks = 256;
  /// Upper bound on the landmark budget. Prediction time is proportional to the landmarks.
  Index max_landmarks = 1500;
  /// Minimum landmark budget per cluster, between those bounds.
  static constexpr Index landmarks_per_cluster = 4;
  /// Landmark budget of a compact model.
  Index compact_landmarks = 112;
  /// A compact model is tried first above this mean confidence of the clusters.
  static constexpr double min_compact_confidence = 0.93;
  /// A compact model is kept if it loses at most this much expected accuracy.
  static constexpr double max_accuracy_loss = 0.003;
  /// Inverse length scale of the kernel.
  double kernel_gamma = 1.5;
  /// Ridge penalty.
  double kernel_penalty = 1e-3;
  /// Typical error of the regressed probabilities, which becomes `LinkFunction::error_scale`.
  static constexpr double regression_error_scale = 0.02;
  /// Maximum regressions, which are repeated while a cluster is predicted for no row.
  static constexpr int max_regression_attempts = 9;
};

}  // namespace edml::guided
