// k-means, without standardising the data.
#pragma once

#include <cstdint>

#include "edml/prototype_model.hpp"

namespace edml {

enum class Seeding { KMeansPlusPlus, RandomRows };

struct KMeansOptions {
  int n_clusters = 8;
  Seeding seeding = Seeding::KMeansPlusPlus;
  /// Initial centres, clusters x columns. If not empty, they override `seeding` and `restarts`.
  Matrix<double> start = {};
  /// The number of runs. The one with the lowest inertia is kept.
  int restarts = 1;
  int max_iterations = 300;
  /// A run converges when the sum of squared centre shifts is at most this times the mean column
  /// variance.
  double tolerance = 1e-4;
  std::uint64_t seed = 0;
};

struct KMeansResult : Clustering {
  Matrix<double> centres = {};
  /// The sum of squared distances from rows to their centres.
  double inertia = 0;
};

/// Lloyd's algorithm. An empty cluster is reseeded at the row that is farthest from its centre.
KMeansResult kmeans(DataView data, const KMeansOptions& options, const Control& control = {});

}  // namespace edml
