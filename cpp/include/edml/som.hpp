// The batch self-organising map (SOM), without standardising the data.
#pragma once

#include "edml/prototype_model.hpp"

namespace edml {

/// A rectangular grid. Node r * cols + c is at row r and column c.
struct SomOptions {
  int rows = 10;
  int cols = 10;
  int epochs = 20;
  /// The Gaussian neighbourhood's standard deviation, in grid steps, shrinks geometrically from
  /// the first radius to the last. A first radius of 0 means a third of the longer side.
  double first_radius = 0;
  double last_radius = 0.5;
};

struct SomResult : Clustering {
  /// The codebook vectors, nodes x columns.
  Matrix<double> nodes = {};
  /// Euclidean distances between the nodes on the grid.
  Matrix<double> grid_distances = {};
  /// The sum of squared distances from rows to their nodes.
  double inertia = 0;
};

/// The nodes are initialised on the plane of the first two principal components, without a seed.
SomResult som(DataView data, const SomOptions& options, const Control& control = {});

}  // namespace edml
