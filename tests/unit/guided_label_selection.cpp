// Checks the model of label selection against direct likelihoods, and against planted labels.
#include <algorithm>
#include <cmath>

#include "guided_fixtures.hpp"
#include "learners/guided/discovery/label_selection.hpp"

namespace edml::guided {
namespace {

double compute_poisson_probability(double count, double mean) {
  return std::pow(mean, count) * std::exp(-mean) / std::tgamma(count + 1);
}

/// 1,000 rows, of which class c labels `class_sizes[c]`.
SampledSupervision make_labels(const RowList& class_sizes) {
  SampledSupervision supervision = {{}, static_cast<int>(class_sizes.size())};
  for (std::int32_t c = 0; const Index size : class_sizes)
    supervision.labels.insert(supervision.labels.end(), size, c++);
  supervision.labels.resize(1000, unlabelled);
  return supervision;
}

TEST_CASE("the omission log-odds are the ratio of the two models' likelihoods") {
  const std::vector<LabelCount> counts = {{300, 9}, {100, 0}, {250, 1}, {350, 0}};
  double fair = 1, omitting = 0;
  for (const auto [rows, labels] : counts) fair *= compute_poisson_probability(labels, rows / 100);
  for (const double omitted : {0.05, 0.15, 0.3, 0.5, 0.7}) {
    double likelihood = 0.2;
    for (const auto [rows, labels] : counts) {
      likelihood *= (labels == 0 ? omitted : 0) +
                    (1 - omitted) * compute_poisson_probability(labels, rows / 100 / (1 - omitted));
    }
    omitting += likelihood;
  }
  CHECK(compute_omission_log_odds(counts) == doctest::Approx(std::log(omitting / fair)));
}

TEST_CASE("only a fair sample with few singleton classes lowers the merge threshold") {
  const std::vector<LabelCount> fair = {{480, 10}, {480, 10}, {40, 0}},
                                partial = {{250, 10}, {250, 10}, {250, 0}, {250, 0}};
  const double fair_offset = compute_closed_world_offset(fair, 0, make_labels({10, 10}), {});
  CHECK_GT(fair_offset, 0.75 * DiscoveryParameters().closed_world_offset);
  CHECK_LT(compute_closed_world_offset(partial, 0, make_labels({10, 10}), {}), fair_offset / 4);
  CHECK_EQ(compute_closed_world_offset(fair, 0, make_labels(RowList(20, 1)), {}), 0);
}

TEST_CASE("the hits of a search are thinned, and as many random labels are not") {
  const PlantedClusters planted(900, 4, 3, 6);
  const Points points = to_points(planted.data);
  SampledSupervision supervision = {Labels(900, unlabelled), 2};
  for (Index i = 0; i < 900; ++i) {
    const bool is_hit = planted.labels[i] == 0 && planted.data(i, 3) > 0.5;
    if (is_hit || (planted.labels[i] == 1 && i < 270)) supervision.labels[i] = planted.labels[i];
  }
  const SampledSupervision thinned = thin_exhaustive_labels(points, supervision, {});
  CHECK(thinned.compute_class_sizes() == std::vector<double>{10, 90});
  CHECK_EQ(thinned.exhaustive_fraction, 0.5);
}

}  // namespace
}  // namespace edml::guided
