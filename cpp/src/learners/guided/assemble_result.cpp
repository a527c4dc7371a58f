#include "learners/guided/assemble_result.hpp"

#include <cmath>

#include "learners/guided/calibration/novelty.hpp"
#include "learners/guided/cluster_matching.hpp"
#include "learners/guided/distillation/distillation.hpp"
#include "learners/guided/model_format.hpp"
#include "model/cluster_matching.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

namespace {

/// Returns each column's squared weight in the projection times its between-cluster sum of squares,
/// normalised to sum to 1.
std::vector<double> compute_feature_importances(const ScaledSample& sample,
                                                const MetricSpace& space,
                                                const SparseMembership& members, int threads) {
  const Points means = compute_cluster_means(sample.points, members, threads);
  const auto& sizes = members.sizes();
  std::vector<double> importances(sample.points.dims());
  for (Index j = 0; j < sample.points.dims(); ++j) {
    double squared_weight = 1e-20, between_squares = 1e-9;
    for (Index i = 0; i < space.projection.rows(); ++i)
      squared_weight += space.projection(i, j) * space.projection(i, j);
    for (Index c = 0; c < means.count(); ++c)
      between_squares += sizes[c] * means.row(c)[j] * means.row(c)[j];
    importances[j] = sample.scaling.linear.scale[j] != 0 ? squared_weight * between_squares : 0;
  }
  normalize_sum(std::span(importances));
  return importances;
}

/// Returns a model whose clusters are in training order, and have no classes yet.
GuidedModel::State build_model_state(DataView data, const PreprocessedData& preprocessed,
                                     const TrainingResult& training,
                                     const DistillationResult& distilled,
                                     const CalibrationParameters& parameters, int threads) {
  const ScaledSample& sample = preprocessed.sample;
  const MetricSpace& space = training.space;
  const Responsibilities& responsibilities = training.responsibilities;
  GuidedModel::State state = {.scaling = sample.scaling,
                              .projection = space.projection,
                              .normalization_exponent = space.normalization_exponent,
                              .expansion = distilled.expansion,
                              .forest = training.forest.forest,
                              .link = distilled.link,
                              .importances = compute_feature_importances(
                                  sample, space, SparseMembership(responsibilities), threads),
                              .linear_scale = sample.scaling.linear.scale};
  NoveltyCalibration novelty = calibrate_novelty(space.points, distilled, parameters, threads);
  state.novelty_threshold = novelty.threshold;
  state.reference_log_distances = std::move(novelty.reference_log_distances);
  const std::span sample_rows(preprocessed.row_sample.rows());
  const auto range_rows =
      sample_rows.first(std::min(std::ssize(sample_rows), parameters.sample_rows));
  // The ranges raise the false positive rate by at most a tenth.
  state.column_ranges = fit_column_ranges(remove_clipping(sample.scaling).apply(data, range_rows),
                                          parameters.novelty_quantile / 10);
  for (Index i = 0; i < space.projection.rows(); ++i) {
    state.projected_mean.push_back(static_cast<float>(std::inner_product(
        sample.means.begin(), sample.means.end(), space.projection.row(i).begin(), 0.0)));
  }
  // The forest was grown on centred rows.
  for (Forest::Node& node : state.forest.nodes) {
    if (node.threshold != Forest::leaf_threshold)
      node.threshold += static_cast<float>(sample.means[node.column]);
  }
  // A log transform is linearised at the sample mean.
  for (Index j = 0; j < space.projection.cols(); ++j) {
    if (const double log_scale = sample.scaling.log_scale[j]; log_scale != 0)
      state.linear_scale[j] *= log_scale * std::exp(-std::abs(sample.means[j]) / log_scale);
  }
  state.cluster_classes.assign(responsibilities.cols(), unlabelled);
  return state;
}

/// Returns the model's prediction for every row of `data`. The sample's `scores` equal the model's
/// up to rounding, so if every row was sampled, only near-ties are predicted again. Rounding
/// can move a row across a threshold of a forest, so then all are.
Labels predict_all_rows(DataView data, const RowSample& row_sample, const Scores& scores,
                        const GuidedModel::State& state, int threads) {
  const GuidedModel model(state);
  if (!row_sample.is_complete() || !state.forest.empty())
    return model.predict(data, {.threads = threads});
  Matrix<float> absolute_weights = state.expansion.weights;
  for (float& weight : absolute_weights.values()) weight = std::abs(weight);
  const auto tolerance =
      static_cast<float>(1e-3 + 2e-5 * std::ranges::max(compute_column_sums(absolute_weights)));
  const Labels assignments = argmax(scores, threads);
  Labels labels;
  RowList tied_rows;
  for (Index row = 0; row < data.rows(); ++row) {
    const Index index = row_sample.find_index(row);
    const float tie_threshold = scores(index, assignments[index]) - tolerance;
    labels.push_back(assignments[index]);
    if (std::ranges::count_if(scores.row(index),
                              [&](float score) { return score >= tie_threshold; }) > 1)
      tied_rows.push_back(row);
  }
  parallel_blocks(std::ssize(tied_rows), 96, threads, [&](Index first, Index count, int) {
    const auto rows = std::span(tied_rows).subspan(first, count);
    for (Index i = 0; const auto cluster : model.predict(copy_rows(data, rows), {.threads = 1}))
      labels[rows[i++]] = cluster;
  });
  return labels;
}

/// Reorders the clusters in `order` so that each keeps its warm-start id: by its class if it has
/// one, and otherwise by overlap. The rest take the lowest free ids. Unused ids hold -1.
RowList apply_warm_start_order(const RowList& order, const Labels& classes, const Labels& labels,
                               const Labels& previous_labels, const Labels& previous_classes,
                               double min_overlap) {
  Labels class_matches(previous_classes.size(), -1);
  for (const Index c : order) {
    const Index id = std::ranges::find(previous_classes, classes[c]) - previous_classes.begin();
    if (classes[c] >= 0 && id < std::ssize(previous_classes))
      class_matches[id] = std::max(class_matches[id], static_cast<std::int32_t>(c));
  }
  const Labels matches =
      match_clusters(labels, previous_labels, min_overlap, std::move(class_matches));
  RowList new_order(matches.begin(), matches.end());
  for (const Index c : order) {
    if (std::ranges::find(matches, c) != matches.end()) continue;
    if (const auto free_slot = std::ranges::find(new_order, -1); free_slot != new_order.end()) {
      *free_slot = c;
    } else {
      new_order.push_back(c);
    }
  }
  while (new_order.back() < 0) new_order.pop_back();
  return new_order;
}

/// Returns each column's cluster id, or -1. `order` holds each id's column, or -1.
Labels invert_cluster_order(const RowList& order, Index column_count) {
  Labels cluster_ids(column_count, -1);
  for (std::int32_t id = 0; id < std::ssize(order); ++id) {
    if (order[id] >= 0) cluster_ids[order[id]] = id;
  }
  return cluster_ids;
}

/// Permutes the clusters of the model and of its scores by `order`, except for their classes.
void reorder_model_clusters(AssembledModel& assembled, const RowList& order) {
  GuidedModel::State& state = assembled.state;
  const auto permute = [&]<class T>(std::span<const T> values, T fill_value) {
    std::vector<T> permuted;
    for (const Index column : order) permuted.push_back(column < 0 ? fill_value : values[column]);
    return permuted;
  };
  KernelExpansion& expansion = state.expansion;
  const Labels cluster_ids = invert_cluster_order(order, std::ssize(expansion.bias));
  state.reference_log_distances =
      permute(std::span<const float>(state.reference_log_distances), 0.F);
  expansion.bias =
      permute(std::span<const float>(expansion.bias), model_format::unused_cluster_score);
  for (Index landmark = 0; auto& output : expansion.output_indices) {
    if (cluster_ids[output] < 0) expansion.weights(landmark, 0) = 0;
    output = std::max(cluster_ids[output], 0);
    ++landmark;
  }
  const auto permute_columns = [&](Matrix<float>& values, float fill_value) {
    const Matrix<float> old_values = std::exchange(values, {values.rows(), std::ssize(order)});
    for (Index i = 0; i < old_values.rows(); ++i)
      std::ranges::copy(permute(old_values.row(i), fill_value), values.row(i).begin());
  };
  permute_columns(assembled.scores, model_format::unused_cluster_score);
  permute_columns(state.forest.leaf_scores, 0);
  if (expansion.output_indices.empty()) permute_columns(expansion.weights, 0);
}

/// Returns the class of the labelled cluster that is nearest to each discovered one.
Labels find_nearest_classes(const MetricSpace& space, const Labels& assignments,
                            const Labels& classes, int threads) {
  const Index cluster_count = std::ssize(classes);
  const auto members = group_rows_by_label(assignments, cluster_count);
  Points means =
      compute_cluster_means(space.points, SparseMembership(assignments, cluster_count), threads);
  // Otherwise a diffuse cluster, whose mean is near the origin, would be nearest to every other.
  normalize_points(means, space.normalization_exponent);
  Labels nearest_classes(cluster_count, unlabelled);
  for (Index c = 0; c < cluster_count; ++c) {
    if (classes[c] >= 0 || members[c].empty()) continue;
    const Index nearest = std::ranges::min(make_index_range(cluster_count), {}, [&](Index other) {
      return classes[other] < 0 || members[other].empty()
                 ? HUGE_VALF
                 : simd::kernels().compute_squared_distance(means.row(c), means.row(other),
                                                            means.stride());
    });
    nearest_classes[c] = classes[nearest];
  }
  return nearest_classes;
}

}  // namespace

