// The interface of a fitted model: prediction, transformation and serialisation.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "edml/archive.hpp"
#include "edml/control.hpp"
#include "edml/matrix.hpp"
#include "edml/sparse_view.hpp"

namespace edml {

/// A fitted model. It is immutable, and so thread-safe. Rows are processed in blocks, and the
/// result for a row does not depend on any other row.
class Model {
 public:
  virtual ~Model() = default;

  /// The learner that fitted it: "guided", "edml", "kernel_edml", "directed", "kmeans",
  /// "kernel_kmeans" or "som".
  virtual std::string kind() const = 0;
  virtual Index columns() const = 0;
  /// The column count of `transform`'s result.
  virtual Index dimensions() const = 0;
  /// For each cluster, the labelled class that it is matched to, or `unlabelled`.
  virtual const Labels& cluster_classes() const = 0;
  int n_clusters() const { return static_cast<int>(cluster_classes().size()); }

  /// L, dimensions x columns, in the units of the input columns. For a guided model, it is the
  /// linear step of `transform`.
  virtual Matrix<double> components() const = 0;
  /// M = L'L, columns x columns.
  Matrix<double> metric() const;
  /// Each column's relative contribution to the learned distance. They sum to 1.
  virtual std::vector<double> feature_importances() const = 0;

  Labels predict(DataView data, const Control& control = {}) const;
  /// Rows x clusters. Each row sums to 1 and has its maximum at the predicted cluster.
  Matrix<double> predict_proba(DataView data, const Control& control = {}) const;
  /// Maps the rows to a space in which Euclidean distance is the learned distance.
  Matrix<double> transform(DataView data, const Control& control = {}) const;

  /// Each row's inlier score: lower is more novel. Throws if `familiar_score` is empty.
  std::vector<double> score_samples(DataView data, const Control& control = {}) const;
  /// The novelty threshold: a row that scores below it belongs to no cluster. About 95% of new rows
  /// from the fitted clusters reach it. Only guided models have one; version 1 files lack it.
  virtual std::optional<double> familiar_score() const { return {}; }

  /// Overloads for sparse input, which is densified at most one block at a time.
  Labels predict(SparseView data, const Control& control = {}) const;
  Matrix<double> predict_proba(SparseView data, const Control& control = {}) const;
  Matrix<double> transform(SparseView data, const Control& control = {}) const;
  std::vector<double> score_samples(SparseView data, const Control& control = {}) const;

  /// Overloads that write to `out`, a row-major buffer that the caller owns.
  void predict(DataView data, std::int32_t* out, const Control& control) const;
  void predict_proba(DataView data, double* out, const Control& control) const;
  void transform(DataView data, double* out, const Control& control) const;

  /// Serialises the model, with any Python metadata that it was loaded with.
  Archive to_archive() const;
  void save(const std::filesystem::path& path) const { to_archive().write(path); }

 protected:
  /// A callback that takes a block and the index of its first row.
  using BlockUse = std::function<void(DataView, Index)>;

  /// Returns `count` rows from `first` as input for the `_block` methods. The view may point into
  /// `storage`. The default returns the same rows, densified.
  virtual DataView read_block(DataView data, Index first, Index count,
                              Matrix<double>& storage) const;
  virtual DataView read_block(SparseView data, Index first, Index count,
                              Matrix<double>& storage) const;
  virtual void predict_block(DataView block, std::int32_t* out) const = 0;
  virtual void predict_proba_block(DataView block, double* out) const = 0;
  virtual void transform_block(DataView block, double* out) const = 0;
  virtual void score_block(DataView /*block*/, double* /*out*/) const {}
  virtual void store(Archive& archive) const = 0;

  /// Checks the column count of `data`, and calls `callback` on its blocks in parallel.
  void for_each_block(DataView data, const Control& control, const BlockUse& callback) const;

 private:
  template <class View>
  void for_each_read_block(View data, const Control& control, const BlockUse& callback) const;
  template <class View>
  std::vector<double> compute_inlier_scores(View data, const Control& control) const;

  friend std::shared_ptr<const Model> load_model(const Archive& archive);
  /// The "python/" entries, such as the column recipe. They are preserved, but never interpreted.
  Archive metadata_;
};

/// Both throw ModelFileError unless the input is a complete, valid model.
std::shared_ptr<const Model> load_model(const Archive& archive);
std::shared_ptr<const Model> load_model(const std::filesystem::path& path);

}  // namespace edml
