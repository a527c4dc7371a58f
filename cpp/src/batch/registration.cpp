#include "batch/registration.hpp"

#include "support/parallel.hpp"

namespace edml::batch {

namespace {

struct ShiftCandidate {
  std::vector<double> shift;
  double cost = 0;
  /// The mean difference of the centres that are mutually nearest under `shift`.
  std::vector<double> next_shift = {};
};

/// Sets the `cost` and the `next_shift` of `candidate`.
void match_centers(const Quantization& query, const Quantization& reference, double shift_penalty,
                   ShiftCandidate& candidate) {
  const std::vector<double>& shift = candidate.shift;
  const double variance = reference.compute_total_variance();
  const Matrix<float> distances =
      compute_squared_distances(subtract_shift(query.centers, shift), reference.centers);
  RowList nearest_queries(distances.cols());
  for (Index i = 1; i < distances.rows(); ++i) {
    for (Index k = 0; k < distances.cols(); ++k) {
      if (distances(i, k) < distances(nearest_queries[k], k)) nearest_queries[k] = i;
    }
  }
  // The logarithm limits the influence of a class that has no counterpart.
  double query_cost = 0, reference_cost = 0, weight_sum = 0;
  for (Index k = 0; k < distances.cols(); ++k)
    reference_cost += reference.weights[k] * std::log(variance + distances(nearest_queries[k], k));
  std::vector<double> mean_difference(shift.size());
  for (Index i = 0; i < distances.rows(); ++i) {
    const Index k = std::ranges::min_element(distances.row(i)) - distances.row(i).begin();
    query_cost += query.weights[i] * std::log(variance + distances(i, k));
    if (nearest_queries[k] != i) continue;
    const double weight =
        std::sqrt(query.weights[i] * reference.weights[k]) / (variance + distances(i, k));
    weight_sum += weight;
    for (Index j = 0; j < std::ssize(shift); ++j)
      mean_difference[j] += weight * (query.centers.row(i)[j] - reference.centers.row(k)[j]);
  }
  for (double& value : mean_difference) value /= weight_sum;
  // The lower cost applies, so that either side may have a subset of the other's classes.
  candidate.cost = std::min(query_cost, reference_cost) +
                   shift_penalty * std::log(std::inner_product(shift.begin(), shift.end(),
                                                               shift.begin(), variance));
  candidate.next_shift = std::move(mean_difference);
}

/// Returns no shift, the difference of the means, and differences between pairs of centres.
std::vector<ShiftCandidate> list_initial_shifts(const Quantization& query,
                                                const Quantization& reference,
                                                Index starting_centers) {
  const Index dimension_count = query.centers.dims();
  std::vector<ShiftCandidate> candidates(2, {std::vector<double>(dimension_count)});
  for (const auto& [side, sign] : {std::pair(&query, 1), std::pair(&reference, -1)}) {
    for (Index k = 0; k < side->centers.count(); ++k) {
      for (Index j = 0; j < dimension_count; ++j)
        candidates[1].shift[j] += sign * side->weights[k] * side->centers.row(k)[j];
    }
  }
  // The first centres of k-means++ are far apart, so they are in different classes.
  for (Index i = 0; i < std::min(starting_centers, query.centers.count()); ++i) {
    for (Index k = 0; k < reference.centers.count(); ++k) {
      auto& shift = candidates.emplace_back(candidates.front()).shift;
      for (Index j = 0; j < dimension_count; ++j)
        shift[j] = query.centers.row(i)[j] - reference.centers.row(k)[j];
    }
  }
  return candidates;
}

}  // namespace

std::vector<double> find_shift(const Quantization& query, const Quantization& reference,
                               const AlignmentParameters& parameters, int threads) {
  auto candidates = list_initial_shifts(query, reference, parameters.starting_centers);
  for (int iteration = 0;; ++iteration) {
    parallel_for(std::ssize(candidates), threads, [&](Index index, int) {
      match_centers(query, reference, parameters.shift_penalty, candidates[index]);
    });
    std::ranges::stable_sort(candidates, {}, &ShiftCandidate::cost);
    if (iteration == parameters.matching_iterations) return candidates.front().shift;
    // Only the better half continues, as most starts match different classes.
    candidates.resize(ceil_div(std::ssize(candidates), 2));
    for (ShiftCandidate& candidate : candidates) candidate.shift = candidate.next_shift;
  }
}

Matrix<double> register_batches(std::span<const Points> batches, Rng& rng,
                                const AlignmentParameters& parameters, Monitor& monitor) {
  RowList order = make_index_range(std::ssize(batches));
  std::ranges::stable_sort(order, std::greater(), [&](Index b) { return batches[b].count(); });
  Matrix<double> shifts(std::ssize(batches), batches.front().dims());
  std::vector<Points> registered = {batches[order[0]]};
  Index registered_count = registered[0].count(), summarized_count = 0;
  Quantization reference;
  for (const Index b : std::span(order).subspan(1)) {
    // Renewing the reference when it has grown by a quarter keeps the cost of many batches low.
    if (4 * registered_count >= 5 * summarized_count) {
      summarized_count = registered_count;
      const RowList rows = select_evenly_spaced_rows(registered_count, parameters.reference_rows);
      reference =
          quantize(take_rows(concatenate_points(registered), rows), rng, parameters, monitor);
    }
    const Quantization query =
        quantize(batches[b], parameters.min_centers, 1, rng, parameters, monitor);
    AlignmentParameters search = parameters;
    if (monitor.should_stop()) search.starting_centers = 0;
    std::ranges::copy(find_shift(query, reference, search, monitor.threads()),
                      shifts.row(b).begin());
    registered.push_back(subtract_shift(batches[b], shifts.row(b)));
    registered_count += batches[b].count();
  }
  return shifts;
}

}  // namespace edml::batch
