#include "cluster/medoids.hpp"
#include "neighbors/search.hpp"
#include "samples.hpp"

namespace edml {

TEST_CASE("neighbour search is exact on few rows, and has high recall on many") {
  Monitor monitor;
  for (const Index rows : {200, 4000}) {
    const MatrixXd x = make_random_matrix(rows, 4);
    const Neighbors actual = find_nearest_neighbors(to_points(x), 3, 1500, monitor);
    int misses = 0;
    for (Index i = 0; i < 200; ++i) {
      Eigen::VectorXd reference_distances = (x.rowwise() - x.row(i)).rowwise().squaredNorm();
      const double third_distance = reference_distances[actual.rows(i, 2)];
      CHECK(actual.squared_distances(i, 2) == doctest::Approx(third_distance).epsilon(1e-4));
      std::ranges::sort(reference_distances);
      misses += third_distance != reference_distances[3] ? 1 : 0;
    }
    CHECK_LT(misses, rows == 200 ? 1 : 10);
  }
}

TEST_CASE("probing several partitions gives a recall above 0.88") {
  const MatrixXd x = make_random_matrix(6000, 8);
  Monitor monitor;
  const auto actual = find_nearest_neighbors(to_points(x), 15, 640, monitor).squared_distances;
  int hits = 0;
  for (Index i = 0; i < 200; ++i) {
    Eigen::VectorXd reference_distances = (x.rowwise() - x.row(i)).rowwise().squaredNorm();
    std::ranges::sort(reference_distances);
    for (const float distance : actual.row(i))
      hits += distance < 1.0001 * reference_distances[15] ? 1 : 0;
  }
  CHECK_GT(hits, 0.88 * 200 * 15);
}

TEST_CASE("duplicate rows and outliers get distinct neighbours, excluding themselves") {
  MatrixXd x = make_random_matrix(3000, 3);
  x.topRows(2900).setZero();
  x.bottomRows(100) *= 1000;
  for (const int threads : {1, 2}) {
    Monitor monitor({.threads = threads});
    const Neighbors actual = find_nearest_neighbors(to_points(x), 15, 256, monitor);
    for (std::int32_t i = 0; i < x.rows(); ++i) {
      Labels rows(actual.rows.row(i).begin(), actual.rows.row(i).end());
      CHECK(actual.squared_distances(i, 14) ==
            doctest::Approx((x.row(i) - x.row(rows[14])).squaredNorm()).epsilon(1e-4));
      rows.push_back(i);
      sort_unique(rows);
      CHECK(rows.size() == 16);
    }
  }
}

TEST_CASE("representative rows are distinct and nearest to the cluster median") {
  const MatrixXd x = Eigen::Vector<double, 7>(1000, 2, 2, 1, 5, 0, 7);
  CHECK(find_representative_rows(to_points(x), {0, 0, 0, 0, 0, 0, 2}, 2) ==
        std::vector<RowList>{{1, 3}, {}, {6}});
}

}  // namespace edml
