#include "learners/multi_label/model.hpp"

#include "linalg/rowwise.hpp"
#include "model/composite_model.hpp"
#include "support/require.hpp"

namespace edml {

namespace multi_label {

namespace {

/// The limit keeps every membership positive, and distinct from 1.
Matrix<double> to_memberships(Matrix<double> logits) {
  constexpr double max_logit = 30;
  for (double& value : logits.values())
    value = compute_sigmoid(std::clamp(value, -max_logit, max_logit));
  return logits;
}

SparseBlock read_term_weights(const Archive& archive, Index cluster_count) {
  if (!archive.has("membership_term_starts")) return {};
  const auto starts = archive.vector<std::int64_t>("membership_term_starts");
  Archive::expect(!starts.empty() && starts[0] == 0 && std::ranges::is_sorted(starts),
                  "membership_term_starts");
  SparseBlock weights = {{starts.begin(), starts.end()},
                         archive.vector<std::int32_t>("membership_term_clusters", starts.back()),
                         archive.vector<float>("membership_term_weights", starts.back())};
  const auto is_cluster = [&](auto index) { return index >= 0 && index < cluster_count; };
  Archive::expect(std::ranges::all_of(weights.columns, is_cluster), "membership_term_clusters");
  return weights;
}

/// Returns the log-odds of `rows`, whose terms start at `first_row` of those of `passages`.
Matrix<double> compute_logits(const Model& model, const SparseBlock& term_weights, DataView rows,
                              const std::optional<Passages>& passages, Index first_row,
                              const Control& control) {
  Matrix<double> logits = model.transform(rows, control);
  if (term_weights.values.empty()) return logits;
  if (!passages || !passages->terms || passages->terms->cols() != term_weights.rows()) {
    throw_invalid_argument("the model was fitted with ", term_weights.rows(),
                           " terms, so passages.terms must have as many columns");
  }
  RowList term_rows(rows.rows());
  std::iota(term_rows.begin(), term_rows.end(), first_row);
  for_each_term_weight(take_sparse_rows(*passages->terms, term_rows), term_weights,
                       [&](Index i, Index entry) {
                         logits(i, term_weights.columns[entry]) += term_weights.values[entry];
                       });
  return logits;
}

MultiLabelModel::State read_state(const Archive& archive,
                                  const std::shared_ptr<const Model>& novelty_model) {
  const Index column_count = novelty_model->columns();
  MultiLabelModel::State state = {novelty_model, FeatureMap(archive, column_count)};
  state.cluster_classes = archive.vector<std::int32_t>("membership_classes");
  const Index cluster_count = std::ssize(state.cluster_classes);
  const auto is_class = [](auto index) { return index >= unlabelled && index < limits::clusters; };
  Archive::expect(cluster_count > 0 && std::ranges::all_of(state.cluster_classes, is_class),
                  "membership_classes");
  state.scores = {archive.matrix<float>("membership_weights", state.feature_map.get_feature_count(),
                                        cluster_count),
                  archive.vector<float>("membership_bias", cluster_count),
                  read_term_weights(archive, cluster_count)};
  state.pooling_sharpness = archive.vector<double>("membership_sharpness", cluster_count);
  Archive::expect(std::ranges::min(state.pooling_sharpness) > 0, "membership_sharpness");
  state.importances = archive.vector<double>("membership_importances", column_count);
  return state;
}

/// Returns the multi-label model that `model` is or wraps, or null.
const MultiLabelModel* find_multi_label_model(const Model& model) {
  if (const auto* composite = dynamic_cast<const CompositeModel*>(&model))
    return find_multi_label_model(*composite->inner());
  return dynamic_cast<const MultiLabelModel*>(&model);
}

const MultiLabelModel& get_multi_label_model(const Model& model) {
  const MultiLabelModel* inner = find_multi_label_model(model);
  if (inner == nullptr)
    throw_invalid_argument("memberships need a multi-label model; use predict_proba");
  return *inner;
}

}  // namespace

MultiLabelModel::MultiLabelModel(const Archive& archive,
                                 const std::shared_ptr<const Model>& novelty_model)
    : MultiLabelModel(read_state(archive, novelty_model)) {}

bool MultiLabelModel::is_stored_in(const Archive& archive) {
  return std::ranges::any_of(
      archive.entries(), [](const auto& entry) { return entry.first.starts_with("membership_"); });
}

void MultiLabelModel::store(Archive& archive) const {
  const Archive inner = state_.novelty_model->to_archive();
  for (const auto& [name, entry] : inner.entries()) archive.put(name, entry);
  state_.feature_map.store(archive);
  archive.put("membership_weights", state_.scores.weights);
  archive.put_vector("membership_bias", state_.scores.bias);
  archive.put_vector("membership_sharpness", state_.pooling_sharpness);
  archive.put_vector("membership_classes", state_.cluster_classes);
  archive.put_vector("membership_importances", state_.importances);
  const auto& [starts, clusters, weights] = term_weights();
  if (weights.empty()) return;
  archive.put_vector("membership_term_starts",
                     std::vector<std::int64_t>(starts.begin(), starts.end()));
  archive.put_vector("membership_term_clusters", clusters);
  archive.put_vector("membership_term_weights", weights);
}

Matrix<double> MultiLabelModel::components() const {
  Matrix<float> weights = state_.scores.weights;
  weights.resize_rows(state_.feature_map.get_linear_count());
  weights = state_.feature_map.to_column_weights(weights);
  const std::vector<double> slopes = state_.feature_map.compute_column_slopes();
  Matrix<double> result(weights.cols(), weights.rows());
  for (Index c = 0; c < result.rows(); ++c) {
    for (Index j = 0; j < result.cols(); ++j) result(c, j) = weights(j, c) * slopes[j];
  }
  return result;
}

Matrix<double> MultiLabelModel::compute_memberships(DataView block) const {
  Matrix<double> logits(block.rows(), n_clusters());
  transform_block(block, logits.data());
  return to_memberships(std::move(logits));
}

void MultiLabelModel::predict_block(DataView block, std::int32_t* out) const {
  const Matrix<double> memberships = compute_memberships(block);
  for (Index i = 0; i < block.rows(); ++i) {
    const auto row = memberships.row(i);
    out[i] = static_cast<std::int32_t>(std::ranges::max_element(row) - row.begin());
  }
}

void MultiLabelModel::predict_proba_block(DataView block, double* out) const {
  Matrix<double> memberships = compute_memberships(block);
  for (Index i = 0; i < block.rows(); ++i) normalize_sum(memberships.row(i));
  std::ranges::copy(memberships.values(), out);
}

void MultiLabelModel::transform_block(DataView block, double* out) const {
  std::ranges::copy(state_.scores.apply(state_.feature_map.apply(block)).values(), out);
}

void MultiLabelModel::score_block(DataView block, double* out) const {
  std::ranges::copy(state_.novelty_model->score_samples(block, {.threads = 1}), out);
}

}  // namespace multi_label

bool is_multi_label(const Model& model) {
  return multi_label::find_multi_label_model(model) != nullptr;
}

Matrix<double> predict_membership(const Model& model, DataView data, const Control& control,
                                  const std::optional<Passages>& passages) {
  const auto& inner = multi_label::get_multi_label_model(model);
  const auto& sharpness = inner.pooling_sharpness();
  multi_label::check_passages(data, passages);
  Matrix<double> logits =
      multi_label::compute_logits(model, inner.term_weights(), data, passages, 0, control);
  if (passages && !passages->rows.empty()) {
    const Matrix<double> passage_logits = multi_label::compute_logits(
        model, inner.term_weights(), passages->features, passages, data.rows(), control);
    for (Index i = 0; i < passage_logits.rows(); ++i) {
      for (Index c = 0; c < logits.cols(); ++c) {
        double& pooled = logits(passages->rows[i], c);
        const double distance = std::abs(pooled - passage_logits(i, c));
        pooled = std::max(pooled, passage_logits(i, c)) +
                 std::log1p(std::exp(-sharpness[c] * distance)) / sharpness[c];
      }
    }
  }
  return multi_label::to_memberships(std::move(logits));
}

Matrix<double> predict_membership(const Model& model, SparseView data, const Control& control) {
  require(multi_label::get_multi_label_model(model).term_weights().values.empty(),
          "the model was fitted with terms, so it needs dense rows and their passages");
  return multi_label::to_memberships(model.transform(data, control));
}

}  // namespace edml
