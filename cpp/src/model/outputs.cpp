#include "model/outputs.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/rowwise.hpp"

namespace edml {

void write_probabilities(Matrix<float> scores, const Labels& predicted, double* out) {
  scores = softmax(std::move(scores));
  for (Index i = 0; i < scores.rows(); ++i) {
    const auto row = scores.row(i);
    row[predicted[i]] = std::ranges::max(row) * (1 + 1e-6F);
    const double inverse_sum = 1 / std::reduce(row.begin(), row.end(), 0.0);
    for (const float value : row) *out++ = value * inverse_sum;
  }
}

Matrix<double> apply_column_scales(Matrix<double> projection, const std::vector<double>& scale) {
  for (Index i = 0; i < projection.rows(); ++i) {
    for (Index j = 0; j < projection.cols(); ++j) projection(i, j) *= scale[j];
  }
  return projection;
}

std::vector<double> compute_column_deviations(const Preparation& z_score) {
  std::vector<double> deviations = z_score.scale;
  for (double& value : deviations) value = value != 0 ? 1 / value : 0;
  return deviations;
}

double compute_softmax_temperature(double inertia, Index row_count) {
  return std::max(inertia / static_cast<double>(2 * row_count), 1e-30);
}

}  // namespace edml
