// Checks distillation against direct computations in Eigen, and against planted clusters.
#include <Eigen/Cholesky>
#include <algorithm>

#include "guided_fixtures.hpp"
#include "learners/guided/distillation/distillation.hpp"

namespace edml::guided {
namespace {

TEST_CASE("landmarks are means of enough rows, and the expansion generalises to new rows") {
  const PlantedClusters planted(300, 3, 3, 7), held_out(150, 3, 3, 7);
  Monitor monitor;
  const DistillationResult distilled =
      distill_clusters(to_points(planted.data), encode_one_hot(planted.labels, 3), {}, 0,
                       {.min_rows_per_landmark = 5, .kernel_gamma = 0.3}, monitor);
  const MatrixXd landmarks = to_eigen_doubles(distilled.expansion.landmarks.to_matrix());
  MatrixXd sums = MatrixXd::Zero(landmarks.rows(), 3);
  Eigen::VectorXd counts = Eigen::VectorXd::Zero(landmarks.rows());
  for (Index i = 0; i < 300; ++i) {
    sums.row(distilled.landmark_assignments[i]) += planted.data.row(i);
    ++counts[distilled.landmark_assignments[i]];
  }
  CHECK_GE(counts.minCoeff(), 5);
  CHECK_LT((counts.cwiseInverse().asDiagonal() * sums - landmarks).cwiseAbs().maxCoeff(), 1e-4);
  CHECK(argmax(distilled.expansion.compute_scores(to_points(held_out.data))) == held_out.labels);
}

TEST_CASE("with too few landmarks for a regression, the model predicts the nearest centroid") {
  const PlantedClusters planted(300, 3, 3, 1);
  MatrixXd means = MatrixXd::Zero(3, 3);
  for (Index i = 0; i < 300; ++i) means.row(planted.labels[i]) += planted.data.row(i) / 100;
  Labels expected(300);
  for (Index i = 0; i < 300; ++i)
    (means.rowwise() - planted.data.row(i)).rowwise().squaredNorm().minCoeff(&expected[i]);
  Monitor monitor;
  const DistillationResult distilled =
      distill_clusters(to_points(planted.data), encode_one_hot(planted.labels, 3), {}, 0,
                       {.min_landmarks = 1, .max_landmarks = 5, .compact_landmarks = 1}, monitor);
  CHECK(argmax(distilled.scores) == expected);
}

TEST_CASE("regression on landmarks solves its normal equations") {
  const RidgeOptions options = {1.5, 0.1};
  const MatrixXd x = make_random_matrix(1300, 3), y = x.leftCols(2).array().sin();
  const MatrixXd kernel = compute_reference_kernel(x, {options.gamma, 0}).array() - 0.3;
  MatrixXd design = kernel.leftCols(21), penalty = MatrixXd::Zero(21, 21);
  design.col(20).setOnes();
  penalty.topLeftCorner(20, 20) = options.penalty * kernel.topLeftCorner(20, 20);
  const MatrixXd expected =
      design * (2 * design.transpose() * design + penalty).llt().solve(2 * design.transpose() * y);
  const auto expansion =
      fit_nystrom_ridge(to_points(x.topRows(20)), to_points(x), to_float_matrix(y),
                        std::vector<float>(1300, 2), options, 2);
  CHECK_LT(
      (to_eigen_doubles(expansion.compute_scores(to_points(x))) - expected).cwiseAbs().maxCoeff(),
      0.01);
}

}  // namespace
}  // namespace edml::guided
