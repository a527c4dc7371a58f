#include "learners/multi_label/diagnostics.hpp"

#include "linalg/principal.hpp"

namespace edml::multi_label {

namespace {

/// Returns the 90% Wilson score interval of `proportion`, from `count` trials.
std::array<double, 2> compute_wilson_interval(double proportion, double count) {
  constexpr double z = 1.645;
  const double shrinkage = z * z / count, center = proportion + shrinkage / 2;
  const double radius = std::sqrt(shrinkage * (proportion * (1 - proportion) + shrinkage / 4));
  return {(center - radius) / (1 + shrinkage), (center + radius) / (1 + shrinkage)};
}

}  // namespace

std::vector<double> compute_importances(DataView data, const TrainingSet& set,
                                        const LinearScores& scores) {
  Points sample = set.feature_map.scaling().apply(data, set.sample_rows);
  subtract_column_means(sample);
  std::vector<double> importances =
      set.feature_map.compute_sensitivities(scores.weights, set.sample.take_whole_rows());
  std::vector<double> variances(importances.size());
  for (Index i = 0; i < sample.count(); ++i) {
    for (Index j = 0; j < sample.dims(); ++j) variances[j] += sample.row(i)[j] * sample.row(i)[j];
  }
  std::ranges::transform(importances, variances, importances.begin(), std::multiplies());
  const double total = std::accumulate(importances.begin(), importances.end(), 0.0);
  for (double& importance : importances)
    importance = total > 0 ? importance / total : 1 / static_cast<double>(importances.size());
  return importances;
}

void estimate_precisions(const TrainingSet& set, const Selection& selection,
                         const Parameters& parameters, MultiLabelResult& result) {
  const Index cluster_count = result.memberships.cols();
  std::vector<double> member_counts(cluster_count), membership_sums(cluster_count);
  for (Index i = 0; i < result.memberships.rows(); ++i) {
    for (Index c = 0; c < cluster_count; ++c) {
      if (result.memberships(i, c) < membership_threshold) continue;
      ++member_counts[c];
      membership_sums[c] += result.memberships(i, c);
    }
  }
  const Matrix<float>& logits = selection.held_out_logits;
  for (Index c = 0; c < cluster_count; ++c) {
    const double expected =
        member_counts[c] > 0 ? membership_sums[c] / member_counts[c] : membership_threshold;
    double count = parameters.precision_prior_rows, correct_count = count * expected;
    for (Index i = 0; c < logits.cols() && i < logits.rows(); ++i) {
      if (logits(i, c) < 0) continue;
      ++count;
      correct_count += set.targets(i, c);
    }
    const bool is_tested = count > parameters.precision_prior_rows;
    result.accuracies.push_back(correct_count / count);
    result.accuracy_intervals.push_back(is_tested
                                            ? compute_wilson_interval(correct_count / count, count)
                                            : std::array<double, 2>{NAN, NAN});
  }
}

void update_uncertainties(const std::vector<Index>& labeled_rows, MultiLabelResult& result) {
  OpenQuestions& questions = result.questions;
  for (std::size_t i = 0; i < questions.rows.size(); ++i) {
    double confidence = 1;
    for (const double membership : result.memberships.row(questions.rows[i]))
      confidence *= std::max(membership, 1 - membership);
    const bool is_labeled = std::ranges::binary_search(labeled_rows, questions.rows[i]);
    questions.doubts[i] = is_labeled ? -1 : static_cast<float>(1 - confidence);
  }
}

}  // namespace edml::multi_label
