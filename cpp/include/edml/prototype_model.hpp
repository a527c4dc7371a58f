// The model of every learner that assigns a row to its nearest prototype.
#pragma once

#include <memory>
#include <string>

#include "edml/model.hpp"
#include "edml/preparation.hpp"

namespace edml {

class Prototypes;

/// Preprocesses a row, applies the metric's factor, finds the nearest micro-cluster, and returns
/// the cluster that it was merged into. For k-means and SOMs, every micro-cluster is a cluster.
class PrototypeModel final : public Model {
 public:
  struct Parts {
    std::string kind = {};
    Preparation preparation = {};
    /// Each column's standard deviation, which turns its weight into an importance.
    std::vector<double> deviations = {};
    /// L in the preprocessed space. Empty for the Euclidean metric.
    Matrix<double> factor = {};
    std::shared_ptr<const Prototypes> prototypes = nullptr;
    Labels cluster_of_micro = {};
    Labels cluster_classes = {};
    /// A cluster's probability is proportional to exp(-squared distance / temperature).
    double temperature = 1;
  };

  explicit PrototypeModel(Parts parts);
  /// Throws ModelFileError if the entries are inconsistent.
  explicit PrototypeModel(const Archive& archive);

  const Parts& parts() const { return parts_; }
  int n_micro_clusters() const { return static_cast<int>(parts_.cluster_of_micro.size()); }
  Labels predict_micro(DataView data, const Control& control = {}) const;
  /// Rows x micro-clusters: the distances in the space of `transform`, or in the kernel's.
  Matrix<double> distances(DataView data, const Control& control = {}) const;

  std::string kind() const override { return parts_.kind; }
  Index columns() const override { return parts_.preparation.columns(); }
  Index dimensions() const override { return parts_.preparation.dimensions(); }
  const Labels& cluster_classes() const override { return parts_.cluster_classes; }
  Matrix<double> components() const override;
  std::vector<double> feature_importances() const override;

 private:
  void predict_block(DataView block, std::int32_t* out) const override;
  void predict_proba_block(DataView block, double* out) const override;
  void transform_block(DataView block, double* out) const override;
  void store(Archive& archive) const override;

  struct Transforms;
  Parts parts_;
  std::shared_ptr<const Transforms> transforms_;
};

/// A fitted model, with the cluster assignments of the training rows.
struct Clustering {
  std::shared_ptr<const PrototypeModel> model = nullptr;
  Labels labels = {};
  int iterations = 0;
  StopReason stop_reason = StopReason::Converged;
};

}  // namespace edml
