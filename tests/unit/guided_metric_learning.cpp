// Checks metric learning against direct computations in Eigen, and against planted structure.
#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "guided_fixtures.hpp"
#include "learners/guided/metric_learning/metric_learner.hpp"
#include "learners/guided/metric_learning/selection_shift.hpp"
#include "learners/guided/metric_learning/weight_tuning.hpp"

namespace edml::guided {
namespace {

TEST_CASE("a metric space is the rescaled projection with partial L2 normalisation") {
  const MatrixXd x = make_random_matrix(50, 5), projection = make_random_matrix(3, 5);
  const MetricSpace space =
      make_metric_space(to_points(x), from_eigen(projection),
                        {.max_euclidean_dimensions = 2, .min_angular_dimensions = 4}, 1);
  MatrixXd expected = x * projection.transpose();
  expected *= std::sqrt(50 / expected.squaredNorm());
  CHECK_LT((x * as_eigen(space.projection).transpose() - expected).norm(), 1e-4);
  CHECK_EQ(space.normalization_exponent, 0.5);
  for (auto row : expected.rowwise()) row /= std::pow(row.squaredNorm() + 0.25, 0.25);
  CHECK_LT((to_eigen_doubles(space.points.to_matrix()) - expected).cwiseAbs().maxCoeff(), 1e-3);
}

TEST_CASE("whitening gives the Mahalanobis metric of the shrunk within-class scatter") {
  const PlantedClusters planted(300, 4, 3, 5);
  const MatrixXd x = planted.data * make_random_matrix(4, 4);
  MatrixXd means = MatrixXd::Zero(3, 4);
  for (Index i = 0; i < 300; ++i) means.row(planted.labels[i]) += x.row(i) / 100;
  const MatrixXd residuals = x - means.replicate(100, 1),
                 scatter = residuals.transpose() * residuals;
  const MatrixXd shrunk = 0.7 * scatter + 0.3 * scatter.trace() / 4 * MatrixXd::Identity(4, 4);

  const MetricSpace space = make_metric_space(to_points(x), Matrix<double>::identity(4), {}, 1);
  const MetricSpace whitened = whiten_space(
      space, compute_supervised_scatter(space.linear_points, planted.make_supervision(300, 3)), 0.3,
      {}, 1);
  const MatrixXd covariance =
      as_eigen(whitened.projection) * shrunk * as_eigen(whitened.projection).transpose();
  CHECK_LT((covariance / covariance(0, 0) - MatrixXd::Identity(4, 4)).norm(), 1e-3);
}

TEST_CASE("supervision raises the weights of the informative columns") {
  const PlantedClusters planted(300, 8, 2, 3);
  const auto compute_weight_ratio = [&](Index label_count, int class_count) {
    ContextFixture fixture(planted.data, planted.make_supervision(label_count, class_count));
    fixture.parameters.metric_learning.whitening_evidence_threshold = HUGE_VAL;
    const MetricSpace space = MetricLearner(fixture.context).learn_from_supervision();
    const Eigen::VectorXd weights = as_eigen(space.projection).colwise().norm();
    return weights.head(2).minCoeff() / weights.tail(6).maxCoeff();
  };
  CHECK(compute_weight_ratio(0, 0) == doctest::Approx(1));
  CHECK_GT(compute_weight_ratio(100, 2), 3);
}

TEST_CASE("weight tuning finds two columns that are informative only together") {
  const MatrixXd x = make_random_matrix(150, 5);
  Responsibilities targets(150, 2);
  for (Index i = 0; i < 150; ++i) targets(i, x(i, 0) * x(i, 1) > 0 ? 0 : 1) = 1;
  Monitor monitor;
  const auto factors =
      tune_column_weights(to_points(x), std::vector<double>(5, 1), targets, {}, monitor);
  CHECK_GT(std::min(factors[0], factors[1]), 2 * std::max({factors[2], factors[3], factors[4]}));
}

TEST_CASE("a shift between the labelled rows and the others is shrunk") {
  PlantedClusters planted(600, 5, 3, 10);
  const SampledSupervision supervision = planted.make_supervision(90, 3);
  CHECK_FALSE(fit_shift_correction(to_points(planted.data), supervision, {}).has_value());
  planted.data.col(4).head(90).array() += 6;
  const auto correction =
      fit_shift_correction(to_points(planted.data), supervision, {.shift_variance_weight = 0.25});
  REQUIRE(correction.has_value());
  MatrixXd expected = MatrixXd::Identity(5, 5);
  expected(4, 4) = 1 / std::sqrt(1 + 0.25 * 6 * 6);
  CHECK_LT((as_eigen(*correction) - expected).cwiseAbs().maxCoeff(), 0.1);
}

TEST_CASE("unlabelled classes are not taken for a shift") {
  for (const int cluster_count : {3, 4, 6}) {
    const PlantedClusters planted(600, 8, cluster_count, 10);
    for (int class_count = 2; class_count < cluster_count; ++class_count) {
      CHECK_FALSE(fit_shift_correction(to_points(planted.data),
                                       planted.make_supervision(90, class_count), {})
                      .has_value());
    }
  }
}

TEST_CASE("the negative log marginal likelihood and its gradient match finite differences") {
  const MatrixXd x = make_random_matrix(70, 3), y = make_random_matrix(70, 4);
  // `logs` holds the logarithms of the factors on the three columns and on the penalty.
  const auto compute_expected_loss = [&](const Eigen::Vector4d& logs) {
    const Eigen::Vector4d factors = logs.array().exp();
    const Eigen::LLT<MatrixXd> factor(
        compute_reference_kernel(x * factors.head(3).asDiagonal(), {1.5, 0.2 * factors[3]}));
    return 3 * (35 * std::log((y.transpose() * factor.solve(y)).trace()) +
                factor.matrixLLT().diagonal().array().log().sum());
  };
  std::vector<double> gradient(4);
  const double loss = compute_negative_log_marginal_likelihood(to_points(x), to_float_matrix(y),
                                                               {1.5, 0.2}, gradient, 1);
  CHECK_LT(std::abs(loss - compute_expected_loss(Eigen::Vector4d::Zero())), 1e-2);
  for (Index j = 0; j < 4; ++j) {
    const Eigen::Vector4d step = 1e-5 * Eigen::Vector4d::Unit(j);
    CHECK_LT(
        std::abs(gradient[j] - (compute_expected_loss(step) - compute_expected_loss(-step)) / 2e-5),
        1e-2);
  }
}

}  // namespace
}  // namespace edml::guided
