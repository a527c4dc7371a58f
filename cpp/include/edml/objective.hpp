// The fitness of a metric: transform the rows, cluster them, and score the clusters.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "edml/archive.hpp"
#include "edml/indices.hpp"
#include "edml/kernel_kmeans.hpp"
#include "edml/metric.hpp"
#include "edml/som.hpp"

namespace edml {

/// The clustering algorithm that forms the micro-clusters.
enum class StructureKind { KMeans, KernelKMeans, Som };

/// A user-defined validity index (higher is better). It receives the labelled rows' classes and
/// clusters, the distances between clusters, and sigma. It must be thread-safe.
using CustomIndex = std::function<double(const Labels& classes, const Labels& clusters,
                                         const Matrix<double>& distances, double sigma)>;

struct ObjectiveOptions {
  StructureKind structure = StructureKind::KMeans;
  /// Capped at the number of distinct rows. 0 means 20. A SOM uses its node count instead.
  int n_micro_clusters = 0;
  /// 0 gives the classical index.
  int n_neighbors = 5;
  IndexKind index = IndexKind::PairwiseFMeasure;
  /// Overrides `index` if set.
  CustomIndex custom_index = nullptr;
  /// 0 applies `select_sigma` once, under the Euclidean metric.
  double sigma = 0;
  Kernel kernel = {};
  /// The Nystrom landmark count for kernel k-means. 0 means exact up to 512 rows, and 64 above that
  /// (more for many clusters).
  Index landmarks = 0;
  SomOptions som = {};
  /// Optional: a class or `unlabelled` for each row. A metric whose micro-clusters mix these
  /// classes gets NaN.
  Labels keep_apart = {};
  std::uint64_t seed = 0;
};

/// The micro-clusters under one metric.
struct MicroClustering {
  Labels labels = {};
  /// Hop counts on the k-NN graph of the centres, or distances on the SOM grid.
  Matrix<double> distances = {};
  int iterations = 0;
  double fitness = 0;
};

/// k-means is initialised at the same rows for every candidate, so fitness is a pure function of
/// the metric. An objective copies its input and is immutable, and so thread-safe.
class Objective {
 public:
  Objective(DataView data, const Supervision& supervision, const ObjectiveOptions& options = {},
            const Control& control = {});

  /// The fitness of each metric M, in parallel. A metric that overflows the kernel gets NaN.
  std::vector<double> evaluate(std::span<const Matrix<double>> metrics,
                               const Control& control = {}) const;
  /// The same for candidates given as rows of genes.
  std::vector<double> evaluate(MetricKind kind, const Matrix<double>& genes,
                               const Control& control = {}) const;
  MicroClustering cluster(Matrix<double> metric) const;

  Index dimensions() const;
  /// The indices of the rows that are the initial centres. Empty for a SOM.
  const std::vector<Index>& start_rows() const;
  /// The options, with every automatic value resolved.
  const ObjectiveOptions& options() const;

  /// Serialises the objective for another process, where it gives the same values. A custom index
  /// cannot be serialised, and is passed to the constructor instead.
  Archive to_archive() const;
  explicit Objective(const Archive& archive, CustomIndex custom_index = nullptr);

  /// The private implementation.
  class Plan;
  explicit Objective(std::shared_ptr<const Plan> plan) : plan_(std::move(plan)) {}

 private:
  std::shared_ptr<const Plan> plan_;
};

}  // namespace edml
