#include "edml/sparse.hpp"

#include "linalg/sparse.hpp"
#include "samples.hpp"

namespace edml {

namespace {

SparseBlock to_sparse_block(const MatrixXd& values) {
  SparseBlock block;
  for (Index i = 0; i < values.rows(); ++i) {
    for (std::int32_t j = 0; j < values.cols(); ++j) {
      if (values(i, j) == 0) continue;
      block.columns.push_back(j);
      block.values.push_back(static_cast<float>(values(i, j)));
    }
    block.starts.push_back(std::ssize(block.values));
  }
  return block;
}

}  // namespace

TEST_CASE("a sparse row's entries are sorted, and duplicates are summed") {
  const std::vector<double> values = {1, 2, 3, 0, 5, -5};
  const std::vector<std::int32_t> columns = {2, 0, 2, 1, 1, 1}, starts = {0, 4, 6};
  const SparseView view(values.data(), columns.data(), starts.data(), 2, 3);
  CHECK(std::ranges::equal(to_dense_rows(view, 0, 2).values(), std::array{2, 0, 4, 0, 0, 0}));
  CHECK_THROWS_AS(to_dense_rows({values.data(), columns.data(), starts.data(), 2, 2}, 0, 1),
                  std::invalid_argument);
}

TEST_CASE("sparse principal axes span exactly the centred row space") {
  // Rank 3 with a large offset, in more blocks than one batch holds.
  const MatrixXd x = (make_random_matrix(200, 3) * Eigen::Vector3d(9, 3, 1).asDiagonal() *
                      make_random_matrix(3, 600))
                         .array() +
                     20;
  const Eigen::RowVectorXd mean = x.colwise().mean();
  const SparseSource source = {[&](Index b) { return to_sparse_block(x.middleRows(10 * b, 10)); },
                               {mean.begin(), mean.end()}};
  const std::vector<Index> blocks_per_pass = {2, 20, 20, 20};
  Monitor one_thread({.threads = 1}), three_threads({.threads = 3});
  const Matrix<float> axes =
      compute_principal_axes(source, 10, blocks_per_pass, one_thread).to_matrix();
  CHECK(axes == compute_principal_axes(source, 10, blocks_per_pass, three_threads).to_matrix());
  REQUIRE(axes.cols() == 3);
  const MatrixXd centered = x.rowwise() - mean, actual_axes = to_eigen_doubles(axes);
  CHECK((centered * actual_axes * actual_axes.transpose()).isApprox(centered, 1e-4));
  const MatrixXd scatter = (centered * actual_axes).transpose() * (centered * actual_axes);
  CHECK(scatter.isApprox(MatrixXd(scatter.diagonal().asDiagonal()), 1e-4));
  CHECK(std::ranges::is_sorted(Eigen::VectorXd(scatter.diagonal()), std::greater()));
}

TEST_CASE("a sparse table is fitted, validated and stored from C++") {
  MatrixXd x = (make_random_matrix(120, 300).array() > 1.8).cast<double>();
  Supervision supervision = {.labels = Labels(120, unlabelled)};
  Labels truth(120);
  for (std::int32_t i = 0; i < 120; ++i) {
    x.block(i, Index{20} * (i % 2), 1, 20).setOnes();
    truth[i] = i % 2;
    if (i < 20) supervision.labels[i] = i % 2;
  }
  const SparseBlock rows = to_sparse_block(x);
  const std::vector<std::int64_t> starts(rows.starts.begin(), rows.starts.end());
  const SparseView view(rows.values.data(), rows.columns.data(), starts.data(), 120, 300);
  const GuidedResult fit = fit_guided(view, supervision, {.n_clusters = 2});
  CHECK(fit.labels == truth);
  const auto loaded = load_model(fit.model->to_archive());
  CHECK(loaded->predict(view) == truth);
  CHECK(loaded->transform(view) == fit.model->transform(from_eigen(x)));
  CHECK_GT(validate_guided(view, supervision, {.n_clusters = 2}).agreement, 0.9);
}

}  // namespace edml
