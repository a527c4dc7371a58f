// Matrices whose rows are scores or probabilities, with a column for each cluster.
#pragma once

#include <span>

#include "edml/matrix.hpp"

namespace edml {

/// Scales `row` to sum to 1. A row whose sum is below 1e-30 becomes uniform.
template <Real T>
void normalize_sum(std::span<T> row);
void normalize_rows(Matrix<float>& values);

/// Returns the row-wise softmax of inverse_temperature * scores. For float, logits are clamped to
/// 30 below the row maximum, so that products of probabilities avoid slow subnormal numbers.
template <Real T>
Matrix<T> softmax(Matrix<T> scores, double inverse_temperature = 1, int threads = 1);

/// Returns log(probability + smoothing / column_count), which is finite for a probability of 0.
Matrix<float> compute_smoothed_log(Matrix<float> probabilities, double smoothing, int threads = 1);

/// Returns the column index of each row's maximum. Ties go to the lowest index.
Labels argmax(const Matrix<float>& values, int threads = 1);

/// A negative label gives a row of zeros.
Matrix<float> encode_one_hot(const Labels& labels, Index columns);

std::vector<double> compute_column_sums(const Matrix<float>& values);

/// Returns the mean of the row maxima.
double compute_mean_confidence(const Matrix<float>& probabilities);

/// Sinkhorn iteration: alternately scales the columns to `target_sums` and the rows to sum to 1.
void match_column_sums(Matrix<float>& probabilities, const std::vector<double>& target_sums,
                       int iterations);

}  // namespace edml
