#include "learners/guided/metric_learning/metric_learner.hpp"

#include <cmath>

#include "learners/guided/metric_learning/selection_shift.hpp"
#include "learners/guided/metric_learning/weight_tuning.hpp"
#include "learners/guided/pseudo_labels.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

namespace {

/// `points` must be centred.
std::vector<double> compute_variance_fractions(const Points& points, Index max_rows) {
  std::vector<double> fractions(points.dims());
  for (Index i = 0; i < std::min(points.count(), max_rows); ++i) {
    for (Index j = 0; j < points.dims(); ++j) fractions[j] += points.row(i)[j] * points.row(i)[j];
  }
  normalize_sum(std::span(fractions));
  return fractions;
}

}  // namespace

MetricLearner::MetricLearner(const FitContext& context)
    : context_(context),
      parameters_(context.parameters.metric_learning),
      variance_fractions_(
          compute_variance_fractions(context.sample.points, parameters_.statistics_sample_rows)),
      sqrt_effective_columns_(
          1 / std::sqrt(std::inner_product(variance_fractions_.begin(), variance_fractions_.end(),
                                           variance_fractions_.begin(), 0.0))),
      max_dimension_count_(static_cast<double>(
          std::min(std::ssize(variance_fractions_), parameters_.max_dimensions))),
      supervised_relevance_(variance_fractions_.size(), 1),
      weights_(supervised_relevance_),
      gaussian_weights_(supervised_relevance_),
      tuned_factors_(supervised_relevance_) {
  if (context.supervised_rows.empty() || context.monitor.should_stop()) return;
  relevance_estimator_.emplace(context.sample, context.supervised_rows, parameters_,
                               context.monitor.threads());
  supervised_relevance_ = relevance_estimator_->estimate_from_supervision(context.supervision);
}

double MetricLearner::compute_reliability(double threshold) const {
  const auto degrees_of_freedom =
      static_cast<double>(std::ssize(context_.supervised_rows) - context_.supervision.class_count);
  threshold *= context_.evidence_scale;
  return degrees_of_freedom > 0 ? std::max(1 - threshold / degrees_of_freedom, 0.0) : 0;
}

double MetricLearner::update_weights(const std::vector<double>& relevance, double reliability) {
  reliability *= std::lerp(parameters_.low_coverage_reliability, 1.0, context_.coverage);
  double mean_squared_log = 1e-12;
  for (std::size_t j = 0; j < relevance.size(); ++j)
    mean_squared_log += variance_fractions_[j] * std::pow(std::log(relevance[j]), 2);
  const double heterogeneity =
      std::max(1 - parameters_.min_log_relevance_rms / std::sqrt(mean_squared_log), 0.0);
  reliability *= heterogeneity;
  for (std::size_t j = 0; j < relevance.size(); ++j) {
    weights_[j] =
        tuned_factors_[j] * std::pow(relevance[j], reliability * parameters_.relevance_exponent);
    gaussian_weights_[j] =
        tuned_factors_[j] *
        std::pow(relevance[j], reliability * parameters_.gaussian_relevance_exponent);
  }
  return heterogeneity;
}

MetricSpace MetricLearner::project_sample(Index cluster_count, const Points& means) {
  const ScaledSample& sample = context_.sample;
  const int threads = context_.monitor.threads();
  const Index column_count = sample.points.dims();
  const Index requested_dimensions =
      ceil_div(static_cast<Index>(parameters_.dimensions_per_cluster *
                                  static_cast<double>(cluster_count)),
               16) *
      16;
  const Index max_dimensions =
      column_count > parameters_.max_narrow_columns && context_.monitor.should_stop()
          ? parameters_.dimensions_after_stop
          : std::clamp(requested_dimensions, parameters_.min_dimensions,
                       parameters_.max_dimensions);
  const Index dimension_count = std::min({max_dimensions, column_count, sample.points.count()});
  const int iterations = axes_.empty() ? parameters_.subspace_iterations : 1;
  axes_ = dimension_count == column_count
              ? Matrix<double>::identity(dimension_count)
              : sample.covariance
                    .compute_axes(weights_, dimension_count, iterations, axes_, context_.monitor)
                    .vectors;
  MetricSpace space = make_metric_space(
      sample.points, make_weighted_projection(axes_, weights_, means), parameters_, threads);
  if (auto correction =
          fit_shift_correction(space.linear_points, context_.supervision, parameters_))
    return compose_projection(space, std::move(*correction), parameters_, threads);
  return space;
}

