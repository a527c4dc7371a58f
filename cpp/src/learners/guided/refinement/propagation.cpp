#include "edml/propagation.hpp"

#include <cmath>

#include "graph/disjoint_sets.hpp"
#include "learners/guided/discovery/local_geometry.hpp"
#include "learners/guided/metric_learning/space.hpp"
#include "learners/guided/refinement/refinement.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// The target comes first, because it always has labels and so is a class.
constexpr std::int32_t target_cluster = 0, source_cluster = 1;
/// Further labels from one correction, such as the hits of a search, would outweigh all others.
constexpr Index max_moved_labels = 10;

bool is_in_source(RowRole role) {
  return role == RowRole::Source || role == RowRole::LabeledSource;
}

bool was_in_target(RowRole role) {
  return role == RowRole::Target || role == RowRole::LabeledTarget;
}

RowList find_rows(const std::vector<RowRole>& roles, RowRole role) {
  RowList rows = make_index_range(std::ssize(roles));
  std::erase_if(rows, [&](Index row) { return roles[row] != role; });
  return rows;
}

double compute_mean(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Returns the odds of `probability`, bounded because estimates near 0 or 1 are overconfident.
double compute_smoothed_odds(double probability) {
  constexpr double smoothing = 0.01;
  return (probability + smoothing) / (1 - probability + smoothing);
}

/// Returns the weight of the cut between the moved rows and those that remain in the source
/// cluster, divided by its expectation under the configuration model. It is 1 if a side is empty.
double compute_split_mixing(const Graph& graph, const std::vector<RowRole>& roles) {
  double cut = 0, moved_volume = 0, source_volume = 0;
  for (Index row = 0; row < graph.node_count(); ++row) {
    if (was_in_target(roles[row])) continue;
    const bool is_moved = roles[row] == RowRole::Moved;
    graph.for_each_edge(row, [&](Index neighbor, float weight) {
      if (was_in_target(roles[neighbor])) return;
      (is_moved ? moved_volume : source_volume) += weight;
      if (is_moved && is_in_source(roles[neighbor])) cut += weight;
    });
  }
  if (moved_volume == 0 || source_volume == 0) return 1;
  return cut / moved_volume + cut / source_volume;
}

/// Returns true if the target cluster was one connected component, with no edge to another row.
bool is_target_isolated(const Graph& graph, const std::vector<RowRole>& roles) {
  DisjointSets components(graph.node_count());
  for (Index row = 0; row < graph.node_count(); ++row)
    graph.for_each_edge(row, [&](Index neighbor, float) { components.unite(row, neighbor); });
  const auto roots = components.find_roots();
  const auto first = std::ranges::find_if(roles, was_in_target);
  return first != roles.end() &&
         std::ranges::all_of(make_index_range(graph.node_count()), [&](Index row) {
           return (roots[row] == roots[first - roles.begin()]) == was_in_target(roles[row]);
         });
}

guided::SampledSupervision make_supervision(const std::vector<RowRole>& roles) {
  guided::SampledSupervision supervision = {Labels(roles.size(), unlabelled), 1};
  const RowList moved_rows = find_rows(roles, RowRole::Moved);
  for (const Index index : select_evenly_spaced_rows(std::ssize(moved_rows), max_moved_labels))
    supervision.labels[moved_rows[index]] = target_cluster;
  for (const Index row : find_rows(roles, RowRole::LabeledTarget))
    supervision.labels[row] = target_cluster;
  for (const Index row : find_rows(roles, RowRole::LabeledSource)) {
    supervision.labels[row] = source_cluster;
    supervision.class_count = 2;
  }
  return supervision;
}

/// Returns each row's probabilities of the two clusters, after `round_count` rounds of refinement.
guided::Responsibilities refine_cluster_pair(const Points& points, const Graph& graph,
                                             const std::vector<RowRole>& roles,
                                             const guided::GuidedParameters& parameters,
                                             int round_count, Monitor& monitor) {
  const guided::SampledSupervision supervision = make_supervision(roles);
  const auto project = [&](const SparseMembership&) {
    return guided::project_on_principal_axes(points, parameters.metric_learning.gaussian_dimensions,
                                             parameters.metric_learning, monitor.threads())
        .linear_points;
  };
  Labels clusters;
  for (const RowRole role : roles)
    clusters.push_back(is_in_source(role) ? source_cluster : target_cluster);
  guided::Responsibilities targets = encode_one_hot(clusters, 2), leave_one_out;
  for (int round = 0; round < round_count; ++round) {
    if (round > 0)
      targets = guided::make_targets(leave_one_out, supervision, targets, parameters.likelihood);
    leave_one_out =
        guided::refine_clusters({supervision, parameters, monitor, points, graph, project}, targets,
                                round + 1 == round_count);
  }
  const guided::NoiseRates noise =
      guided::estimate_noise_rates(leave_one_out, supervision, parameters.likelihood);
  return guided::compute_posterior(std::move(leave_one_out), supervision, noise,
                                   parameters.likelihood);
}

/// Returns the free rows whose odds of the target cluster outweigh the evidence for the source.
Propagation select_followers(const Correction& correction,
                             const guided::Responsibilities& probabilities,
                             const PropagationParameters& parameters) {
  const std::vector<RowRole>& roles = correction.roles;
  const RowList free_rows = find_rows(roles, RowRole::Source);
  const double label_ratio =
      static_cast<double>(std::ranges::count(roles, RowRole::LabeledSource) + 1) /
      (static_cast<double>(std::min(std::ranges::count(roles, RowRole::Moved), max_moved_labels)) +
       parameters.label_pseudo_count);
  // Refinement sees two clusters, but a row of an impure cluster may belong to neither.
  const double source_precision = compute_mean(take(correction.confidence, free_rows));
  Propagation result;
  for (const Index row : free_rows) {
    const double probability = probabilities(row, target_cluster),
                 odds = compute_smoothed_odds(probability);
    if (probability <= parameters.min_probability ||
        odds <= label_ratio * std::sqrt(compute_smoothed_odds(correction.confidence[row])))
      continue;
    result.rows.push_back(row);
    // Self-training is overconfident, so the log-odds are halved.
    result.confidence.push_back(static_cast<float>(source_precision / (1 + 1 / std::sqrt(odds))));
  }
  return result;
}

/// Returns true if `followers` outnumber the target's rows or those left in the source, and no
/// sparse cut separates them from the latter. Refinement splits even a homogeneous cluster.
bool is_unsupported_split(const Graph& graph, std::vector<RowRole> roles, const RowList& followers,
                          double max_mixing) {
  for (const Index row : followers) roles[row] = RowRole::Moved;
  const Index min_size = std::min(std::ranges::count_if(roles, was_in_target),
                                  std::ranges::count_if(roles, is_in_source));
  return std::ssize(followers) > min_size && compute_split_mixing(graph, roles) > max_mixing;
}

}  // namespace