AssembledModel assemble_result(DataView data, const Supervision& supervision,
                               const PreprocessedData& preprocessed, const TrainingResult& training,
                               const GuidedOptions& options, const Labels& warm_start_labels,
                               const GuidedParameters& parameters, Monitor& monitor,
                               GuidedResult& result) {
  const Points& points = training.space.points;
  const int threads = monitor.threads();
  const auto cluster_count = static_cast<int>(training.responsibilities.cols());
  const auto& [row_sample, sampled_supervision, sample, outlier_rows] = preprocessed;
  const Index supervised_row_count = std::ssize(sampled_supervision.find_supervised_rows());
  DistillationResult distilled =
      distill_clusters(points, training.responsibilities, training.forest.scores,
                       supervised_row_count, parameters.distillation, monitor);
  GuidedModel::State state =
      build_model_state(data, preprocessed, training, distilled, parameters.calibration, threads);
  result.labels = predict_all_rows(data, row_sample, distilled.scores, state, threads);
  std::ranges::copy(training.cluster_classes, state.cluster_classes.begin());
  // With fewer clusters than classes, the labels were used as must-links, and now vote for classes.
  if (training.cluster_classes.empty()) {
    const ClusterMatching naming =
        match_clusters_to_classes(result.labels, cluster_count, supervision.labels);
    for (Index c = 0; c < cluster_count; ++c)
      state.cluster_classes[c] = naming.classes[naming.new_indices[c]];
  }

  // Removing an empty cluster changes no prediction. One that has a class is kept.
  Labels classes = state.cluster_classes;
  // The entries that matched no row follow the trained clusters, and get unused ids in the model.
  for (std::int32_t entry = 0; entry < options.class_evidence.entry_count; ++entry) {
    if (std::ranges::find(classes, entry) == classes.end()) classes.push_back(entry);
  }
  RowList sizes(classes.size()), order = make_index_range(std::ssize(classes));
  for (const auto cluster : result.labels) ++sizes[cluster];
  std::erase_if(order, [&](Index c) { return sizes[c] == 0 && classes[c] < 0; });
  std::ranges::stable_sort(
      order, {}, [&](Index c) { return std::tuple(classes[c] < 0, classes[c], -sizes[c]); });
  if (!warm_start_labels.empty()) {
    order = apply_warm_start_order(order, classes, take(result.labels, row_sample.rows()),
                                   warm_start_labels, options.start_classes,
                                   parameters.min_warm_start_overlap);
  }
  state.cluster_classes.clear();
  for (Index& column : order) {
    state.cluster_classes.push_back(column < 0 ? unlabelled : classes[column]);
    if (column >= cluster_count) column = -1;
  }
  const Labels cluster_ids = invert_cluster_order(order, cluster_count);
  for (auto& cluster : result.labels) cluster = cluster_ids[cluster];
  AssembledModel assembled = {std::move(state), std::move(distilled.scores), order};
  reorder_model_clusters(assembled, order);
  result.nearest_classes =
      find_nearest_classes(training.space, take(result.labels, row_sample.rows()),
                           assembled.state.cluster_classes, threads);
  return assembled;
}

}  // namespace edml::guided