MetricSpace MetricLearner::learn_from_supervision() {
  const SampledSupervision& supervision = context_.supervision;
  const int threads = context_.monitor.threads();
  update_weights(
      supervised_relevance_,
      compute_reliability(parameters_.relevance_evidence_threshold * sqrt_effective_columns_));
  MetricSpace space =
      project_sample(std::max<Index>(supervision.class_count, context_.n_clusters), {});
  const double reliability =
      compute_reliability(parameters_.whitening_evidence_threshold * max_dimension_count_);
  if (reliability == 0) return space;
  const Scatter within_class = compute_supervised_scatter(space.linear_points, supervision);
  if (within_class.degrees_of_freedom < 1) return space;
  space =
      whiten_space(space, within_class, 1 - reliability * parameters_.initial_whitening_strength,
                   parameters_, threads);
  return scale_by_discriminability(
      space, compute_supervised_scatter(space.linear_points, supervision),
      1 - reliability * parameters_.discriminant_strength, parameters_, threads);
}

MetricSpace MetricLearner::learn_from_clusters(const Responsibilities& responsibilities) {
  const Points& points = context_.sample.points;
  const PseudoLabelParameters& pseudo_labels = context_.parameters.pseudo_labels;
  Monitor& monitor = context_.monitor;
  const int threads = monitor.threads();
  // Clusters tend to confirm themselves, so rows without supervision are down-weighted.
  Responsibilities weights = responsibilities;
  for (float& weight : weights.values())
    weight *= static_cast<float>(parameters_.unsupervised_row_weight);
  for (const Index row : context_.supervised_rows)
    std::ranges::copy(responsibilities.row(row), weights.row(row).begin());
  const std::vector<double> relevance = relevance_estimator_
                                            ? relevance_estimator_->estimate_from_clusters(weights)
                                            : supervised_relevance_;
  // If the univariate relevances are nearly equal, as in an embedding, tuning gains nothing either.
  const bool is_heterogeneous =
      update_weights(relevance, 1) > parameters_.min_tuning_heterogeneity || !relevance_estimator_;
  const bool is_well_separated =
      compute_mean_confidence(responsibilities) > parameters_.max_tuning_confidence;
  if (const double reliability =
          compute_reliability(parameters_.tuning_evidence_threshold * sqrt_effective_columns_);
      is_heterogeneous && !is_well_separated && reliability > 0 &&
      has_training_capacity(responsibilities.cols(), parameters_.max_tuning_rows, pseudo_labels) &&
      !std::exchange(is_tuned_, true) && !monitor.should_stop()) {
    const RowList rows = select_training_rows(context_.supervision, responsibilities,
                                              parameters_.max_tuning_rows, pseudo_labels);
    tuned_factors_ = tune_column_weights(take_rows(points, rows), weights_,
                                         take_rows(responsibilities, rows), parameters_, monitor);
    for (double& factor : tuned_factors_) factor = std::pow(factor, reliability);
    update_weights(relevance, 1);
  }

  const SparseMembership members(weights);
  MetricSpace space =
      project_sample(responsibilities.cols(), compute_cluster_means(points, members, threads));
  if (monitor.should_stop()) return space;
  return whiten_space(space, compute_within_scatter(space.linear_points, members, threads),
                      1 - parameters_.later_whitening_strength, parameters_, threads);
}

Points MetricLearner::project_for_gaussians(const MetricSpace& space,
                                            const SparseMembership& members) const {
  const ScaledSample& sample = context_.sample;
  const int threads = context_.monitor.threads();
  if (sample.points.dims() > parameters_.max_narrow_columns)
    return project_on_principal_axes(space.points, parameters_.gaussian_dimensions, parameters_,
                                     threads)
        .linear_points;
  auto axes = sample.covariance
                  .compute_axes(gaussian_weights_, parameters_.gaussian_dimensions, 1, axes_,
                                context_.monitor)
                  .vectors;
  const Points means = compute_cluster_means(sample.points, members, threads);
  return make_metric_space(sample.points,
                           make_weighted_projection(std::move(axes), gaussian_weights_, means),
                           parameters_, threads)
      .linear_points;
}

}  // namespace edml::guided
