// Checks sampling and scaling against closed forms.
#include <algorithm>
#include <cmath>

#include "guided_fixtures.hpp"

namespace edml::guided {
namespace {

Scaling fit_scaling_to_all_rows(const MatrixXd& data, const PreprocessingParameters& parameters) {
  return fit_scaling(from_eigen(data), make_index_range(data.rows()), 0, {}, parameters, 1);
}

MatrixXd apply_scaling(const Scaling& scaling, const MatrixXd& data,
                       char* outlier_flags = nullptr) {
  return to_eigen_doubles(
      scaling.apply(from_eigen(data), make_index_range(data.rows()), outlier_flags).to_matrix());
}

TEST_CASE("numeric and binary columns are scaled to their target ranges") {
  MatrixXd data(101, 2);
  for (Index i = 0; i <= 100; ++i) data.row(i) << static_cast<double>(i), i % 2 == 0 ? 3 : 7;
  const Scaling scaling = fit_scaling_to_all_rows(data, {.binary_column_range = 2});
  // The range of column 0 is from the mean of 0, 1 and 2 to the mean of 98, 99 and 100.
  MatrixXd expected(101, 2);
  expected << (data.col(0).array() - 50) * 6 / 98, (data.col(1).array() - 5) * 2 / 4;
  CHECK_LT((apply_scaling(scaling, data) - expected).cwiseAbs().maxCoeff(), 1e-5);
}

TEST_CASE("an outlier is clipped and flagged, and does not affect the scale") {
  MatrixXd data = make_random_matrix(500, 1);
  const double clean_scale = fit_scaling_to_all_rows(data, {}).linear.scale[0];
  data(7, 0) = 1e6;
  const Scaling scaling = fit_scaling_to_all_rows(data, {});
  std::vector<char> outlier_flags(500), expected_flags(500);
  expected_flags[7] = 1;
  // The bound is half the range of 6, plus 1.5 ranges.
  CHECK(apply_scaling(scaling, data, outlier_flags.data())(7, 0) == doctest::Approx(12));
  CHECK(outlier_flags == expected_flags);
  CHECK(scaling.linear.scale[0] == doctest::Approx(clean_scale));
}

TEST_CASE("the log transform recovers the normal variable behind a log-normal column") {
  const MatrixXd normal = make_random_matrix(1000, 2);
  MatrixXd data = normal;
  data.col(1) = (1.5 * normal.col(1)).array().exp();
  const Scaling scaling = fit_scaling_to_all_rows(data, {});
  CHECK_EQ(scaling.log_scale[0], 0);
  const Eigen::VectorXd scaled = apply_scaling(scaling, data).col(1);
  const Eigen::VectorXd deviations = scaled.array() - scaled.mean();
  CHECK_GT(deviations.normalized().dot(normal.col(1).normalized()), 0.97);
}

TEST_CASE("counts are normalised to the median row total") {
  const MatrixXd counts = MatrixXd::NullaryExpr(
      9, 10, [](Index i, Index j) { return static_cast<double>((i + 1) * j); });
  const double row_total = compute_median_count_total(from_eigen(counts), make_index_range(9), {});
  CHECK_EQ(row_total, 5 * 45);
  // All the rows are proportional, so each becomes the logarithm of the median row plus 1.
  const MatrixXd scaled =
      apply_scaling({row_total, make_identity_preparation(10), std::vector<double>(10)}, counts);
  const MatrixXd expected = counts.row(4).array().log1p().replicate(9, 1);
  CHECK_LT((scaled - expected).cwiseAbs().maxCoeff(), 1e-3);
  CHECK_EQ(compute_median_count_total(from_eigen(counts / 2), make_index_range(9), {}), 0);
}

TEST_CASE("the row sample is independent of row order, and includes a rare class") {
  const MatrixXd data = make_random_matrix(400, 2), reversed = data.colwise().reverse();
  Labels labels(400, unlabelled);
  labels[123] = 0;
  const RowSample sample(from_eigen(data), {labels}, 20, 0, {}, 1);
  const RowSample reversed_sample(from_eigen(reversed), {Labels(labels.rbegin(), labels.rend())},
                                  20, 0, {}, 1);
  RowList expected_rows = sample.rows();
  for (Index& row : expected_rows) row = 399 - row;
  CHECK(reversed_sample.rows() == expected_rows);
  CHECK_FALSE(sample.is_complete());
  CHECK(sample.sample_supervision({labels}, 0, {}).find_supervised_rows() ==
        RowList{sample.find_index(123)});
}

TEST_CASE("duplicate rows are sampled once, with their most frequent label") {
  MatrixXd data = make_random_matrix(5, 2);
  data.row(1) = data.row(2) = data.row(0);
  const Supervision supervision = {{2, 5, 5, 2, unlabelled}};
  const RowSample sample(from_eigen(data), supervision, 100, 0, {}, 1);
  const SampledSupervision sampled = sample.sample_supervision(supervision, 0, {});
  CHECK_EQ(sampled.row_count(), 3);
  CHECK(sampled.class_ids == Labels{2, 5});
  CHECK_EQ(sampled.labels[sample.find_index(0)], 1);
  CHECK_EQ(sampled.labels[sample.find_index(3)], 0);
}

}  // namespace
}  // namespace edml::guided
