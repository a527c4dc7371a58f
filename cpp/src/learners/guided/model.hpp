// The fitted guided model, which scales a row, projects it, and scores it with a kernel expansion.
#pragma once

#include "edml/model.hpp"
#include "kernel_methods/ridge.hpp"
#include "learners/guided/calibration/calibration.hpp"
#include "learners/guided/calibration/column_ranges.hpp"
#include "learners/guided/forest/forest.hpp"
#include "learners/guided/preprocessing/scaling.hpp"
#include "simd/center_search.hpp"

namespace edml::guided {

class GuidedModel final : public Model {
 public:
  struct State {
    Scaling scaling = {};
    /// Dimensions by columns. A row's point is `projection` * scaled row - `projected_mean`,
    /// normalised with `normalization_exponent`.
    Matrix<double> projection = {};
    std::vector<float> projected_mean = {};
    double normalization_exponent = 0;
    /// Maps a point to cluster scores.
    KernelExpansion expansion = {};
    /// Maps a scaled row to scores that are added to those. It may be empty.
    Forest forest = {};
    LinkFunction link = {};
    /// A row with a lower inlier score is novel. A version 1 model has no threshold.
    std::optional<double> novelty_threshold = {};
    /// For each cluster, the typical log-distance from a point to its nearest landmark.
    std::vector<float> reference_log_distances = {};
    /// A row with a value outside them is novel.
    ColumnRanges column_ranges = {};
    Labels cluster_classes = {};
    std::vector<double> importances = {};
    /// Each column's scale in `components`, with any log transform linearised.
    std::vector<double> linear_scale = {};
    /// Only in a version 1 model, whose `transform` projects (x - `linear_offset`) * `linear_scale`
    /// instead of returning the points from which it predicts.
    std::vector<double> linear_offset = {};
  };

  explicit GuidedModel(State state);
  /// Throws ModelFileError if the archive's entries are inconsistent.
  explicit GuidedModel(const Archive& archive);

  std::string kind() const override { return "guided"; }
  Index columns() const override { return state_.projection.cols(); }
  Index dimensions() const override { return state_.projection.rows(); }
  const Labels& cluster_classes() const override { return state_.cluster_classes; }
  Matrix<double> components() const override;
  std::vector<double> feature_importances() const override { return state_.importances; }
  std::optional<double> familiar_score() const override { return state_.novelty_threshold; }

 private:
  struct EmbeddedBlock {
    Points scaled, points;
  };

  /// Returns a thread-local buffer, valid until this thread's next call.
  const EmbeddedBlock& embed_block(DataView block) const;
  Matrix<float> compute_scores(const EmbeddedBlock& block) const;
  void predict_block(DataView block, std::int32_t* out) const override;
  void predict_proba_block(DataView block, double* out) const override;
  void transform_block(DataView block, double* out) const override;
  void score_block(DataView block, double* out) const override;
  void store(Archive& archive) const override;

  State state_;
  Scaling unclipped_scaling_;
  LinearMap projection_;
  CenterSearch landmarks_;
};

}  // namespace edml::guided
