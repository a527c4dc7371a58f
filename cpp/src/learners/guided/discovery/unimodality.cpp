#include "learners/guided/discovery/unimodality.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/principal.hpp"

namespace edml::guided {

namespace {

/// Returns the squared distance between two sets' means, over their mean variance along that axis.
double compute_fisher_separation(const Points& points, const RowList& first,
                                 const RowList& second) {
  const std::array sets = {take_rows(points, first), take_rows(points, second)};
  const std::array means = {compute_column_means(sets[0]), compute_column_means(sets[1])};
  std::vector<double> axis(points.dims());
  std::ranges::transform(means[0], means[1], axis.begin(), std::minus());
  const auto project_on_axis = [&](auto values) {
    return std::inner_product(axis.begin(), axis.end(), values, 0.0);
  };
  double variance = 1e-12;
  for (std::size_t s = 0; s < 2; ++s) {
    const double projected_mean = project_on_axis(means[s].begin());
    for (Index i = 0; i < sets[s].count(); ++i)
      variance += std::pow(project_on_axis(sets[s].row(i)) - projected_mean, 2) /
                  static_cast<double>(2 * sets[s].count());
  }
  return std::pow(project_on_axis(axis.begin()), 2) / variance;
}

}  // namespace

void merge_unimodal_pairs(Agglomeration& agglomeration, const Points& points,
                          const Labels& row_communities, double intrinsic_dimension,
                          const DiscoveryParameters& parameters) {
  const CommunityGraph& graph = agglomeration.graph();
  for (bool changed = true; std::exchange(changed, false);) {
    auto members = agglomeration.collect_rows(row_communities);
    for (const Index a : RowList(agglomeration.active())) {
      const Index b = agglomeration.best_partner(a);
      if (a == b || graph[a].label_count > 0 || graph.has_cannot_link_majority(a, b) ||
          graph.compute_log_odds(a, b) < -parameters.unimodality_log_odds_margin)
        continue;
      const double size_a = graph[a].row_count, size_b = graph[b].row_count;
      const double balance = 4 * size_a * size_b / std::pow(size_a + size_b, 2);
      const double sampling_term =
          parameters.sampling_separation_scale * intrinsic_dimension * (1 / size_a + 1 / size_b);
      if (compute_fisher_separation(points, members[a], members[b]) >
          parameters.unimodal_separation / std::pow(balance, parameters.imbalance_exponent) +
              sampling_term)
        continue;
      members[b].insert(members[b].end(), members[a].begin(), members[a].end());
      agglomeration.merge_into_partner(a);
      changed = true;
    }
  }
}

}  // namespace edml::guided
