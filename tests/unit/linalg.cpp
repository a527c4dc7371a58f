#include <Eigen/Cholesky>

#include "linalg/cholesky.hpp"
#include "linalg/principal.hpp"
#include "linalg/scatter.hpp"
#include "samples.hpp"
#include "simd/multiply.hpp"

namespace edml {

TEST_CASE("the inverse Cholesky factor whitens its matrix") {
  for (const Index size : {1, 17, 230, 650}) {
    const MatrixXd root = make_random_matrix(size, 5), probe = make_random_matrix(size, 1);
    const MatrixXd matrix = root * root.transpose() + MatrixXd::Identity(size, size);
    const Matrix<double> inverse = compute_inverse_cholesky(from_eigen(matrix), 1e-9, 2);
    const MatrixXd factor = as_eigen(inverse);
    CHECK_LT((factor * (matrix * (factor.transpose() * probe)) - probe).norm(), 1e-8);
    const double expected = matrix.llt().matrixLLT().diagonal().array().log().sum();
    CHECK(compute_half_log_determinant(inverse) == doctest::Approx(expected));
  }
}

TEST_CASE("orthonormalisation preserves the row space of a rank-deficient matrix") {
  MatrixXd rows = make_random_matrix(5, 30);
  rows.row(3) = rows.row(1);
  const MatrixXd basis = as_eigen(orthonormalize_rows(from_eigen(rows)));
  CHECK_LT((basis * basis.transpose() - MatrixXd::Identity(5, 5)).norm(), 1e-12);
  CHECK_LT((rows * basis.transpose() * basis - rows).norm(), 1e-12);
}

TEST_CASE("principal axes are the covariance's leading eigenvectors") {
  for (const Index width : {20, 600, 1100}) {
    MatrixXd x = make_random_matrix(500, width);
    x.leftCols(3) *= Eigen::Vector3d(20, 12, 8).asDiagonal();
    x.rowwise() -= x.colwise().mean();
    const Eigenpairs actual = compute_principal_axes(to_points(x), 3);
    for (Index i = 0; i < 3; ++i) {
      const Eigen::VectorXd axis = as_eigen(actual.vectors).row(i);
      CHECK_LT((x.transpose() * (x * axis) / 500 / actual.values[i] - axis).norm(), 1e-2);
      CHECK_GT(std::abs(axis[i]), 0.9);
    }
  }
}

TEST_CASE("the pair covariance is half the second moment of the differences") {
  const MatrixXd x = make_random_matrix(4, 3);
  const MatrixXd differences = x.topRows(2) - x.bottomRows(2);
  const auto actual = compute_pair_covariance(to_points(x), std::vector<Pair>{{0, 2}, {1, 3}});
  CHECK_LT((as_eigen(actual) - differences.transpose() * differences / 4).norm(), 1e-5);
}

TEST_CASE("softmax and argmax match Eigen for rows shorter and longer than a SIMD vector") {
  for (const Index width : {1, 7, 16, 45}) {
    MatrixXd scores = make_random_matrix(90, width);
    scores.row(0).setOnes();
    const MatrixXd exponentials = (2 * scores).array().exp();
    const MatrixXd expected = exponentials.array().colwise() / exponentials.rowwise().sum().array();
    CHECK_LT((as_eigen(softmax(from_eigen(scores), 2)) - expected).norm(), 1e-14);
    CHECK_LT((to_eigen_doubles(softmax(to_float_matrix(scores), 2)) - expected).norm(), 1e-5);
    for (Index i = 0, expected_column = 0; const auto actual : argmax(to_float_matrix(scores))) {
      scores.row(i++).maxCoeff(&expected_column);
      CHECK_EQ(actual, expected_column);
    }
  }
}

TEST_CASE("dense and sparse products match Eigen for every SIMD tail length") {
  const MatrixXd weights = make_random_matrix(300, 3).array().round().abs();
  const SparseMembership members(to_float_matrix(weights));
  const MatrixXd normalized_weights =
      weights.colwise().sum().cwiseInverse().asDiagonal() * weights.transpose();
  for (Index width = 1; width <= 150; ++width) {
    const MatrixXd x = make_random_matrix(300, width), means = normalized_weights * x;
    CHECK_LT((as_eigen(compute_product(as_strided(from_eigen(normalized_weights)),
                                       as_strided(from_eigen(x)))) -
              means)
                 .norm(),
             1e-12);
    CHECK_LT((to_eigen_doubles(compute_product(as_strided(to_float_matrix(normalized_weights)),
                                               as_strided(to_float_matrix(x)))) -
              means)
                 .norm(),
             1e-5);
    CHECK_LT(
        (to_eigen_doubles(compute_cluster_means(to_points(x), members).to_matrix()) - means).norm(),
        1e-5);
  }
}

TEST_CASE("cluster means and within-cluster scatter apply the membership weights") {
  const MatrixXd x = make_random_matrix(2500, 53),
                 weights = make_random_matrix(2500, 3).array().round().abs();
  const SparseMembership members(to_float_matrix(weights));
  const MatrixXd means =
      weights.colwise().sum().cwiseInverse().asDiagonal() * weights.transpose() * x;
  CHECK_LT((to_eigen_doubles(compute_cluster_means(to_points(x), members, 2).to_matrix()) - means)
               .norm(),
           1e-5);
  MatrixXd expected = MatrixXd::Zero(53, 53);
  for (Index c = 0; c < 3; ++c) {
    const MatrixXd deviations = x.rowwise() - means.row(c);
    expected += deviations.transpose() * weights.col(c).asDiagonal() * deviations;
  }
  const Scatter within = compute_within_scatter(to_points(x), members, 2);
  CHECK_LT((as_eigen(within.sum) - expected).norm(), 1e-5 * expected.norm());
  CHECK(within.degrees_of_freedom == doctest::Approx(weights.sum() - 3));
}

}  // namespace edml
