// Dense decompositions. They are not inline, as Eigen's solvers are slow to compile.
#pragma once

#include "edml/matrix.hpp"

namespace edml {

/// Eigenvalues in descending order, with the unit eigenvectors as the rows of `vectors`.
struct Eigenpairs {
  std::vector<double> values;
  Matrix<double> vectors;
};

/// In each eigenvector, the first entry within 0.1% of the maximum magnitude is positive.
Eigenpairs compute_symmetric_eigenpairs(const Matrix<double>& symmetric);

/// Returns an orthonormal basis of the row space, by Cholesky QR or, for ill-conditioned `rows`,
/// Householder QR. Requires rows.rows() <= rows.cols().
Matrix<double> orthonormalize_rows(const Matrix<double>& rows);

}  // namespace edml
