// Checks the forest against exhaustive searches, and against planted thresholds.
#include <algorithm>

#include "guided_fixtures.hpp"
#include "learners/guided/forest/stacking.hpp"
#include "learners/guided/forest/tree_growth.hpp"

namespace edml::guided {
namespace {

/// The class is a function of thresholds on the first two columns.
Labels label_by_thresholds(const MatrixXd& data) {
  Labels labels;
  for (Index i = 0; i < data.rows(); ++i)
    labels.push_back(data(i, 0) > 0.5 ? 2 : static_cast<int>(data(i, 1) > 0));
  return labels;
}

double compute_accuracy(const Matrix<float>& scores, const Labels& labels) {
  return std::inner_product(labels.begin(), labels.end(), argmax(scores).begin(), 0.0, std::plus(),
                            std::equal_to()) /
         static_cast<double>(labels.size());
}

Matrix<float> predict_scores(const Forest& forest, const MatrixXd& data, int threads = 1) {
  Matrix<float> scores(data.rows(), forest.leaf_scores.cols());
  forest.add_scores(to_points(data), scores, threads);
  return scores;
}

TEST_CASE("a forest finds planted thresholds, and its scores equal a node-by-node descent") {
  const MatrixXd data = make_random_matrix(1203, 5), training = data.topRows(600);
  const auto [forest, out_of_bag] =
      grow_forest(to_points(training), label_by_thresholds(training), 3, {20, 3, 4}, 2);
  const Matrix<float> scores = predict_scores(forest, data, 2);
  CHECK_GT(compute_accuracy(scores, label_by_thresholds(data)), 0.98);
  CHECK_GT(compute_accuracy(out_of_bag, label_by_thresholds(training)), 0.97);

  MatrixXd expected = MatrixXd::Zero(data.rows(), 3);
  RowList leaf_sizes(forest.leaf_scores.rows());
  for (Index i = 0; i < data.rows(); ++i) {
    for (auto index : forest.roots) {
      while (forest.nodes[index].left != index) {
        const Forest::Node& node = forest.nodes[index];
        index =
            static_cast<float>(data(i, node.column)) <= node.threshold ? node.left : node.left + 1;
      }
      expected.row(i) += as_eigen(forest.leaf_scores).row(forest.nodes[index].leaf).cast<double>();
      leaf_sizes[forest.nodes[index].leaf] += i < training.rows() ? 1 : 0;
    }
  }
  CHECK_LT((expected - to_eigen_doubles(scores)).cwiseAbs().maxCoeff(), 1e-5);
  CHECK_LT((expected.rowwise().sum().array() - 1).abs().maxCoeff(), 1e-5);
  CHECK_GE(std::ranges::min(leaf_sizes), 4);
}

TEST_CASE("out-of-bag predictions of random labels are at chance") {
  const PlantedClusters planted(600, 4, 2, 0);
  const auto [forest, out_of_bag] =
      grow_forest(to_points(planted.data), planted.labels, 2, {32, 2, 3}, 1);
  CHECK_GT(compute_accuracy(predict_scores(forest, planted.data), planted.labels), 0.85);
  CHECK_LT(compute_accuracy(out_of_bag, planted.labels), 0.57);
}

TEST_CASE("a stored forest predicts as before, and one with a cycle is refused") {
  const MatrixXd data = make_random_matrix(100, 3);
  Forest forest = grow_forest(to_points(data), label_by_thresholds(data), 3, {4, 2, 3}, 1).forest;
  Archive archive;
  forest.store(archive);
  CHECK(std::ranges::equal(predict_scores(Forest::load(archive, 3, 3), data).values(),
                           predict_scores(forest, data).values()));
  CHECK_THROWS_AS(Forest::load(archive, 1, 3), ModelFileError);
  forest.nodes[1].left = 0;
  forest.store(archive);
  CHECK_THROWS_AS(Forest::load(archive, 3, 3), ModelFileError);
}

TEST_CASE("the mixture weight minimises the penalised Brier score") {
  const PlantedClusters weak(200, 3, 3, 1);
  const Responsibilities base = softmax(to_points(weak.data).to_matrix()),
                         forest = softmax(to_points(weak.data).to_matrix(), 4);
  const ForestParameters parameters = {.prior_weight = 0.5, .prior_precision = 5};
  const auto compute_loss = [&](double weight) {
    return ((1 - weight) * to_eigen_doubles(base) + weight * to_eigen_doubles(forest) -
            to_eigen_doubles(encode_one_hot(weak.labels, 3)))
               .squaredNorm() +
           5 * std::pow(weight - 0.5, 2);
  };
  const double weight = fit_mixture_weight(base, forest, weak.labels, parameters);
  for (int step = 0; step <= 100; ++step)
    CHECK_LE(compute_loss(weight), compute_loss(step / 100.0) + 1e-6);
}

}  // namespace
}  // namespace edml::guided
