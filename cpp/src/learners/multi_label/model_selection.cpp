#include "learners/multi_label/model_selection.hpp"

#include "learners/multi_label/term_selection.hpp"
#include "optimize/lbfgs.hpp"
#include "support/parallel.hpp"

namespace edml::multi_label {

namespace {

Selection calibrate_logits(Matrix<float> logits, const Matrix<float>& targets,
                           Hyperparameters hyperparameters, const SelectionParameters& parameters) {
  const auto loss = [&](std::span<const double> x, std::span<double> gradient) {
    const double slope = std::exp(x[0]);
    gradient[0] = x[0] / parameters.calibration_slope_variance;
    gradient[1] = x[1] / parameters.calibration_offset_variance;
    double total = (x[0] * gradient[0] + x[1] * gradient[1]) / 2;
    for (Index i = 0; i < logits.size(); ++i) {
      const double scaled = slope * logits.data()[i], target = targets.data()[i];
      const double residual = compute_sigmoid(scaled + x[1]) - target;
      total += compute_log_loss(scaled + x[1], target);
      gradient[0] += residual * scaled;
      gradient[1] += residual;
    }
    return total;
  };
  std::vector<double> x(2);
  Monitor uninterruptible_monitor;
  const double min_loss =
      minimize_lbfgs(loss, x, {.tolerance = 1e-6}, uninterruptible_monitor).loss;
  const double slope = std::exp(x[0]);
  for (float& logit : logits.values()) logit = static_cast<float>(slope * logit + x[1]);
  return {hyperparameters, slope, x[1], std::move(logits), min_loss};
}

}  // namespace

LinearScores fit_classes(const TrainingSet& set, const RowList& indices,
                         Hyperparameters hyperparameters, const Parameters& parameters,
                         Monitor& monitor) {
  const Bags bags = set.labeled.take(indices);
  const Matrix<float> targets = take_rows(set.targets, indices);
  WeightPrior weight_prior = {hyperparameters.feature_count, hyperparameters.variance};
  const LogisticParameters& logistic = parameters.logistic;
  LinearScores scores = fit_logistic(bags, targets, set.prior, weight_prior, logistic, monitor);
  if (!hyperparameters.uses_terms) return scores;
  Matrix<float> memberships =
      compute_bag_logits(set.sample, scores, logistic.pooling_sharpness, monitor.threads());
  for (float& value : memberships.values()) value = static_cast<float>(compute_sigmoid(value));
  for (const Index i : indices) {
    if (const Index row = set.labeled_sample_indices[i]; row >= 0)
      std::ranges::copy(set.targets.row(i), memberships.row(row).begin());
  }
  weight_prior.term_scales = select_terms(set.sample, memberships, parameters.terms);
  return fit_logistic(bags, targets, set.prior, weight_prior, logistic, monitor);
}

Pair get_fold_range(Index row_count, Index fold, const SelectionParameters& parameters) {
  return {fold * row_count / parameters.fold_count, (fold + 1) * row_count / parameters.fold_count};
}

Matrix<float> cross_validate(const TrainingSet& set, Hyperparameters hyperparameters,
                             int fold_count, const Parameters& parameters, Monitor& monitor) {
  const Index row_count = set.labeled.size();
  Matrix<float> logits(get_fold_range(row_count, fold_count - 1, parameters.selection)[1],
                       set.targets.cols());
  parallel_for(fold_count, monitor.threads(), [&](Index fold, int) {
    const auto [first, end] = get_fold_range(row_count, fold, parameters.selection);
    RowList training = make_index_range(row_count);
    const RowList held_out(training.begin() + first, training.begin() + end);
    training.erase(training.begin() + first, training.begin() + end);
    const LinearScores scores = fit_classes(set, training, hyperparameters, parameters, monitor);
    const Matrix<float> fold_logits =
        compute_bag_logits(set.labeled.take(held_out), scores,
                           parameters.logistic.pooling_sharpness, monitor.threads());
    std::ranges::copy(fold_logits.values(), &logits(first, 0));
  });
  return logits;
}

Selection select_model(const TrainingSet& set, const Parameters& parameters, Monitor& monitor) {
  const SelectionParameters& selection_parameters = parameters.selection;
  const Index row_count = set.labeled.size(), linear_count = set.feature_map.get_linear_count();
  Selection best = {.hyperparameters = {linear_count, selection_parameters.weight_variance},
                    .slope = selection_parameters.default_slope,
                    .loss = HUGE_VAL};
  if (row_count < selection_parameters.min_rows || set.targets.empty()) return best;
  const auto fold_count = static_cast<int>(std::min<Index>(
      selection_parameters.fold_count,
      ceil_div(selection_parameters.sufficient_held_out_rows * selection_parameters.fold_count,
               row_count)));
  const auto try_candidate = [&](Hyperparameters hyperparameters) {
    Matrix<float> logits = cross_validate(set, hyperparameters, fold_count, parameters, monitor);
    if (monitor.should_stop()) return false;
    Selection candidate =
        calibrate_logits(std::move(logits), set.targets, hyperparameters, selection_parameters);
    if (!(candidate.loss < best.loss - selection_parameters.min_gain)) return false;
    best = std::move(candidate);
    return true;
  };
  // Returns true if at least one step improved the loss.
  const auto search_variance = [&](double factor) {
    int step_count = 0;
    while (
        step_count < selection_parameters.max_steps &&
        try_candidate({best.hyperparameters.feature_count, best.hyperparameters.variance * factor}))
      ++step_count;
    return step_count > 0;
  };
  try_candidate(best.hyperparameters);
  const Index feature_count = set.feature_map.get_feature_count();
  if (feature_count > linear_count)
    try_candidate({feature_count, selection_parameters.weight_variance});
  if (!search_variance(selection_parameters.variance_step))
    search_variance(1 / selection_parameters.variance_step);
  // The Fourier features fit a nearly linear boundary sooner, but less precisely.
  if (const Hyperparameters selected = best.hyperparameters; selected.feature_count > linear_count)
    try_candidate({linear_count, selected.variance * selection_parameters.variance_step});
  if (const Hyperparameters selected = best.hyperparameters; set.sample.term_count > 0)
    try_candidate({selected.feature_count, selected.variance, true});
  return best;
}

}  // namespace edml::multi_label
