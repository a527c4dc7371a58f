#include "learners/guided/metric_learning/weight_tuning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernel_methods/ridge.hpp"
#include "optimize/lbfgs.hpp"

namespace edml::guided {

namespace {

/// The optimisation variables are logarithms, in prior standard deviations: one per column, then
/// the kernel's gamma, then the ridge penalty. Each is capped at this value.
constexpr double max_tuning_variable = 5;

double to_column_factor(double variable, const MetricLearningParameters& parameters) {
  return std::exp(std::min(variable, max_tuning_variable) * parameters.tuning_log_factor_stddev);
}

/// Returns the negative log-posterior of `variables`, and writes `gradient` unless it is empty.
double compute_tuning_loss(const Points& rows, const std::vector<double>& weights,
                           const Responsibilities& targets, std::span<const double> variables,
                           std::span<double> gradient, const MetricLearningParameters& parameters,
                           int threads) {
  const Index column_count = rows.dims();
  std::vector<float> scales(column_count);
  for (Index j = 0; j < column_count; ++j)
    scales[j] = static_cast<float>(weights[j] * to_column_factor(variables[j], parameters));
  Points scaled = rows;
  for (Index i = 0; i < rows.count(); ++i) {
    for (Index j = 0; j < column_count; ++j) scaled.row(i)[j] *= scales[j];
  }
  constexpr double min_penalty = 2e-3;
  const RidgeOptions options = {
      parameters.tuning_kernel_gamma *
          std::exp(std::min(variables[column_count], max_tuning_variable) / 2),
      min_penalty + parameters.tuning_ridge_penalty *
                        std::exp(std::min(variables[column_count + 1], max_tuning_variable))};
  // With respect to the logarithm of each column's scale, and then of the penalty.
  std::vector<double> log_gradient(gradient.empty() ? 0 : column_count + 1);
  const double loss =
      compute_negative_log_marginal_likelihood(scaled, targets, options, log_gradient, threads);
  if (!gradient.empty()) {
    for (Index j = 0; j < column_count; ++j)
      gradient[j] = log_gradient[j] * parameters.tuning_log_factor_stddev;
    gradient[column_count] = std::reduce(log_gradient.begin(), log_gradient.end() - 1) / 2;
    gradient[column_count + 1] = log_gradient.back() * (1 - min_penalty / options.penalty);
    for (Index j = 0; j < column_count + 2; ++j)
      gradient[j] = variables[j] + (variables[j] < max_tuning_variable ? gradient[j] : 0);
  }
  return loss + std::inner_product(variables.begin(), variables.end(), variables.begin(), 0.0) / 2;
}

}  // namespace

std::vector<double> tune_column_weights(const Points& rows, const std::vector<double>& weights,
                                        Responsibilities targets,
                                        const MetricLearningParameters& parameters,
                                        Monitor& monitor) {
  const auto target_sums = compute_column_sums(targets);
  for (Index i = 0; i < targets.rows(); ++i) {
    for (Index c = 0; c < targets.cols(); ++c)
      targets(i, c) -= static_cast<float>(target_sums[c] / static_cast<double>(targets.rows()));
  }
  std::vector<double> unit_weights = weights;
  const double norm =
      std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0));
  for (double& weight : unit_weights) weight /= norm;
  const SmoothLoss loss = [&](std::span<const double> variables, std::span<double> gradient) {
    return compute_tuning_loss(rows, unit_weights, targets, variables, gradient, parameters,
                               rows.count() < 400 ? 1 : monitor.threads());
  };
  std::vector<double> variables(rows.dims() + 2);
  minimize_lbfgs(
      loss, variables,
      {.max_iterations = static_cast<int>(parameters.tuning_iterations), .tolerance = 1e-5},
      monitor);
  std::vector<double> factors(rows.dims());
  for (Index j = 0; j < rows.dims(); ++j) factors[j] = to_column_factor(variables[j], parameters);
  return factors;
}

}  // namespace edml::guided