Propagation propagate_correction(const Correction& correction,
                                 const PropagationParameters& parameters, const Control& control) {
  const std::vector<RowRole>& roles = correction.roles;
  const Index row_count = correction.points.rows();
  require(std::ssize(roles) == row_count && std::ssize(correction.confidence) == row_count,
          "roles and confidence must each have ", row_count, " values, got ", roles.size(), " and ",
          correction.confidence.size());
  for (const float confidence : correction.confidence)
    require(confidence >= 0 && confidence <= 1, "confidence must be in [0, 1], got ", confidence);
  require(parameters.round_count > 0, "round_count must be positive, got ", parameters.round_count);
  check_finite(correction.points);
  const RowList moved_rows = find_rows(roles, RowRole::Moved);
  if (moved_rows.empty() || find_rows(roles, RowRole::Source).empty()) return {};

  // A time limit would give a partial result.
  Monitor monitor({.threads = control.threads, .interrupted = control.interrupted});
  const guided::GuidedParameters guided_parameters;
  const Points points(correction.points);
  const Graph graph = guided::LocalGeometry(points, guided_parameters.discovery, monitor).graph;
  const double moved_confidence = compute_mean(take(correction.confidence, moved_rows));
  // A cluster without labels asserts only that its rows belong together. One label that links it to
  // an isolated cluster is more probably an error.
  if (correction.is_representative && moved_confidence >= parameters.min_typical_confidence &&
      find_rows(roles, RowRole::LabeledSource).empty() &&
      compute_split_mixing(graph, roles) > parameters.max_mixing &&
      !is_target_isolated(graph, roles))
    return {{}, {}, moved_confidence};
  const Propagation result = select_followers(
      correction,
      refine_cluster_pair(points, graph, roles, guided_parameters, parameters.round_count, monitor),
      parameters);
  monitor.throw_if_interrupted();
  return is_unsupported_split(graph, roles, result.rows, parameters.max_mixing) ? Propagation()
                                                                                : result;
}

}  // namespace edml
