// The Mahalanobis metric d(x, y)^2 = (x - y)' M (x - y), and the spaces in which M is searched.
#pragma once

#include <span>
#include <vector>

#include "edml/matrix.hpp"

namespace edml {

enum class MetricKind {
  Dominant,  ///< Weakly diagonally dominant M, as in the paper. Genes: M's upper triangle.
  Diagonal,  ///< A weight for each dimension. Genes: M's diagonal.
  Full,      ///< Any positive semi-definite M. Genes: the upper triangle of its factor.
};

/// Converts between an optimiser's genes and metrics. Triangles are stored in row-major order.
class MetricSpace {
 public:
  MetricSpace(MetricKind kind, Index dimensions);

  Index genes() const { return std::ssize(lower_); }
  const std::vector<double>& lower() const { return lower_; }
  const std::vector<double>& upper() const { return upper_; }

  /// Shrinks off-diagonal genes until M is diagonally dominant. Feasible genes are unchanged.
  void repair(std::span<double> genes) const;
  /// Writes the upper factor L of the genes' metric, M = L'L.
  void factor(std::span<const double> genes, Matrix<double>& result) const;
  /// Returns feasible genes for a multiple of `metric`, or for its approximation in this space.
  std::vector<double> encode(const Matrix<double>& metric) const;

 private:
  MetricKind kind_;
  Index dimensions_;
  std::vector<double> lower_, upper_;
};

/// Replaces a positive semi-definite M, which may be singular, by the unpivoted upper factor L with
/// M = L'L. Throws std::invalid_argument if M is not symmetric, finite and semi-definite.
void factorize(Matrix<double>& metric);

}  // namespace edml
