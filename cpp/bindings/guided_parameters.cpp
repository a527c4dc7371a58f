#include "guided_parameters.hpp"

#include <variant>

#include "support/require.hpp"

namespace edml::bindings {

namespace {

using FieldPointer = std::variant<double*, Index*, int*>;

std::map<std::string, FieldPointer> get_fields(guided::GuidedParameters& parameters) {
#define EDML_FIELD(name)    \
  {                         \
    #name, &parameters.name \
  }
  return {
      EDML_FIELD(preprocessing.min_misfit_before_log),
      EDML_FIELD(preprocessing.binary_column_range),
      EDML_FIELD(metric_learning.max_euclidean_dimensions),
      EDML_FIELD(metric_learning.min_angular_dimensions),
      EDML_FIELD(metric_learning.relevance_evidence_threshold),
      EDML_FIELD(metric_learning.tuning_evidence_threshold),
      EDML_FIELD(metric_learning.whitening_evidence_threshold),
      EDML_FIELD(metric_learning.relevance_floor),
      EDML_FIELD(metric_learning.dispersion_relevance_weight),
      EDML_FIELD(metric_learning.min_log_relevance_rms),
      EDML_FIELD(metric_learning.low_coverage_reliability),
      EDML_FIELD(metric_learning.relevance_exponent),
      EDML_FIELD(metric_learning.gaussian_relevance_exponent),
      EDML_FIELD(metric_learning.unsupervised_row_weight),
      EDML_FIELD(metric_learning.initial_whitening_strength),
      EDML_FIELD(metric_learning.discriminant_strength),
      EDML_FIELD(metric_learning.later_whitening_strength),
      EDML_FIELD(metric_learning.min_tuning_heterogeneity),
      EDML_FIELD(metric_learning.tuning_log_factor_stddev),
      EDML_FIELD(discovery.neighbors_per_sqrt_row),
      EDML_FIELD(discovery.edge_weight_decay),
      EDML_FIELD(discovery.modularity_resolution),
      EDML_FIELD(discovery.low_dim_threshold),
      EDML_FIELD(discovery.low_dim_exponent),
      EDML_FIELD(discovery.low_dim_bias),
      EDML_FIELD(discovery.low_dim_cut_weight),
      EDML_FIELD(discovery.low_dim_density_drop_weight),
      EDML_FIELD(discovery.high_dim_bias),
      EDML_FIELD(discovery.high_dim_volume_weight),
      EDML_FIELD(discovery.high_dim_boundary_weight),
      EDML_FIELD(discovery.high_dim_density_drop_weight),
      EDML_FIELD(discovery.instability_weight),
      EDML_FIELD(discovery.homogeneous_conductance),
      EDML_FIELD(discovery.max_density_drop),
      EDML_FIELD(discovery.disconnected_bias),
      EDML_FIELD(discovery.disconnected_separation_weight),
      EDML_FIELD(discovery.disconnected_volume_weight),
      EDML_FIELD(discovery.constraint_log_odds),
      EDML_FIELD(discovery.different_label_penalty),
      EDML_FIELD(discovery.same_label_log_odds),
      EDML_FIELD(discovery.fair_missing_label_weight),
      EDML_FIELD(discovery.omitted_missing_label_weight),
      EDML_FIELD(discovery.half_omission_log_odds),
      EDML_FIELD(discovery.null_must_link_scale),
      EDML_FIELD(discovery.max_must_link_deficit),
      EDML_FIELD(discovery.max_log_odds_with_cannot_link),
      EDML_FIELD(discovery.min_log_odds_with_must_link),
      EDML_FIELD(discovery.min_label_density_ratio),
      EDML_FIELD(discovery.min_exhaustive_excess),
      EDML_FIELD(discovery.closed_world_offset),
      EDML_FIELD(discovery.seen_mass_exponent),
      EDML_FIELD(discovery.fair_sample_bias),
      EDML_FIELD(discovery.concentration_weight),
      EDML_FIELD(discovery.omission_weight),
      EDML_FIELD(discovery.unlabeled_fraction_weight),
      EDML_FIELD(discovery.fixed_count_size_weight),
      EDML_FIELD(discovery.size_weighting_log_odds),
      EDML_FIELD(refinement.half_density_rows_per_cluster),
      EDML_FIELD(refinement.pseudo_label_weight_per_class),
      EDML_FIELD(refinement.sparse_propagation_steps),
      EDML_FIELD(refinement.dense_propagation_steps),
      EDML_FIELD(refinement.sparse_size_prior_exponent),
      EDML_FIELD(refinement.propagation_score_floor),
      EDML_FIELD(refinement.kernel_gamma),
      EDML_FIELD(refinement.kernel_penalty),
      EDML_FIELD(refinement.sparse_covariance_shrinkage),
      EDML_FIELD(refinement.dense_covariance_shrinkage),
      EDML_FIELD(refinement.propagation_inverse_temperature),
      EDML_FIELD(refinement.kernel_inverse_temperature),
      EDML_FIELD(refinement.lda_inverse_temperature),
      EDML_FIELD(refinement.qda_inverse_temperature),
      EDML_FIELD(refinement.sparse_propagation_weight),
      EDML_FIELD(refinement.dense_kernel_weight),
      EDML_FIELD(refinement.sparse_lda_weight),
      EDML_FIELD(refinement.dense_lda_weight),
      EDML_FIELD(refinement.sparse_qda_weight),
      EDML_FIELD(refinement.dense_qda_weight),
      EDML_FIELD(refinement.weight_doubling_mixing),
      EDML_FIELD(refinement.max_initial_mixing),
      EDML_FIELD(refinement.graph_smoothing_weight),
      EDML_FIELD(refinement.log_size_error_variance),
      EDML_FIELD(refinement.half_balancing_cluster_count),
      EDML_FIELD(forest.column_fraction),
      EDML_FIELD(forest.prior_weight),
      EDML_FIELD(forest.prior_precision),
      EDML_FIELD(distillation.kernel_gamma),
      EDML_FIELD(distillation.kernel_penalty),
      EDML_FIELD(calibration.fold_count),
      EDML_FIELD(calibration.prior_intercept),
      EDML_FIELD(calibration.unlabeled_prior_intercept),
      EDML_FIELD(calibration.prior_slope),
      EDML_FIELD(calibration.exhaustive_penalty),
      EDML_FIELD(calibration.offset_stddev),
      EDML_FIELD(calibration.interval_offset_stddev),
      EDML_FIELD(training_loop.half_coverage_fraction),
      EDML_FIELD(training_loop.full_coverage_evidence_scale),
      EDML_FIELD(likelihood.prior_label_noise),
      EDML_FIELD(likelihood.prior_constraint_noise),
      EDML_FIELD(likelihood.noise_pseudo_count),
      EDML_FIELD(likelihood.log2_temperature_stddev),
      EDML_FIELD(pseudo_labels.discovered_cluster_fraction),
  };
#undef EDML_FIELD
}

}  // namespace

guided::GuidedParameters make_guided_parameters(const ParameterValues& overrides) {
  guided::GuidedParameters parameters;
  if (overrides.empty()) return parameters;
  const auto fields = get_fields(parameters);
  for (const auto& entry : overrides) {
    require(fields.contains(entry.first), "unknown hyperparameter ", entry.first);
    std::visit([&]<class T>(T* field) { *field = static_cast<T>(entry.second); },
               fields.at(entry.first));
  }
  return parameters;
}

ParameterValues get_default_guided_parameters() {
  guided::GuidedParameters parameters;
  ParameterValues values;
  for (const auto& [name, field] : get_fields(parameters))
    values[name] = std::visit([](const auto* value) { return static_cast<double>(*value); }, field);
  return values;
}

}  // namespace edml::bindings
