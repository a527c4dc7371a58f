#include "evaluation/representativeness.hpp"

#include <cmath>

#include "preprocess/preparer.hpp"

namespace edml {

namespace {

/// Returns the mean log distance from each query to its nearest row of `references`. The logarithm
/// makes the mean robust to outliers.
double compute_mean_log_nearest_distance(const Points& queries, const Points& references) {
  Matrix<float> distances_squared(queries.count(), references.count());
  compute_pairwise(squared_euclidean, queries, references, distances_squared.data(),
                   distances_squared.cols());
  double total = 0;
  for (Index i = 0; i < distances_squared.rows(); ++i)
    total += std::log(std::ranges::min(distances_squared.row(i)) + 1e-2) / 2;
  return total / static_cast<double>(distances_squared.rows());
}

}  // namespace

bool is_representative_sample(DataView data, const RowList& supervised_rows, Rng& rng,
                              int threads) {
  constexpr Index max_reference_count = 500, max_unsupervised_count = 2000;
  constexpr Index component_count = 20, trial_count = 20;
  // A biased sample's mean difference reaches both of these thresholds.
  constexpr double min_standard_deviations = 4, min_log_distance_difference = 0.03;

  RowList unsupervised_rows;
  std::ranges::set_difference(make_index_range(data.rows()), supervised_rows,
                              std::back_inserter(unsupervised_rows));
  const Index reference_count = std::min(
      {std::ssize(supervised_rows), max_reference_count, std::ssize(unsupervised_rows) / 4});
  if (reference_count == 0) return true;
  const Preparer preparer(reduce(z_score(data, threads), data, component_count, threads));
  const Points unsupervised =
      preparer.apply(data, rng.sample(unsupervised_rows, max_unsupervised_count), threads);
  // Each trial splits the unsupervised rows into random references and queries.
  double sum = 0, sum_of_squares = 0;
  for (Index trial = 0; trial < trial_count; ++trial) {
    RowList order = make_index_range(unsupervised.count());
    rng.shuffle(order);
    const Points queries = take_rows(unsupervised, std::span(order).subspan(reference_count));
    const Points random_references =
        take_rows(unsupervised, std::span(order).first(reference_count));
    const Points supervised_references =
        preparer.apply(data, rng.sample(supervised_rows, reference_count));
    const double difference = compute_mean_log_nearest_distance(queries, supervised_references) -
                              compute_mean_log_nearest_distance(queries, random_references);
    sum += difference;
    sum_of_squares += difference * difference;
  }
  const double mean = sum / trial_count;
  const double deviation = std::sqrt(std::max(sum_of_squares / trial_count - mean * mean, 0.0));
  return mean < std::max(min_standard_deviations * deviation, min_log_distance_difference);
}

}  // namespace edml
