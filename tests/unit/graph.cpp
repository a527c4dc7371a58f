#include "graph/communities.hpp"
#include "graph/diffusion.hpp"
#include "preprocess/distinct_rows.hpp"
#include "samples.hpp"

namespace edml {

namespace {

Graph make_test_graph(const MatrixXd& x) {
  return build_neighbor_graph(find_nearest_neighbors(to_points(x), 6, 1), 2);
}

MatrixXd to_dense(const Graph& graph) {
  MatrixXd weights = MatrixXd::Zero(graph.node_count(), graph.node_count());
  for (Index i = 0; i < graph.node_count(); ++i)
    graph.for_each_edge(i, [&](Index j, float weight) { weights(i, j) = weight; });
  return weights;
}

}  // namespace

TEST_CASE("the neighbour graph is symmetric, with mean degree 1 and no self-loops") {
  const MatrixXd weights = to_dense(make_test_graph(make_random_matrix(80, 3)));
  CHECK_LT((weights - weights.transpose()).norm(), 1e-6);
  CHECK(weights.sum() == doctest::Approx(80));
  CHECK(weights.trace() == 0);
}

TEST_CASE("diffusion matches the sum of transition matrix powers within tolerance") {
  Monitor monitor;
  const Graph graph = make_test_graph(make_random_matrix(80, 3));
  const MatrixXd weights = to_dense(graph), sources = make_random_matrix(80, 37).cwiseAbs();
  const MatrixXd transitions = weights.rowwise().sum().cwiseInverse().asDiagonal() * weights;
  const RandomWalk random_walk(graph, detect_communities(graph, 1));
  for (const auto& [steps, tolerance] : {std::pair(2, 1e-5), std::pair(30, 0.03)}) {
    MatrixXd expected = sources;
    for (int t = 0; t < steps; ++t) expected = sources + transitions * expected;
    const MatrixXd actual =
        to_eigen_doubles(random_walk.diffuse_sources(to_float_matrix(sources), steps, monitor));
    CHECK_LT((actual - expected).norm(), tolerance * expected.norm());
  }
  const MatrixXd smoothed =
      to_eigen_doubles(random_walk.smooth_values(to_float_matrix(sources), 0.25, 1));
  CHECK_LT((smoothed - 0.75 * sources - 0.25 * transitions * sources).norm(), 1e-4);
}

TEST_CASE("no merge of communities increases modularity, and distant groups stay separate") {
  MatrixXd x = make_random_matrix(300, 2);
  x.topRows(100).array() += 20;
  const Graph graph = make_test_graph(x);
  Labels labels = detect_communities(graph, 2);
  const Index count = renumber_labels(labels);
  CHECK_GT(count, 5);
  CHECK_LT(count, 40);
  CHECK_LT(std::ranges::max(std::span(labels).first(100)),
           std::ranges::min(std::span(labels).subspan(100)));
  const MatrixXd community_weights = to_dense(contract_graph(graph, labels, count));
  MatrixXd gains = community_weights - 2 * community_weights.rowwise().sum() *
                                           community_weights.colwise().sum() /
                                           community_weights.sum();
  gains.diagonal().setZero();
  CHECK_LT(gains.maxCoeff(), 1e-4);
  const Eigen::ArrayXd volumes = community_weights.rowwise().sum();
  const Eigen::ArrayXd cut_fractions = 1 - community_weights.diagonal().array() / volumes;
  CHECK(compute_mixing_ratio(graph, labels, count) ==
        doctest::Approx((cut_fractions / (1 - volumes / volumes.sum())).mean()));
}

TEST_CASE("bottom-k sampling is invariant to row order and duplicates") {
  const Matrix<double> x = from_eigen(make_random_matrix(50, 3));
  RowList duplicated_rows = make_index_range(50);
  duplicated_rows.insert(duplicated_rows.end(), 500, 7);
  Rng(0).shuffle(duplicated_rows);
  const auto sample_by_hash = [](const Matrix<double>& rows) {
    return take_rows(
        rows, sample_distinct_rows(make_index_range(rows.rows()), hash_rows(rows, 3, 1), 20));
  };
  CHECK(sample_by_hash(x).rows() == 20);
  CHECK(sample_by_hash(x) == sample_by_hash(take_rows(x, duplicated_rows)));
}

}  // namespace edml
