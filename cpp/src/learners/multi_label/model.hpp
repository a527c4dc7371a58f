// The fitted multi-label model: a logistic regression for each cluster.
#pragma once

#include "learners/multi_label/bags.hpp"

namespace edml::multi_label {

class MultiLabelModel final : public Model {
 public:
  struct State {
    /// An unsupervised guided model of the same rows, which gives the inlier scores.
    std::shared_ptr<const Model> novelty_model;
    FeatureMap feature_map;
    /// Each cluster's log-odds for a whole row or a passage.
    LinearScores scores = {};
    /// For each cluster, the inverse temperature of the smooth maximum over those.
    std::vector<double> pooling_sharpness = {};
    Labels cluster_classes = {};
    std::vector<double> importances = {};
  };

  explicit MultiLabelModel(State state) : state_(std::move(state)) {}
  /// Throws ModelFileError if the archive's entries are inconsistent with `novelty_model`.
  MultiLabelModel(const Archive& archive, const std::shared_ptr<const Model>& novelty_model);
  static bool is_stored_in(const Archive& archive);

  const std::vector<double>& pooling_sharpness() const { return state_.pooling_sharpness; }
  const SparseBlock& term_weights() const { return state_.scores.term_weights; }
  std::string kind() const override { return state_.novelty_model->kind(); }
  Index columns() const override { return state_.novelty_model->columns(); }
  Index dimensions() const override { return n_clusters(); }
  const Labels& cluster_classes() const override { return state_.cluster_classes; }
  Matrix<double> components() const override;
  std::vector<double> feature_importances() const override { return state_.importances; }
  std::optional<double> familiar_score() const override {
    return state_.novelty_model->familiar_score();
  }

 private:
  Matrix<double> compute_memberships(DataView block) const;
  void predict_block(DataView block, std::int32_t* out) const override;
  void predict_proba_block(DataView block, double* out) const override;
  void transform_block(DataView block, double* out) const override;
  void score_block(DataView block, double* out) const override;
  void store(Archive& archive) const override;

  State state_;
};

}  // namespace edml::multi_label
