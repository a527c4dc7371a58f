// Checks batch correction against direct computations in Eigen, and against planted shifts.
#include "edml/batch.hpp"

#include <Eigen/Cholesky>

#include "batch/alignment.hpp"
#include "batch/registration.hpp"
#include "samples.hpp"

namespace edml::batch {
namespace {

/// Unit-variance rows around `centers`, with `sizes[c]` rows of class c.
MatrixXd make_classes(const MatrixXd& centers, const std::vector<Index>& sizes) {
  MatrixXd rows = make_random_matrix(std::reduce(sizes.begin(), sizes.end()), centers.cols());
  for (Index c = 0, first = 0; c < std::ssize(sizes); first += sizes[c++])
    rows.middleRows(first, sizes[c]).rowwise() += centers.row(c);
  return rows;
}

TEST_CASE("the offsets solve the ridge regression on clusters, batches and their interaction") {
  constexpr Index batch_count = 2, cluster_count = 3, row_count = 120;
  constexpr Index effect_count = cluster_count + batch_count, cell_count = 6;
  const MatrixXd x = make_random_matrix(row_count, 4);
  MatrixXd design = MatrixXd::Zero(row_count, effect_count + cell_count);
  Matrix<double> counts(batch_count, cluster_count), sums(cell_count, 4);
  for (Index i = 0; i < row_count; ++i) {
    const Index b = i < 40 ? 0 : 1, k = i * i % 7 % cluster_count, cell = b * cluster_count + k;
    design(i, k) = design(i, cluster_count + b) = design(i, effect_count + cell) = 1;
    counts(b, k) += 1;
    as_eigen(sums).row(cell) += x.row(i);
  }
  MatrixXd gram = design.transpose() * design;
  gram.diagonal().tail(cell_count).array() += 3;
  // This penalty only fixes the free constant: the shifts average to 0 over the rows.
  const Eigen::Vector2d batch_sizes(40, 80);
  gram.block(cluster_count, cluster_count, 2, 2) += batch_sizes * batch_sizes.transpose();
  const MatrixXd expected = gram.llt().solve(design.transpose() * x);

  Alignment alignment = {.shifts = Matrix<double>(batch_count, 4)};
  fit_offsets(counts, sums, {}, alignment);
  CHECK_LT((as_eigen(alignment.centers) - expected.topRows(cluster_count)).norm(), 1e-6);
  CHECK_LT((as_eigen(alignment.shifts) - expected.middleRows(cluster_count, 2)).norm(), 1e-6);
  CHECK_LT((to_eigen_doubles(alignment.offsets) - expected.bottomRows(cell_count)).norm(), 1e-5);
}

TEST_CASE("the shrinking metric is the inverse square root of the regularised second moment") {
  const MatrixXd directions = make_random_matrix(2, 5), identity = MatrixXd::Identity(5, 5);
  const MatrixXd metric = as_eigen(compute_shrinking_metric(from_eigen(directions), 3));
  const MatrixXd moment = identity + 3 * directions.transpose() * directions;
  CHECK_LT((metric * moment * metric - identity).norm(), 1e-9);
  CHECK_LT((metric - metric.transpose()).norm(), 1e-12);
}

TEST_CASE("registration finds a shift that the difference of the means misses") {
  const MatrixXd centers = 4 * make_random_matrix(4, 6), shift = 6 * make_random_matrix(1, 6);
  const MatrixXd reference = make_classes(centers, {300, 60, 40, 0}),
                 query = make_classes(centers, {0, 40, 200, 60}).rowwise() + shift.row(0);
  CHECK_GT((query.colwise().mean() - reference.colwise().mean() - shift).norm(), 5);
  Rng rng(0);
  Monitor monitor;
  const std::array batches = {to_points(reference), to_points(query)};
  const Matrix<double> shifts = register_batches(batches, rng, {}, monitor);
  CHECK_EQ(as_eigen(shifts).row(0).norm(), 0);
  // The error is below the radius of a class, and the soft clustering then reduces it.
  CHECK_LT((as_eigen(shifts).row(1) - shift).norm(), std::sqrt(6));
  const MatrixXd refined = as_eigen(align_batches(batches, rng, {}, monitor).shifts);
  CHECK_LT((refined.row(1) - refined.row(0) - shift).norm(), 1);
}

TEST_CASE("a loaded model assigns known and new batches to the labelled classes") {
  const MatrixXd centers = 4 * make_random_matrix(3, 6), shifts = 5 * make_random_matrix(4, 6);
  MatrixXd x = make_random_matrix(610, 6);
  Labels batches, classes;
  for (std::int32_t i = 0; i < x.rows(); ++i) {
    batches.push_back(10 * (i / 200));
    classes.push_back(i % 3);
    x.row(i) += centers.row(i % 3) + shifts.row(i / 200);
  }
  const Matrix<double> data = from_eigen(x);
  Supervision supervision;
  supervision.labels.assign(400, unlabelled);
  std::copy_n(classes.begin(), 30, supervision.labels.begin());
  const GuidedResult result =
      fit_batch_corrected(DataView(data).slice(0, 400), std::span(batches).first(400), supervision);

  const auto model = load_model(Archive::from_bytes(result.model->to_archive().to_bytes()));
  CHECK_EQ(get_known_batches(*model), Labels{0, 10});
  const CorrectedRows corrected = correct_batches(*model, data, batches);
  CHECK_EQ(corrected.uncorrected_batches, Labels{30});
  const Labels predictions = get_corrected_model(*model)->predict(corrected.rows);
  CHECK(std::ranges::equal(std::span(predictions).first(400), result.labels));
  CHECK(std::ranges::equal(std::span(predictions).first(600), std::span(classes).first(600)));
  CHECK(std::ranges::equal(std::span(predictions).last(10),
                           model->predict(DataView(data).slice(600, 10))));

  CHECK_THROWS_WITH_AS(correct_batches(*model, data, Labels(3)),
                       "batches has 3 rows, but X has 610", std::invalid_argument);
  Archive corrupt = model->to_archive();
  corrupt.put("batch_shifts", Matrix<double>(1, 6));
  CHECK_THROWS_AS(load_model(corrupt), ModelFileError);
}

}  // namespace
}  // namespace edml::batch
