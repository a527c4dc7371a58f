#include "learners/guided/model.hpp"

#include <cfloat>
#include <cmath>

#include "cluster/prototypes.hpp"
#include "edml/limits.hpp"
#include "edml/supervision.hpp"
#include "learners/guided/calibration/novelty.hpp"
#include "learners/guided/metric_learning/space.hpp"
#include "model/outputs.hpp"

namespace edml::guided {

namespace {

GuidedModel::State read_guided_state(const Archive& archive) {
  GuidedModel::State state;
  state.linear_scale = archive.vector<double>("scale");
  const Index column_count = std::ssize(state.linear_scale);
  Scaling& scaling = state.scaling;
  Archive::expect(column_count >= 1 && column_count <= limits::columns &&
                      column_count == archive.matrix<double>("curve_offset", 1).cols(),
                  "scale");
  state.projection = archive.matrix<double>("projection", Archive::any, column_count);
  const Index dimension_count = state.projection.rows();
  Archive::expect(dimension_count >= 1 && dimension_count <= column_count, "projection");
  scaling.linear = {archive.vector<double>("curve_offset", column_count),
                    archive.vector<double>("curve_scale", column_count)};
  scaling.log_scale = archive.vector<double>("curve_gain", column_count);
  state.importances = archive.vector<double>("importances", column_count);
  if (archive.has("offset")) {
    state.linear_offset = archive.vector<double>("offset", column_count);
    state.projected_mean.resize(dimension_count);
  } else {
    scaling.row_total = archive.number<double>("row_total");
    scaling.low = archive.vector<float>("low", column_count);
    scaling.high = archive.vector<float>("high", column_count);
    state.projected_mean = archive.vector<float>("centre", dimension_count);
    state.normalization_exponent = archive.number<double>("angularity");
    Archive::expect(state.normalization_exponent >= 0 && state.normalization_exponent <= 1,
                    "angularity");
    state.novelty_threshold = archive.number<double>("familiar");
  }

  state.cluster_classes = archive.vector<std::int32_t>("cluster_classes");
  const Index cluster_count = std::ssize(state.cluster_classes);
  Archive::expect(cluster_count >= 1 && cluster_count <= limits::clusters, "cluster_classes");
  const auto class_range = std::ranges::minmax(state.cluster_classes);
  Archive::expect(class_range.min >= unlabelled && class_range.max < limits::clusters,
                  "cluster_classes");

  KernelExpansion& expansion = state.expansion;
  expansion.landmarks = load_points(archive, "landmarks", dimension_count, 4 * limits::landmarks);
  if (archive.has("outputs")) {
    expansion.output_indices = archive.vector<std::int32_t>("outputs", expansion.landmarks.count());
    const auto [min_output, max_output] = std::ranges::minmax(expansion.output_indices);
    Archive::expect(min_output >= 0 && max_output < cluster_count, "outputs");
  }
  expansion.weights = archive.matrix<float>("weights", expansion.landmarks.count(),
                                            expansion.output_indices.empty() ? cluster_count : 1);
  expansion.bias = archive.vector<float>("bias", cluster_count);
  state.forest = Forest::load(archive, column_count, cluster_count);
  if (state.novelty_threshold)
    state.reference_log_distances = archive.vector<float>("usual_gaps", cluster_count);
  expansion.gamma = archive.number<double>("steepness");
  Archive::expect(expansion.gamma > 0 && expansion.gamma < 1e6, "steepness");
  if (archive.has("link")) {
    const auto link = archive.vector<double>("link", 2);
    Archive::expect(
        (link[0] == 0 || (link[0] > 1e-6 && link[0] < 1)) && link[1] > 0 && link[1] < 1e6, "link");
    state.link = {link[0], link[1]};
  }
  if (archive.has("link_factors")) {
    state.link.cluster_factors = archive.vector<float>("link_factors", cluster_count);
    const auto factor_range = std::ranges::minmax(state.link.cluster_factors);
    Archive::expect(factor_range.min > 1e-6F && factor_range.max < 1e6F, "link_factors");
  }
  state.column_ranges = ColumnRanges::load(archive, column_count);
  return state;
}

}  // namespace

GuidedModel::GuidedModel(State state)
    : state_(std::move(state)),
      unclipped_scaling_(remove_clipping(state_.scaling)),
      projection_(state_.projection) {
  landmarks_.assign(state_.expansion.landmarks);
}

GuidedModel::GuidedModel(const Archive& archive) : GuidedModel(read_guided_state(archive)) {}

void GuidedModel::store(Archive& archive) const {
  archive.put_vector("scale", state_.linear_scale);
  archive.put("projection", state_.projection);
  archive.put_vector("curve_offset", state_.scaling.linear.offset);
  archive.put_vector("curve_scale", state_.scaling.linear.scale);
  archive.put_vector("curve_gain", state_.scaling.log_scale);
  archive.put_vector("importances", state_.importances);
  archive.put_vector("cluster_classes", state_.cluster_classes);
  archive.put("landmarks", state_.expansion.landmarks.to_matrix());
  archive.put("weights", state_.expansion.weights);
  if (!state_.expansion.output_indices.empty())
    archive.put_vector("outputs", state_.expansion.output_indices);
  archive.put_vector("bias", state_.expansion.bias);
  state_.forest.store(archive);
  archive.put_number("steepness", state_.expansion.gamma);
  if (!state_.novelty_threshold) return archive.put_vector("offset", state_.linear_offset);
  archive.put_vector("link", std::vector{state_.link.error_scale, state_.link.inverse_temperature});
  if (!state_.link.cluster_factors.empty())
    archive.put_vector("link_factors", state_.link.cluster_factors);
  state_.column_ranges.store(archive);
  archive.put_number("row_total", state_.scaling.row_total);
  archive.put_vector("low", state_.scaling.low);
  archive.put_vector("high", state_.scaling.high);
  archive.put_vector("centre", state_.projected_mean);
  archive.put_number("angularity", state_.normalization_exponent);
  archive.put_vector("usual_gaps", state_.reference_log_distances);
  archive.put_number("familiar", *state_.novelty_threshold);
}

Matrix<double> GuidedModel::components() const {
  return apply_column_scales(state_.projection, state_.linear_scale);
}

const GuidedModel::EmbeddedBlock& GuidedModel::embed_block(DataView block) const {
  thread_local EmbeddedBlock buffer;
  auto& [scaled, projected] = buffer;
  state_.scaling.apply(block, scaled);
  projection_.apply(scaled, projected);
  for (Index i = 0; i < projected.count(); ++i) {
    for (Index j = 0; j < projected.dims(); ++j) projected.row(i)[j] -= state_.projected_mean[j];
  }
  normalize_points(projected, state_.normalization_exponent);
  return buffer;
}

Matrix<float> GuidedModel::compute_scores(const EmbeddedBlock& block) const {
  Matrix<float> scores = state_.expansion.compute_scores(block.points);
  state_.forest.add_scores(block.scaled, scores);
  return scores;
}

void GuidedModel::predict_block(DataView block, std::int32_t* out) const {
  std::ranges::copy(argmax(compute_scores(embed_block(block))), out);
}

void GuidedModel::predict_proba_block(DataView block, double* out) const {
  const Matrix<float> scores = compute_scores(embed_block(block));
  const Labels assignments = argmax(scores);
  write_probabilities(state_.link.compute_calibrated_logits(scores, assignments), assignments, out);
}

void GuidedModel::transform_block(DataView block, double* out) const {
  if (state_.linear_offset.empty()) {
    std::ranges::copy(embed_block(block).points.to_matrix().values(), out);
  } else {
    std::ranges::copy(
        prepare({state_.linear_offset, state_.linear_scale, state_.projection}, block).values(),
        out);
  }
}

void GuidedModel::score_block(DataView block, double* out) const {
  const EmbeddedBlock& embedded = embed_block(block);
  const Points& points = embedded.points;
  Labels nearest_landmarks(points.count());
  landmarks_.assign_labels(points, nearest_landmarks.data());
  std::vector<double> log_distances;
  for (Index i = 0; const auto landmark : nearest_landmarks) {
    log_distances.push_back(compute_log_distance(simd::kernels().compute_squared_distance(
        points.row(i++), landmarks_.centers().row(landmark), points.stride())));
  }
  std::ranges::copy(score_inliers(state_.link.compute_logits(compute_scores(embedded)),
                                  std::move(log_distances), state_.reference_log_distances),
                    out);
  if (state_.column_ranges.radii.empty()) return;
  thread_local Points unclipped;
  unclipped_scaling_.apply(block, unclipped);
  for (Index i = 0; i < unclipped.count(); ++i) {
    const double deviation =
        std::min(state_.column_ranges.compute_deviation(unclipped.row(i)), FLT_MAX);
    if (deviation > 1)
      out[i] = std::min(out[i], state_.novelty_threshold.value_or(0) - std::log(deviation));
  }
}

}  // namespace edml::guided
