// Checks the class scores against Eigen, their fitted temperature, and a fit from markers alone.
#include <cmath>

#include "edml/guided.hpp"
#include "guided_fixtures.hpp"
#include "learners/guided/naming/score_fusion.hpp"
#include "support/rng.hpp"

namespace edml::guided {
namespace {

TEST_CASE("name scores are inner products, and marker scores are mean z-scores") {
  const MatrixXd data = make_random_matrix(300, 5), names = make_random_matrix(3, 5);
  const Matrix<double> table = from_eigen(data);
  const RowList rows = make_index_range(300);
  const MatrixXd name_scores =
      to_eigen_doubles(make_name_evidence(table, from_eigen(names), 3).score_rows(rows));
  const MatrixXd scaled_names = names.rowwise().normalized() * data.norm() / std::sqrt(300.0);
  CHECK_LT((name_scores - data * scaled_names.transpose()).norm(), 1e-3);

  const MatrixXd centered = data.rowwise() - data.colwise().mean();
  const MatrixXd z_scores = std::sqrt(300.0) * centered.colwise().normalized();
  const MatrixXd marker_scores =
      to_eigen_doubles(make_marker_evidence(table, {{4, 1}, {}}, 2).score_rows(rows));
  CHECK_LT((marker_scores.col(0) - (z_scores.col(1) + z_scores.col(4)) / 2).norm(), 1e-3);
  CHECK_EQ(marker_scores.col(1).norm(), 0);
  CHECK_THROWS_AS(make_marker_evidence(table, {{5}}, 1), std::invalid_argument);
}

TEST_CASE("the fusion temperature is that of the labels' distribution, or 0 for random labels") {
  const MatrixXd values = make_random_matrix(1500, 4);
  const Scores scores = to_float_matrix(values * std::sqrt(values.size() / values.squaredNorm())),
               logits(1500, 4);
  for (const double inverse_temperature : {0.0, 0.5, 2.0}) {
    const Responsibilities probabilities = softmax(scores, inverse_temperature);
    Rng rng(1);
    Labels labels(1500);
    for (Index i = 0; i < 1500; ++i) {
      for (double rest = rng.uniform(); labels[i] < 3; ++labels[i]) {
        if (rest -= probabilities(i, labels[i]); rest < 0) break;
      }
    }
    CHECK_EQ(fit_fusion_temperature(logits, scores, labels, 1, 0), inverse_temperature);
  }
}

TEST_CASE("markers name their clusters, and the other cluster is discovered") {
  const PlantedClusters planted(300, 6, 3, 10);
  const Matrix<double> data = from_eigen(planted.data);
  const GuidedResult result = fit_guided(
      data, {}, {.one_unit = true, .class_evidence = make_marker_evidence(data, {{0}, {1}}, 2)});
  CHECK(result.model->cluster_classes() == Labels{0, 1, unlabelled});
  CHECK(result.labels == planted.labels);
}

TEST_CASE("a score function of the wrong shape is rejected") {
  const Matrix<double> data = from_eigen(make_random_matrix(50, 2));
  const ClassEvidence evidence = {[](auto) { return Matrix<float>(1, 1); }, 1};
  CHECK_THROWS_AS(fit_guided(data, {}, {.class_evidence = evidence}), std::invalid_argument);
}

}  // namespace
}  // namespace edml::guided
