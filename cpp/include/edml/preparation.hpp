// Preprocessing: standardisation of the columns, and dimensionality reduction by PCA.
#pragma once

#include <vector>

#include "edml/matrix.hpp"

namespace edml {

/// The affine map z = projection * ((x - offset) * scale).
struct Preparation {
  std::vector<double> offset = {};
  /// 0 for a column that is ignored, such as a constant one.
  std::vector<double> scale = {};
  /// Dimensions x columns. Empty means the identity.
  Matrix<double> projection = {};

  Index columns() const { return std::ssize(offset); }
  Index dimensions() const { return projection.empty() ? columns() : projection.rows(); }
};

/// Gives each column mean 0 and variance 1, and a constant column scale 0.
/// Throws std::invalid_argument, with the row and column, for NaN or infinity.
Preparation z_score(DataView data, int threads = 0);

/// Adds a projection to `scaling` that drops the columns of scale 0 and, if more than
/// `dimensions` remain, keeps that many principal components.
Preparation reduce(Preparation scaling, DataView data, Index dimensions, int threads = 0);

/// Applies `preparation` to every row of `data`.
Matrix<double> prepare(const Preparation& preparation, DataView data);

}  // namespace edml
