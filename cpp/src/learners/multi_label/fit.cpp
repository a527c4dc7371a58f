// The multi-label fit: the classes' regressions, an unsupervised clustering, and regressions for
// the clusters that no class explains. docs/multi-label.md gives the method.
#include "learners/multi_label/diagnostics.hpp"
#include "learners/multi_label/discovery.hpp"
#include "learners/multi_label/model.hpp"
#include "model/reduced_model.hpp"

namespace edml {

namespace multi_label {

namespace {

/// Appends a cluster to `state` for each column of `scores`, with log-odds scaled as in
/// `selection`.
void append_clusters(const LinearScores& scores, const Selection& selection, double sharpness,
                     MultiLabelModel::State& state) {
  const Matrix<float> previous = std::move(state.scores.weights);
  Matrix<float>& weights = state.scores.weights;
  weights = Matrix<float>(std::max(previous.rows(), scores.weights.rows()),
                          previous.cols() + scores.weights.cols());
  for (Index j = 0; j < previous.rows(); ++j)
    std::ranges::copy(previous.row(j), weights.row(j).begin());
  for (Index c = 0; c < scores.weights.cols(); ++c) {
    for (Index j = 0; j < scores.weights.rows(); ++j)
      weights(j, previous.cols() + c) = static_cast<float>(selection.slope * scores.weights(j, c));
    state.scores.bias.push_back(
        static_cast<float>(selection.slope * scores.bias[c] + selection.offset));
    // This makes the pooling of the scaled log-odds equal to the scaling of the pooled ones.
    state.pooling_sharpness.push_back(sharpness / selection.slope);
  }
}

GuidedResult cluster_without_labels(DataView data, const MultiLabelSupervision& supervision,
                                    const GuidedOptions& options, Control control,
                                    Monitor& monitor) {
  control.time_limit = monitor.get_remaining_seconds();
  return fit_guided(data, supervision.constraints,
                    {.n_clusters = options.n_clusters,
                     .seed = options.seed,
                     .sample_size = options.sample_size,
                     // The novelty scores need clusters, even if none is to be discovered.
                     .resolution = options.resolution > 0 ? options.resolution : 1,
                     .profiles = options.profiles,
                     .embeddings = options.embeddings,
                     .one_unit = options.one_unit},
                    control);
}

MultiLabelResult fit(DataView data, const MultiLabelSupervision& supervision,
                     const GuidedOptions& options, const Control& control,
                     const std::optional<Passages>& passages) {
  const Parameters parameters;
  Parameters brief_parameters;
  brief_parameters.logistic.max_iterations = parameters.brief_iterations;
  const double sharpness = parameters.logistic.pooling_sharpness;
  Monitor monitor(control);
  TrainingSet set = make_training_set(data, supervision, passages, options, parameters, monitor);
  monitor.report_progress(0.1);
  // The final regressions ignore a stop request, because the model needs their results.
  Monitor uninterruptible_monitor({.threads = control.threads});
  const Selection selection = select_model(set, parameters, monitor);
  const LinearScores class_scores =
      fit_classes(set, make_index_range(set.labeled.size()), selection.hyperparameters,
                  monitor.should_stop() ? brief_parameters : parameters, uninterruptible_monitor);
  monitor.report_progress(0.4);

  GuidedResult clustering = cluster_without_labels(data, supervision, options,
                                                   make_stage_control(control, 0.4, 0.9), monitor);
  MultiLabelModel::State state = {clustering.model, set.feature_map};
  append_clusters(class_scores, selection, sharpness, state);
  state.scores.term_weights = class_scores.term_weights;
  for (float& weight : state.scores.term_weights.values)
    weight *= static_cast<float>(selection.slope);
  const Matrix<float> class_logits =
      supervision.class_count == 0
          ? Matrix<float>()
          : compute_bag_logits(set.sample, state.scores, sharpness / selection.slope,
                               control.threads);
  const Matrix<float> targets =
      find_unexplained_clusters(clustering.labels, set, class_logits, options);
  if (!targets.empty()) {
    const WeightPrior weight_prior = {set.feature_map.get_feature_count(),
                                      parameters.discovered_weight_variance};
    const ClassPrior prior = make_constant_prior(targets, set.feature_map.get_linear_count());
    append_clusters(fit_logistic(set.sample, targets, prior, weight_prior,
                                 brief_parameters.logistic, uninterruptible_monitor),
                    {}, sharpness, state);
  }
  if (state.scores.weights.rows() == set.feature_map.get_linear_count()) {
    set.feature_map.drop_fourier_features();
    state.feature_map = set.feature_map;
  }
  state.cluster_classes = make_singleton_labels(supervision.class_count);
  state.cluster_classes.resize(state.scores.bias.size(), unlabelled);
  state.importances = compute_importances(data, set, state.scores);

  MultiLabelResult result;
  result.model = std::make_shared<MultiLabelModel>(std::move(state));
  result.memberships =
      predict_membership(*result.model, data, {.threads = control.threads}, passages);
  for (Index i = 0; i < data.rows(); ++i) {
    const auto row = result.memberships.row(i);
    result.labels.push_back(static_cast<std::int32_t>(std::ranges::max_element(row) - row.begin()));
  }
  result.questions = std::move(clustering.questions);
  result.wild_rows = std::move(clustering.wild_rows);
  result.used_profiles = set.feature_map.normalizes_counts();
  result.nearest_classes.assign(result.model->n_clusters(), unlabelled);
  result.stop_reason = monitor.get_stop_reason_or(clustering.stop_reason);
  estimate_precisions(set, selection, parameters, result);
  update_uncertainties(supervision.rows, result);
  monitor.report_progress(1);
  return result;
}

}  // namespace

}  // namespace multi_label

MultiLabelResult fit_multi_label(DataView data, const MultiLabelSupervision& supervision,
                                 const GuidedOptions& options, const Control& control,
                                 const std::optional<Passages>& passages) {
  return multi_label::fit(data, supervision, options, control, passages);
}

MultiLabelResult fit_multi_label(SparseView data, const MultiLabelSupervision& supervision,
                                 const GuidedOptions& options, const Control& control) {
  constexpr double reduction_fraction = 0.5;
  Monitor monitor(make_stage_control(control, 0, reduction_fraction));
  auto dense = multi_label::densify_arguments(data, supervision, options, monitor);
  Control fit_control = make_stage_control(control, reduction_fraction, 1);
  fit_control.time_limit = monitor.get_remaining_seconds();
  MultiLabelResult result =
      fit_multi_label(dense.get_rows(), dense.supervision, dense.options, fit_control);
  result.stop_reason = monitor.get_stop_reason_or(result.stop_reason);
  if (dense.reduction) {
    result.used_profiles = dense.reduction->scaling().row_total > 0;
    result.model = std::make_shared<ReducedModel>(std::move(*dense.reduction), result.model);
  }
  return result;
}

}  // namespace edml
