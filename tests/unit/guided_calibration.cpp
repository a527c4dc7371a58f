// Checks calibration against closed forms, and the novelty threshold on held-out rows.
#include <Eigen/LU>
#include <cmath>

#include "guided_fixtures.hpp"
#include "learners/guided/calibration/column_ranges.hpp"
#include "learners/guided/calibration/evidence.hpp"
#include "learners/guided/calibration/novelty.hpp"
#include "learners/guided/model_format.hpp"

namespace edml::guided {
namespace {

TEST_CASE("the link function is a scaled, signed log1p") {
  const MatrixXd scores = make_random_matrix(20, 3);
  const MatrixXd expected = 2 * scores.array().sign() * (scores.array().abs() / 0.1).log1p();
  const Scores logits = LinkFunction{0.1, 2}.compute_logits(to_float_matrix(scores));
  CHECK_LT((to_eigen_doubles(logits) - expected).cwiseAbs().maxCoeff(), 1e-3);
}

TEST_CASE("the logit factor gives the target confidence, and an unused id gets no probability") {
  // The used scores differ by 1, so the factor equals the log-odds.
  Scores scores = encode_one_hot(Labels(10, 0), 3);
  for (Index i = 0; i < 10; ++i) scores(i, 2) = model_format::unused_cluster_score;
  for (const double confidence : {0.55, 0.9})
    CHECK_LT(
        std::abs(
            fit_logit_factor({}, scores, confidence) / std::log(confidence / (1 - confidence)) - 1),
        0.01);
  // A confidence below 1/2 is unattainable.
  LinkFunction link = {0.02, 1};
  link.cluster_factors.assign(3, fit_logit_factor(link, scores, 0.2));
  const auto probabilities = softmax(link.compute_calibrated_logits(scores, Labels(10, 0)));
  CHECK_GT(probabilities(0, 0), probabilities(0, 1));
  CHECK_LT(probabilities(0, 0), 0.51);
  CHECK_LT(probabilities(0, 2), 1e-9);
}

double to_logit(double probability) { return std::log(probability / (1 - probability)); }

TEST_CASE("the prior precision falls with a cluster's excess size") {
  const CalibrationParameters parameters = {.prior_intercept = 1, .prior_slope = 0};
  // The first class has a quarter of the named rows' labels, but half of those rows.
  const std::vector<ClusterEvidence> clusters = {{100, 9}, {100, 29}, {400, 0}};
  const auto estimates = estimate_precisions(clusters, 1, parameters);
  CHECK_EQ(to_logit(estimates[0].precision), doctest::Approx(1 - std::log(2)));
  CHECK_EQ(to_logit(estimates[1].precision), doctest::Approx(1));
  CHECK_EQ(to_logit(estimates[2].precision), doctest::Approx(1 - std::log(2)));
  CHECK_EQ(to_logit(estimate_precisions(clusters, 0, parameters)[0].precision), doctest::Approx(1));
}

TEST_CASE("exhaustive labels lower the prior precision") {
  const auto estimates =
      estimate_precisions({{.row_count = 100, .label_count = 40, .exhaustive_fraction = 0.5}}, 0,
                          {.prior_intercept = 1, .prior_slope = 0, .exhaustive_penalty = 3});
  CHECK_EQ(to_logit(estimates[0].precision), doctest::Approx(-0.5));
}

TEST_CASE("the precisions and intervals equal those of a dense Laplace approximation") {
  const CalibrationParameters parameters = {
      .prior_intercept = 2, .prior_slope = 0, .offset_stddev = 0.7, .interval_offset_stddev = 0.7};
  const Eigen::Array3d counts(400, 30, 0), correct_counts(90, 29, 0);
  std::vector<ClusterEvidence> clusters;
  for (Index c = 0; c < 3; ++c)
    clusters.push_back({.row_count = 50,
                        .label_count = 5,
                        .held_out_count = counts[c],
                        .correct_count = correct_counts[c]});
  MatrixXd design(3, 4);
  design << Eigen::Vector3d::Ones(), Eigen::Matrix3d::Identity();
  // Gradient ascent, with a step below the inverse of the largest curvature.
  Eigen::VectorXd offsets = Eigen::VectorXd::Zero(4);
  Eigen::Array3d probabilities;
  for (int step = 0; step < 5000; ++step) {
    probabilities = 1 / (1 + (-2 - (design * offsets).array()).exp());
    offsets +=
        (design.transpose() * (correct_counts - counts * probabilities).matrix() - offsets / 0.49) /
        250;
  }
  const MatrixXd hessian =
      design.transpose() * (counts * probabilities * (1 - probabilities)).matrix().asDiagonal() *
          design +
      MatrixXd::Identity(4, 4) / 0.49;
  const MatrixXd covariance = design * hessian.inverse() * design.transpose();
  const auto estimates = estimate_precisions(clusters, 1, parameters),
             biased_estimates = estimate_precisions(clusters, 0, parameters);
  for (Index c = 0; c < 3; ++c) {
    const double margin = 1.645 * std::sqrt(covariance(c, c));
    CHECK_EQ(estimates[c].precision, doctest::Approx(probabilities[c]));
    CHECK_EQ(to_logit(estimates[c].low), doctest::Approx(to_logit(probabilities[c]) - margin));
    CHECK_EQ(to_logit(estimates[c].high), doctest::Approx(to_logit(probabilities[c]) + margin));
    CHECK_EQ(to_logit(biased_estimates[c].precision), doctest::Approx(2));
  }
}

TEST_CASE("representativeness is near 1 for a random sample, and near 0 for a neighbourhood") {
  const MatrixXd rows = make_random_matrix(1100, 5);
  const auto compute_for_leading_rows = [&](const RowList& order) {
    return compute_representativeness(to_points(rows), {order.begin(), order.begin() + 100},
                                      {order.begin() + 100, order.end()});
  };
  RowList order = make_index_range(1100);
  CHECK_GT(compute_for_leading_rows(order), 0.75);
  std::ranges::sort(order, {}, [&](Index row) { return (rows.row(row) - rows.row(0)).norm(); });
  CHECK_LT(compute_for_leading_rows(order), 0.05);
}

TEST_CASE("column ranges reject their fraction of new rows, and a rescaled column") {
  const MatrixXd rows = make_random_matrix(6000, 4).array() + 10;
  const ColumnRanges ranges = fit_column_ranges(to_points(rows.topRows(2000)), 0.05);
  const auto compute_outlier_fraction = [&](const MatrixXd& new_rows) {
    const Points points = to_points(new_rows);
    double count = 0;
    for (Index i = 0; i < points.count(); ++i)
      count += ranges.compute_deviation(points.row(i)) > 1 ? 1 : 0;
    return count / static_cast<double>(points.count());
  };
  MatrixXd new_rows = rows.bottomRows(4000);
  CHECK_LT(compute_outlier_fraction(new_rows), 0.05);
  new_rows.col(2) /= 3;
  CHECK_EQ(compute_outlier_fraction(new_rows), 1);
}

TEST_CASE("the novelty threshold rejects its quantile of held-out rows, and a distant cluster") {
  const PlantedClusters planted(900, 4, 3, 7), held_out(1500, 4, 3, 7);
  const Points points = to_points(planted.data);
  Monitor monitor;
  const DistillationResult distilled = distill_clusters(points, encode_one_hot(planted.labels, 3),
                                                        {}, 0, {.kernel_gamma = 0.3}, monitor);
  const NoveltyCalibration novelty =
      calibrate_novelty(points, distilled, {.novelty_quantile = 0.2}, 1);
  const MatrixXd landmarks = to_eigen_doubles(distilled.expansion.landmarks.to_matrix());
  const auto compute_novel_fraction = [&](const MatrixXd& rows) {
    std::vector<double> log_distances;
    for (const auto row : rows.rowwise())
      log_distances.push_back(
          std::log((landmarks.rowwise() - row).rowwise().norm().minCoeff() + 0.02));
    const auto scores = score_inliers(
        distilled.link.compute_logits(distilled.expansion.compute_scores(to_points(rows))),
        log_distances, novelty.reference_log_distances);
    return static_cast<double>(std::ranges::count_if(
               scores, [&](double score) { return score < novelty.threshold; })) /
           static_cast<double>(rows.rows());
  };
  CHECK_LT(std::abs(compute_novel_fraction(held_out.data) - 0.2), 0.05);
  CHECK_EQ(compute_novel_fraction(held_out.data.array() - 8), 1);
}

}  // namespace
}  // namespace edml::guided
