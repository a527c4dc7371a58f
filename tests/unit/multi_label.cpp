// Checks the multi-label learner against its optimality conditions, and against planted groups.
#include "edml/multi_label.hpp"

#include "learners/multi_label/logistic.hpp"
#include "samples.hpp"

namespace edml::multi_label {
namespace {

/// Class c applies to a row if its column c is above 0.5. The leading rows are labelled.
MultiLabelSupervision label_by_columns(const Matrix<double>& data, Index labeled_count) {
  MultiLabelSupervision supervision = {2, make_index_range(labeled_count)};
  for (const Index i : supervision.rows) {
    Labels& classes = supervision.classes.emplace_back();
    for (int c = 0; c < 2; ++c) {
      if (data(i, c) > 0.5) classes.push_back(c);
    }
  }
  return supervision;
}

TEST_CASE("the multiple-instance regression is a stationary point of its posterior") {
  constexpr double variance = 3;
  Bags bags = {to_float_matrix(make_random_matrix(90, 4))};
  while (bags.starts.back() < 90) bags.starts.push_back(bags.starts.back() + 1 + bags.size() % 3);
  Matrix<float> targets(bags.size(), 1);
  for (Index bag = 0; bag < bags.size(); ++bag)
    targets(bag, 0) = bags.instances(bags.starts[bag + 1] - 1, 0) > 0 ? 1 : 0;
  Monitor monitor;
  const LinearScores scores =
      fit_logistic(bags, targets, make_constant_prior(targets, 4), {4, variance},
                   {.pooling_sharpness = 2, .tolerance = 0}, monitor);

  const MatrixXd features = to_eigen_doubles(bags.instances);
  const auto compute_loss = [&](const Eigen::VectorXd& weights) {
    const Eigen::VectorXd squared_odds =
        (2 * ((features * weights).array() + scores.bias[0])).exp();
    double loss = weights.squaredNorm() / variance / 2;
    for (Index bag = 0; bag < bags.size(); ++bag) {
      const double total = std::sqrt(squared_odds.segment(bags.starts[bag], 1 + bag % 3).sum());
      loss += std::log1p(total) - targets(bag, 0) * std::log(total);
    }
    return loss;
  };
  const Eigen::VectorXd weights = to_eigen_doubles(scores.weights);
  CHECK(weights[0] > 1);
  for (Index j = 0; j < 4; ++j) {
    const Eigen::VectorXd step = 1e-4 * Eigen::VectorXd::Unit(4, j);
    CHECK(std::abs(compute_loss(weights + step) - compute_loss(weights - step)) / 2e-4 < 0.01);
  }
}

TEST_CASE("a multi-label model finds planted groups, in passages too, and survives its archive") {
  const Matrix<double> data = from_eigen(make_random_matrix(300, 4));
  const MultiLabelResult result =
      fit_multi_label(data, label_by_columns(data, 150), {.resolution = 0});
  int error_count = 0;
  for (Index i = 150; i < data.rows(); ++i) {
    for (Index c = 0; c < 2; ++c)
      error_count += (result.memberships(i, c) >= membership_threshold) != (data(i, c) > 0.5);
  }
  CHECK(error_count < 15);
  CHECK(result.model->predict(data) == result.labels);

  Archive archive = Archive::from_bytes(result.model->to_archive().to_bytes());
  const auto loaded = load_model(archive);
  CHECK(is_multi_label(*loaded));
  CHECK(predict_membership(*loaded, data) == result.memberships);

  const Matrix<double> row(1, 4, -1);
  Matrix<double> passage = row;
  passage(0, 1) = 2;
  const RowList passage_rows = {0};
  const auto pooled = predict_membership(*loaded, row, {}, Passages{passage, passage_rows});
  CHECK(predict_membership(*loaded, row)(0, 1) < 0.05);
  CHECK(pooled(0, 0) < 0.05);
  CHECK(pooled(0, 1) > 0.95);

  archive.put_vector("membership_bias", std::vector<float>(3));
  CHECK_THROWS_AS(load_model(archive), ModelFileError);
}

TEST_CASE("a term that marks a class is used, even where the features are noise") {
  constexpr Index row_count = 200;
  const Matrix<double> data = from_eigen(make_random_matrix(row_count, 3));
  // Row i has only the term i % 4, and term 0 marks the class.
  const RowList starts = make_index_range(row_count + 1);
  const std::vector<float> ones(row_count, 1);
  Labels terms;
  MultiLabelSupervision supervision = {1, make_index_range(row_count / 2)};
  for (int i = 0; i < row_count; ++i) terms.push_back(i % 4);
  for (const Index i : supervision.rows) supervision.classes.emplace_back(terms[i] == 0 ? 1 : 0, 0);
  const std::vector<std::int64_t> offsets(starts.begin(), starts.end());
  const Passages passages = {DataView(data).slice(0, 0),
                             {},
                             SparseView(ones.data(), terms.data(), offsets.data(), row_count, 4)};
  const auto result = fit_multi_label(data, supervision, {.resolution = 0}, {}, passages);
  int error_count = 0;
  for (Index i = 0; i < row_count; ++i)
    error_count += (result.memberships(i, 0) >= membership_threshold) != (terms[i] == 0);
  CHECK(error_count == 0);
  const auto loaded = load_model(Archive::from_bytes(result.model->to_archive().to_bytes()));
  CHECK(predict_membership(*loaded, data, {}, passages) == result.memberships);
  CHECK_THROWS_AS(predict_membership(*loaded, data), std::invalid_argument);
}

TEST_CASE("invalid multi-label arguments are rejected") {
  const Matrix<double> data = from_eigen(make_random_matrix(30, 4));
  const RowList unsorted_rows = {1, 0};
  const Passages passages = {DataView(data).slice(0, 2), unsorted_rows};
  CHECK_THROWS_AS(fit_multi_label(data, {1, {0}, {{1}}}), std::invalid_argument);
  CHECK_THROWS_AS(fit_multi_label(data, {1, {30}, {{0}}}), std::invalid_argument);
  CHECK_THROWS_AS(fit_multi_label(data, {1, {}, {}, Matrix<double>(1, 3)}), std::invalid_argument);
  CHECK_THROWS_AS(fit_multi_label(data, {}, {}, {}, passages), std::invalid_argument);
  CHECK_THROWS_AS(predict_membership(*fit_guided(data, {}).model, data), std::invalid_argument);
}

}  // namespace
}  // namespace edml::multi_label
