#include "learners/guided/discovery/label_selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

namespace edml::guided {

namespace {

/// Returns the fraction of the nearest neighbours of `rows` that have a label. The neighbours are
/// among the first `candidate_count` points, which are a uniform sample.
double compute_labeled_neighbor_fraction(const Points& points, const Labels& labels,
                                         const RowList& rows, Index candidate_count) {
  constexpr Index neighbor_count = 10;
  Matrix<float> distances(std::ssize(rows), candidate_count);
  compute_pairwise(squared_euclidean, take_rows(points, rows), points.slice(0, candidate_count),
                   distances.data(), candidate_count);
  Index labeled_count = 0;
  for (Index i = 0; i < distances.rows(); ++i) {
    RowList order = make_index_range(candidate_count);
    std::erase(order, rows[i]);
    std::ranges::nth_element(order, order.begin() + neighbor_count, {},
                             [&](Index row) { return distances(i, row); });
    labeled_count += std::ranges::count_if(std::span(order).first(neighbor_count),
                                           [&](Index row) { return labels[row] >= 0; });
  }
  return static_cast<double>(labeled_count) /
         static_cast<double>(neighbor_count * distances.rows());
}

}  // namespace

SampledSupervision thin_exhaustive_labels(const Points& points, SampledSupervision supervision,
                                          const DiscoveryParameters& parameters) {
  constexpr Index query_count = 24, max_candidates = 3000;
  const Labels labels = supervision.labels;
  const Index candidate_count = std::min(points.count(), max_candidates);
  const double labeled_fraction =
      static_cast<double>(std::ranges::count_if(std::span(labels).first(candidate_count),
                                                [](auto label) { return label >= 0; })) /
      static_cast<double>(candidate_count);
  // If most rows have labels, the labels define the classes, however they were chosen.
  if (labeled_fraction > 0.5) return supervision;
  const Index class_count = supervision.class_count;
  for (const RowList& rows : group_rows_by_label(labels, class_count)) {
    if (std::ssize(rows) < query_count ||
        compute_labeled_neighbor_fraction(
            points, labels, {rows.begin(), rows.begin() + query_count}, candidate_count) <=
            std::lerp(labeled_fraction, 1.0, parameters.min_exhaustive_excess))
      continue;
    for (Index i = parameters.thinned_label_count; i < std::ssize(rows); ++i)
      supervision.labels[rows[i]] = unlabelled;
    supervision.exhaustive_fraction += 1 / static_cast<double>(class_count);
  }
  return supervision;
}

double compute_label_concentration(const std::vector<RowList>& subcluster_rows,
                                   const Points& points, const SampledSupervision& supervision) {
  constexpr Index max_labels_per_class = 8, max_rows_per_subcluster = 32;
  RowList row_subclusters(points.count());
  for (Index subcluster = 0; subcluster < std::ssize(subcluster_rows); ++subcluster) {
    for (const Index row : subcluster_rows[subcluster]) row_subclusters[row] = subcluster;
  }
  double rank_sum = 0.5, rank_count = 1;
  for (RowList labeled_rows : group_rows_by_label(supervision.labels, supervision.class_count)) {
    labeled_rows.resize(std::min(std::ssize(labeled_rows), max_labels_per_class));
    RowList unlabeled_rows;
    for (const Index subcluster : take(row_subclusters, labeled_rows)) {
      const RowList& rows = subcluster_rows[subcluster];
      std::copy_if(rows.begin(), rows.begin() + std::min(std::ssize(rows), max_rows_per_subcluster),
                   std::back_inserter(unlabeled_rows),
                   [&](Index row) { return supervision.labels[row] < 0; });
    }
    if (labeled_rows.size() < 2 || unlabeled_rows.empty()) continue;
    const auto comparison_count =
        static_cast<double>(unlabeled_rows.size() * (labeled_rows.size() - 1));
    for (const Index a : labeled_rows) {
      const auto compute_distance = [&](Index b) {
        return simd::kernels().compute_squared_distance(points.row(a), points.row(b),
                                                        points.stride());
      };
      std::vector<float> distances(unlabeled_rows.size());
      std::ranges::transform(unlabeled_rows, distances.begin(), compute_distance);
      for (const Index b : labeled_rows) {
        const auto is_closer = [limit = compute_distance(b)](float distance) {
          return distance <= limit;
        };
        if (b != a)
          rank_sum +=
              static_cast<double>(std::ranges::count_if(distances, is_closer)) / comparison_count;
      }
      ++rank_count;
    }
  }
  // One standard error is subtracted. A normalised rank has a standard deviation of about 0.25.
  return std::max(0.5 - rank_sum / rank_count - 0.25 / std::sqrt(rank_count), 0.0);
}

double compute_omission_log_odds(const std::vector<LabelCount>& counts) {
  // The prior on the omitted fraction is uniform over these values.
  constexpr std::array omitted_fractions = {0.05, 0.15, 0.3, 0.5, 0.7};
  LabelCount total = {0, 0};
  for (const auto [rows, labels] : counts) total = {total.rows + rows, total.labels + labels};
  std::vector<double> log_ratios;
  for (const double omitted : omitted_fractions) {
    double& log_ratio = log_ratios.emplace_back(0);
    for (const auto [rows, labels] : counts) {
      const double fair_mean = rows * total.labels / total.rows, mean = fair_mean / (1 - omitted);
      log_ratio += fair_mean + (labels > 0 ? (1 - labels) * std::log1p(-omitted) - mean
                                           : std::log(std::lerp(std::exp(-mean), 1.0, omitted)));
    }
  }
  const double maximum = std::ranges::max(log_ratios);
  double sum = 0;
  for (const double log_ratio : log_ratios) sum += std::exp(log_ratio - maximum);
  return maximum + std::log(sum / static_cast<double>(log_ratios.size()));
}

double compute_missing_label_weight(const std::vector<LabelCount>& counts,
                                    const SampledSupervision& supervision,
                                    const DiscoveryParameters& parameters) {
  const double evidence =
      (1 - supervision.exhaustive_fraction) * std::max(compute_omission_log_odds(counts), 0.0);
  return std::lerp(parameters.fair_missing_label_weight, parameters.omitted_missing_label_weight,
                   evidence / (evidence + parameters.half_omission_log_odds));
}

double compute_closed_world_offset(const std::vector<LabelCount>& counts, double concentration,
                                   const SampledSupervision& supervision,
                                   const DiscoveryParameters& parameters) {
  double unlabeled_fraction = 0;
  for (const auto [rows, labels] : counts)
    unlabeled_fraction += labels == 0 ? rows / static_cast<double>(supervision.row_count()) : 0;
  // asinh limits the Bayes factor, since real classes are not labelled at one rate. Concentrated
  // labels cover only part of their class, which explains some regions without labels.
  const double fair_log_odds =
      parameters.fair_sample_bias + parameters.concentration_weight * concentration -
      parameters.omission_weight * std::asinh(compute_omission_log_odds(counts)) -
      parameters.unlabeled_fraction_weight * unlabeled_fraction;
  const auto class_sizes = supervision.compute_class_sizes();
  const double unseen_mass = static_cast<double>(std::ranges::count(class_sizes, 1)) /
                             std::reduce(class_sizes.begin(), class_sizes.end());
  return (1 - supervision.exhaustive_fraction) * parameters.closed_world_offset *
         std::pow(1 - unseen_mass, parameters.seen_mass_exponent) / (1 + std::exp(-fair_log_odds));
}

}  // namespace edml::guided
