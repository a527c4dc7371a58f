// The common interface of k-means, kernel k-means and the self-organising map (SOM).
#pragma once

#include <memory>
#include <span>

#include "cluster/prototypes.hpp"
#include "edml/kmeans.hpp"
#include "support/monitor.hpp"

namespace edml {

struct Convergence {
  int iterations = 0;
  StopReason stop_reason = StopReason::Converged;
  /// False if a kernel overflowed, in which case the fit has no valid result.
  bool is_finite = true;
};

/// A clusterer reuses its working memory between fits, so each thread needs a separate instance.
/// The methods after `fit` describe the last fit, whose `rows` must still be alive.
class Clusterer {
 public:
  virtual ~Clusterer() = default;

  /// Clusters `rows`, starting with one cluster for each point of `initial_centers`.
  virtual Convergence fit(const Points& rows, const Points& initial_centers, Monitor& monitor) = 0;

  virtual Index cluster_count() const = 0;
  virtual std::span<const std::int32_t> labels() const = 0;
  /// Writes the squared distances between the cluster centres to `out`, with row stride `stride`.
  virtual void write_squared_center_distances(float* out, Index stride) const = 0;
  /// The sum of squared distances from each row to its cluster centre.
  virtual double compute_inertia(int threads) const = 0;
  /// The model that assigns new rows. On the fitted rows it reproduces `labels()`.
  virtual std::shared_ptr<const Prototypes> make_prototypes() const = 0;
};

Matrix<float> compute_squared_center_distances(const Clusterer& clusterer);

/// A clusterer that represents each cluster by an explicit centre in the space of the rows.
class CenterClusterer : public Clusterer {
 public:
  Index cluster_count() const override { return centers_.count(); }
  std::span<const std::int32_t> labels() const override {
    return {labels_.data(), static_cast<std::size_t>(rows_->count())};
  }
  void write_squared_center_distances(float* out, Index stride) const override;
  double compute_inertia(int threads) const override;
  std::shared_ptr<const Prototypes> make_prototypes() const override;
  const Points& centers() const { return centers_; }

 protected:
  const Points* rows_ = nullptr;
  Points centers_;
  Buffer<std::int32_t> labels_;
};

}  // namespace edml
