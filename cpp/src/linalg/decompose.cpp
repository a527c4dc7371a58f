#include "linalg/decompose.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "linalg/cholesky.hpp"
#include "linalg/eigen.hpp"
#include "simd/multiply.hpp"

namespace edml {

Eigenpairs compute_symmetric_eigenpairs(const Matrix<double>& symmetric) {
  const Index size = symmetric.rows();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver{Eigen::MatrixXd(as_eigen(symmetric))};
  Eigenpairs result{std::vector<double>(size), Matrix<double>(size, size)};
  for (Index i = 0; i < size; ++i) {
    const auto vector = solver.eigenvectors().col(size - 1 - i);
    // The first near-maximal entry fixes the sign, so that rounding among ties cannot flip it.
    const double sign_threshold = 0.999 * vector.cwiseAbs().maxCoeff();
    Index sign_index = 0;
    while (std::abs(vector[sign_index]) < sign_threshold) ++sign_index;
    result.values[i] = solver.eigenvalues()[size - 1 - i];
    as_eigen(result.vectors).row(i) = vector.transpose() * (vector[sign_index] < 0 ? -1.0 : 1.0);
  }
  return result;
}

Matrix<double> orthonormalize_rows(const Matrix<double>& rows) {
  // Cholesky QR is ten times as fast as Householder QR, but inaccurate for nearly dependent rows.
  const Matrix<double> gram = compute_product(as_strided(rows), as_transposed(rows)),
                       factor = compute_inverse_cholesky(gram, 1e-300);
  if ((as_eigen(factor).diagonal().array().square() * as_eigen(gram).diagonal().array() < 1e7)
          .all() &&
      as_eigen(gram).diagonal().minCoeff() > 1e-200)
    return compute_product(as_strided(factor), as_strided(rows));
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr{Eigen::MatrixXd(as_eigen(rows).transpose())};
  const Eigen::MatrixXd q = qr.householderQ() * Eigen::MatrixXd::Identity(rows.cols(), rows.rows());
  return from_eigen(q.transpose());
}

}  // namespace edml
