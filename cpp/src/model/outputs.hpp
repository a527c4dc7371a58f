// Helpers for the outputs of models: probabilities, components and feature importances.
#pragma once

#include "edml/matrix.hpp"
#include "edml/preparation.hpp"

namespace edml {

/// Writes the softmax of each row of `scores` to `out`. Each row sums to 1, and has its maximum at
/// its `predicted` cluster even if rounding causes a tie.
void write_probabilities(Matrix<float> scores, const Labels& predicted, double* out);

/// Multiplies column j of `projection` by `scale[j]`, so that it applies to unscaled input.
Matrix<double> apply_column_scales(Matrix<double> projection, const std::vector<double>& scale);

/// Returns the columns' standard deviations: the inverse scales of `z_score`, or 0 for scale 0.
std::vector<double> compute_column_deviations(const Preparation& z_score);

/// Returns a model's softmax temperature: half the mean squared distance of a row to its centre.
double compute_softmax_temperature(double inertia, Index row_count);

}  // namespace edml
