// The inverse Cholesky factor, which reduces linear solves and whitening to matrix products.
#pragma once

#include "edml/matrix.hpp"

namespace edml {

/// Returns the lower triangular X with X A X' = I, for A = `symmetric`. Reads only the lower
/// triangle. Pivots are clamped to at least `min_pivot`, so a singular A gives a finite result.
template <Real T>
Matrix<T> compute_inverse_cholesky(Matrix<T> symmetric, double min_pivot, int threads = 1);

/// Returns log(det A) / 2, from the `inverse` Cholesky factor of A.
template <Real T>
double compute_half_log_determinant(const Matrix<T>& inverse);

}  // namespace edml
