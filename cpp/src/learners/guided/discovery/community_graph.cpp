#include "learners/guided/discovery/community_graph.hpp"

#include <cmath>

#include "linalg/scatter.hpp"

namespace edml::guided {

namespace {

double compute_histogram_cosine(const LabelHistogram& a, const LabelHistogram& b) {
  double dot_product = 0, squared_norm_a = 0, squared_norm_b = 0;
  for (const auto& [label, count] : a) {
    if (const auto entry = b.find(label); entry != b.end()) dot_product += count * entry->second;
    squared_norm_a += count * count;
  }
  if (dot_product == 0) return 0;
  for (const auto& [label, count] : b) squared_norm_b += count * count;
  return dot_product / std::sqrt(squared_norm_a * squared_norm_b);
}

}  // namespace

std::int32_t Community::find_majority_label() const {
  return std::ranges::max_element(label_histogram, {}, &LabelHistogram::value_type::second)->first;
}

CommunityGraph::CommunityGraph(const Points& points, const LocalGeometry& geometry,
                               const SampledSupervision& supervision,
                               const Labels& warm_start_labels,
                               const std::vector<Labels>& partitions, Index run,
                               const DiscoveryParameters& parameters)
    : parameters_(parameters),
      communities_(std::ranges::max(partitions[run]) + 1),
      edges_(size(), size()),
      intrinsic_dimension_(geometry.intrinsic_dimension),
      low_dim_weight_(
          std::pow(std::min(parameters.low_dim_threshold / geometry.intrinsic_dimension, 1.0),
                   parameters.low_dim_exponent)) {
  const Labels& row_communities = partitions[run];
  const Index community_count = size();
  const auto other_run_count = static_cast<float>(std::max<Index>(std::ssize(partitions) - 1, 1));
  const Points means =
      compute_cluster_means(points, SparseMembership(row_communities, community_count));
  for (Index i = 0; i < points.count(); ++i) {
    Community& community = communities_[row_communities[i]];
    ++community.row_count;
    community.log_radius_sum += geometry.log_radii[i];
    community.scatter += simd::kernels().compute_squared_distance(
        points.row(i), means.row(row_communities[i]), points.stride());
    if (supervision.labels[i] >= 0) {
      ++community.label_histogram[supervision.labels[i]];
      ++community.label_count;
    }
    if (!warm_start_labels.empty() && warm_start_labels[i] >= 0)
      ++community.warm_start_histogram[warm_start_labels[i]];
    geometry.graph.for_each_edge(i, [&](Index j, float weight) {
      community.volume += weight;
      total_volume_ += weight;
      if (row_communities[j] == row_communities[i]) return;
      CommunityEdge& edge = edges_(row_communities[i], row_communities[j]);
      edge.cut_weight += weight;
      for (const Labels& partition : partitions)
        edge.unstable_cut_weight += partition[i] == partition[j] ? weight / other_run_count : 0;
      edge.log_radius_sum += weight * (geometry.log_radii[i] + geometry.log_radii[j]) / 2;
      community.boundary_weight += weight;
      community.initial_boundary_weight += weight;
      community.max_cut_weight = std::max<double>(community.max_cut_weight, edge.cut_weight);
    });
  }
  missing_label_weight_ = compute_missing_label_weight(
      count_labels(make_index_range(community_count)), supervision, parameters);

  std::vector<double> degrees(points.count());
  for (const Constraint& constraint : supervision.constraints)
    ++degrees[constraint.first], ++degrees[constraint.second];
  for (const auto [first, second, is_must_link] : supervision.constraints) {
    // A row with many constraints is an exemplar, so those are not random pairs. A constraint
    // between two exemplars is weighted to outweigh the spurious must-links among their others.
    const auto [min_degree, max_degree] = std::minmax(degrees[first], degrees[second]);
    const double randomness = std::pow(
        parameters.random_pair_degree / std::max(max_degree, parameters.random_pair_degree), 2);
    const double weight = 1 + 2 * parameters.spurious_must_link_rate *
                                  std::max(min_degree - parameters.exemplar_degree, 0.0);
    for (const auto [row, other_row] : {Pair{first, second}, Pair{second, first}}) {
      CommunityEdge& edge = edges_(row_communities[row], row_communities[other_row]);
      (is_must_link ? edge.must_links : edge.cannot_links) += static_cast<float>(weight);
      if (!is_must_link) continue;
      Community& community = communities_[row_communities[row]];
      community.random_endpoints += randomness;
      community.exemplar_endpoints += degrees[other_row] > degrees[row] ? 1 - randomness : 0;
      ++must_link_endpoints_;
    }
  }
  std::vector<float> distances(community_count);
  for (Index a = 0; a < community_count; ++a) {
    compute_pairwise(squared_euclidean, means.slice(a, 1), means, distances.data(),
                     community_count);
    for (Index b = 0; b < community_count; ++b) edges_(a, b).squared_distance = distances[b];
  }
}

std::vector<LabelCount> CommunityGraph::count_labels(const RowList& communities) const {
  std::vector<LabelCount> counts;
  for (const Index a : communities)
    counts.push_back({communities_[a].row_count, communities_[a].label_count});
  return counts;
}

double CommunityGraph::compute_unsupervised_log_odds(Index first, Index second) const {
  const Community &a = communities_[first], &b = communities_[second];
  const CommunityEdge& edge = edges_(first, second);
  const double volume = a.volume + b.volume + 1e-9,
               harmonic_volume = a.volume * b.volume / volume + 1e-9;
  if (edge.cut_weight < 1e-6) {
    const double separation =
        edge.squared_distance / (a.scatter / a.row_count + b.scatter / b.row_count + 1e-6);
    return parameters_.disconnected_bias -
           parameters_.disconnected_separation_weight * std::log(separation + 1e-6) -
           parameters_.disconnected_volume_weight *
               std::log(harmonic_volume / (total_volume_ + 1e-9));
  }
  const double cut = edge.cut_weight;
  const double density_drop =
      std::clamp(edge.log_radius_sum / cut -
                     std::max(a.log_radius_sum / a.row_count, b.log_radius_sum / b.row_count),
                 -parameters_.max_density_drop, parameters_.max_density_drop);
  const double log_relative_cut =
      std::log(cut / (std::min(a.max_cut_weight, b.max_cut_weight) + 0.05));
  const double high_dim_log_odds =
      parameters_.high_dim_bias + std::log(cut / harmonic_volume) +
      parameters_.high_dim_volume_weight * std::log(total_volume_ / volume) +
      parameters_.high_dim_boundary_weight *
          std::log(cut / (std::min(a.boundary_weight, b.boundary_weight) + 1)) -
      parameters_.high_dim_density_drop_weight * density_drop;
  const double low_dim_log_odds = parameters_.low_dim_bias +
                                  parameters_.low_dim_cut_weight * log_relative_cut -
                                  parameters_.low_dim_density_drop_weight * density_drop;
  // The cut of a uniform region shrinks as its rows increase, which would otherwise split it.
  const double conductance =
      std::min(a.initial_boundary_weight / a.volume, b.initial_boundary_weight / b.volume);
  const double homogeneity =
      std::min(conductance / (parameters_.homogeneous_conductance * intrinsic_dimension_), 1.0);
  return std::lerp(high_dim_log_odds, low_dim_log_odds, low_dim_weight_) +
         parameters_.instability_weight * std::pow(edge.unstable_cut_weight / cut, 2) *
             std::pow(homogeneity, 3);
}

double CommunityGraph::compute_log_odds(Index first, Index second) const {
  const Community &a = communities_[first], &b = communities_[second];
  const CommunityEdge& edge = edges_(first, second);
  // Only must-links beyond the null model count, or a large community would absorb every other.
  const double expected_under_null = parameters_.null_must_link_scale * a.random_endpoints *
                                     b.random_endpoints / must_link_endpoints_;
  const double spurious_count = std::min<double>(
      parameters_.spurious_must_link_rate * std::min(a.exemplar_endpoints, b.exemplar_endpoints),
      edge.must_links);
  const double excess_must_links = std::max(edge.must_links - spurious_count - expected_under_null,
                                            -parameters_.max_must_link_deficit);
  const double net_must_links = excess_must_links - edge.cannot_links;
  double log_odds = compute_unsupervised_log_odds(first, second);
  // The geometry's log-odds are bounded, so that constraints can always override them.
  if (net_must_links > parameters_.min_net_must_links)
    log_odds = std::max(log_odds, parameters_.min_log_odds_with_must_link);
  if (has_cannot_link_majority(first, second))
    log_odds = std::min(log_odds, parameters_.max_log_odds_with_cannot_link);
  log_odds += parameters_.constraint_log_odds * net_must_links;
  if (a.label_count > 0 && b.label_count > 0) {
    log_odds += std::lerp(-parameters_.different_label_penalty, parameters_.same_label_log_odds,
                          compute_histogram_cosine(a.label_histogram, b.label_histogram));
  } else if (a.label_count + b.label_count > 0) {
    // The labels that the unlabelled community would have at the other's density.
    const double expected_labels =
        a.label_count * b.row_count / a.row_count + b.label_count * a.row_count / b.row_count;
    log_odds -= missing_label_weight_ * std::log1p(expected_labels);
  }
  if (!a.warm_start_histogram.empty() && !b.warm_start_histogram.empty()) {
    log_odds += parameters_.warm_start_log_odds *
                (2 * compute_histogram_cosine(a.warm_start_histogram, b.warm_start_histogram) - 1);
  }
  return log_odds;
}

void CommunityGraph::merge_communities(Index target, Index source) {
  Community &a = communities_[target], &b = communities_[source];
  const CommunityEdge merged_edge = edges_(target, source);
  const double row_count = a.row_count + b.row_count, source_fraction = b.row_count / row_count;
  const double between_variance =
      merged_edge.squared_distance * source_fraction * (1 - source_fraction);
  for (Index other = 0; other < edges_.rows(); ++other) {
    CommunityEdge& edge = edges_(target, other);
    const CommunityEdge& source_edge = edges_(source, other);
    // The distance follows the Lance-Williams update for centroid linkage.
    edge = {edge.cut_weight + source_edge.cut_weight,
            edge.log_radius_sum + source_edge.log_radius_sum,
            edge.unstable_cut_weight + source_edge.unstable_cut_weight,
            edge.must_links + source_edge.must_links,
            edge.cannot_links + source_edge.cannot_links,
            static_cast<float>(std::max(
                std::lerp(edge.squared_distance, source_edge.squared_distance, source_fraction) -
                    between_variance,
                0.0))};
    edges_(other, target) = edge;
  }
  a.row_count = row_count;
  a.volume += b.volume;
  a.initial_boundary_weight += b.initial_boundary_weight;
  a.log_radius_sum += b.log_radius_sum;
  a.scatter += b.scatter + between_variance * row_count;
  a.boundary_weight =
      std::max(a.boundary_weight + b.boundary_weight - 2 * merged_edge.cut_weight, 0.0);
  a.max_cut_weight = std::max({a.max_cut_weight, b.max_cut_weight, double{merged_edge.cut_weight}});
  a.label_count += b.label_count;
  a.random_endpoints += b.random_endpoints;
  a.exemplar_endpoints += b.exemplar_endpoints;
  for (const auto& [label, count] : b.label_histogram) a.label_histogram[label] += count;
  for (const auto& [cluster, count] : b.warm_start_histogram)
    a.warm_start_histogram[cluster] += count;
}

}  // namespace edml::guided
