// Seeded test inputs, and conversions to and from the Eigen matrices used for reference results.
#pragma once

#include <doctest/doctest.h>

#include "linalg/eigen.hpp"
#include "simd/points.hpp"
#include "support/rng.hpp"

namespace edml {

using Eigen::MatrixXd;

inline MatrixXd make_random_matrix(Index rows, Index cols) {
  Rng rng(rows, cols);
  return MatrixXd::NullaryExpr(rows, cols, [&] { return rng.normal(); });
}

inline Points to_points(const MatrixXd& values) { return Points(from_eigen(values)); }
inline Matrix<float> to_float_matrix(const MatrixXd& values) {
  return from_eigen(values.cast<float>());
}
inline MatrixXd to_eigen_doubles(const Matrix<float>& values) {
  return as_eigen(values).cast<double>();
}

}  // namespace edml
