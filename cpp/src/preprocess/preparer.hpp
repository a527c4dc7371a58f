// Applies a Preparation to the input matrix, producing the float rows that the algorithms use.
#pragma once

#include <span>

#include "edml/preparation.hpp"
#include "simd/points.hpp"
#include "support/monitor.hpp"

namespace edml {

/// Both overloads of `apply` give bit-identical rows. They throw std::invalid_argument, with the
/// row and column, on NaN, infinity, or a value too large for float arithmetic.
class Preparer {
 public:
  explicit Preparer(const Preparation& preparation);

  void apply(DataView data, Points& out, int threads = 1) const;
  /// Prepares only `rows`, which must be in increasing order.
  Points apply(DataView data, std::span<const Index> rows, int threads = 1) const;

 private:
  void apply_block(DataView block, float* out, Points& scaled) const;

  std::vector<double> offset_, scale_;
  LinearMap projection_;
  Index dimensions_;
};

/// A preparation that preserves the geometry of `data`. It subtracts approximate column medians,
/// for float precision, and if `rescale`, multiplies all columns by one power of two, for float
/// range.
Preparation fit_median_centering(DataView data, bool rescale);

/// Like the public `reduce`, but PCA ends early if `monitor` requests a stop.
Preparation reduce(Preparation scaling, DataView data, Index dimensions, Monitor& monitor);

/// Returns offset 0 and scale 1 for each column.
Preparation make_identity_preparation(Index columns);

/// Inverse transform: maps `points` to the input's units. `preparation` must have no projection.
Matrix<double> invert_preparation(const Preparation& preparation, const Points& points);

}  // namespace edml
