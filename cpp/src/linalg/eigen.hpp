// Eigen views of Matrix. Eigen is compiled for the baseline instruction set, so use it for
// decompositions, and `multiply` in simd/multiply.hpp for large products.
#pragma once

#include <Eigen/Core>

#include "linalg/decompose.hpp"

namespace edml {

template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
Eigen::Map<RowMajor<T>> as_eigen(Matrix<T>& matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols()};
}

template <class T>
Eigen::Map<const RowMajor<T>> as_eigen(const Matrix<T>& matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols()};
}

inline auto as_diagonal(const std::vector<double>& values) {
  return Eigen::Map<const Eigen::VectorXd>(values.data(), std::ssize(values)).asDiagonal();
}

template <class Expression>
Matrix<typename Expression::Scalar> from_eigen(const Eigen::MatrixBase<Expression>& values) {
  Matrix<typename Expression::Scalar> result(values.rows(), values.cols());
  as_eigen(result) = values;
  return result;
}

}  // namespace edml
