#include "learners/guided/discovery/discovery.hpp"

#include <cmath>

#include "cluster/kmeans/lloyd.hpp"
#include "cluster/kmeans/seeding.hpp"
#include "edml/limits.hpp"
#include "graph/communities.hpp"
#include "learners/guided/discovery/agglomeration.hpp"
#include "learners/guided/discovery/consensus.hpp"
#include "learners/guided/discovery/label_selection.hpp"
#include "learners/guided/discovery/unimodality.hpp"
#include "linalg/principal.hpp"
#include "linalg/rowwise.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

namespace {

/// Over-segments the rows into Louvain communities, starting from `first_row`. If those are fewer
/// than `min_count` or more than the cluster limit, it uses k-means instead.
Labels oversegment_rows(const Points& points, const Graph& graph, Index min_count,
                        double resolution, Index first_row, Monitor& monitor) {
  Labels labels = detect_communities(graph, resolution, first_row);
  if (const Index count = renumber_labels(labels); count >= min_count && count <= limits::clusters)
    return labels;
  // Unlike Louvain, k-means can isolate a single row, and can join disconnected rows.
  const Index center_count =
      std::min({std::max(2 * min_count, points.count() / 8), points.count(), limits::clusters});
  Lloyd kmeans(5);
  Rng rng(first_row);
  kmeans.fit(points, take_rows(points, seed_kmeans_plusplus(points, center_count, rng, monitor)),
             monitor);
  return {kmeans.labels().begin(), kmeans.labels().end()};
}

/// Removes the labels of each community that has far fewer than its class's density predicts, since
/// it is probably another class. It continues in order of density until at least
/// `min_unlabeled_count` communities have no labels.
void remove_low_density_labels(CommunityGraph& graph, Index class_count, Index min_unlabeled_count,
                               const DiscoveryParameters& parameters) {
  // A class's density is the mean, over its labels, of the other labels per row in their community.
  std::vector<double> class_sizes(class_count, 1e-9), density_sums(class_count);
  for (Index a = 0; a < graph.size(); ++a) {
    for (const auto& [label, count] : graph[a].label_histogram) {
      class_sizes[label] += count;
      density_sums[label] += count * (graph[a].label_count - 1) / graph[a].row_count;
    }
  }
  const double pseudo_count = parameters.label_density_pseudo_count;
  std::vector<std::pair<double, Index>> density_ratios;
  for (Index a = 0; a < graph.size(); ++a) {
    if (graph[a].label_count == 0) continue;
    const auto label = graph[a].find_majority_label();
    const double expected_count = density_sums[label] / class_sizes[label] * graph[a].row_count;
    density_ratios.emplace_back(
        (graph[a].label_count + pseudo_count) / (expected_count + pseudo_count), a);
  }
  std::ranges::sort(density_ratios);
  Index unlabeled_count = graph.size() - std::ssize(density_ratios);
  for (const auto& [ratio, a] : density_ratios) {
    if (ratio >= parameters.min_label_density_ratio && unlabeled_count >= min_unlabeled_count)
      break;
    graph[a].label_count = 0;
    graph[a].label_histogram = {};
    ++unlabeled_count;
  }
}

/// Merges while the log-odds are positive, and then as far as the labels suggest that they cover
/// every class.
void merge_to_threshold(Agglomeration& agglomeration, const Points& points,
                        const LocalGeometry& geometry, const Labels& row_communities,
                        const FitContext& context) {
  const DiscoveryParameters& parameters = context.parameters.discovery;
  while (agglomeration.merge_best_pair(0)) {
  }
  if (agglomeration.count_unlabeled() < std::ssize(agglomeration.active())) {
    const double offset = compute_closed_world_offset(
        agglomeration.graph().count_labels(agglomeration.active()),
        compute_label_concentration(agglomeration.collect_rows(row_communities), points,
                                    context.supervision),
        context.supervision, parameters);
    // The labels say nothing about a subcluster that is too small to expect any.
    constexpr double min_expected_labels = 0.1;
    const double min_row_count = min_expected_labels * static_cast<double>(points.count()) /
                                 static_cast<double>(context.supervised_rows.size());
    const auto lacks_labels = [&](Index a) {
      const Community& subcluster = agglomeration.graph()[a];
      return subcluster.label_count == 0 && subcluster.row_count >= min_row_count;
    };
    while (std::ranges::any_of(agglomeration.active(), lacks_labels) &&
           agglomeration.merge_best_pair(-offset)) {
    }
  }
  merge_unimodal_pairs(agglomeration, points, row_communities, geometry.intrinsic_dimension,
                       parameters);
  // In a small table, a few rows are a large fraction.
  const double min_rows =
      std::min(parameters.min_cluster_rows, std::sqrt(static_cast<double>(points.count())) / 2);
  for (const Index a : RowList(agglomeration.active())) {
    const Community& subcluster = agglomeration.graph()[a];
    if (subcluster.label_count == 0 && subcluster.row_count < min_rows &&
        agglomeration.active().size() > 1)
      agglomeration.merge_into_partner(a);
  }
}

/// Merges until `discovered_count` subclusters have no labels.
void merge_to_count(Agglomeration& agglomeration, Index discovered_count,
                    const DiscoveryParameters& parameters) {
  const auto merge_above = [&](double threshold) {
    while (agglomeration.count_unlabeled() > discovered_count &&
           agglomeration.merge_best_pair(threshold)) {
    }
  };
  merge_above(parameters.size_weighting_log_odds);
  // The remaining merges are doubtful, and those of small subclusters misplace fewer rows.
  if (discovered_count > 0) agglomeration.set_size_weight(parameters.fixed_count_size_weight);
  merge_above(-HUGE_VAL);
}

/// Returns several over-segmentations, which differ in the order in which Louvain visits the rows.
std::vector<Labels> make_partitions(const Points& points, const Graph& graph,
                                    const FitContext& context, Index n_clusters) {
  const DiscoveryParameters& parameters = context.parameters.discovery;
  const Index class_count = context.supervision.class_count;
  const Index min_clusters =
      n_clusters > 0 ? n_clusters : std::min(class_count, points.count() / 4);
  const double resolution =
      std::max(parameters.modularity_resolution,
               static_cast<double>(min_clusters) / parameters.communities_per_resolution);
  // A few classes may share a community, but an explicit `n_clusters` must be reached.
  const Index min_communities =
      n_clusters > 0 ? n_clusters
                     : min_clusters - min_clusters / parameters.classes_per_missing_community;
  const bool is_single =
      min_clusters > parameters.max_consensus_classes || context.monitor.should_stop();
  std::vector<Labels> partitions(is_single ? 1 : parameters.consensus_run_count);
  parallel_for(std::ssize(partitions), context.monitor.threads(), [&](Index run, int) {
    partitions[run] =
        oversegment_rows(points, graph, min_communities, resolution,
                         run * points.count() / std::ssize(partitions), context.monitor);
    renumber_labels(partitions[run]);
  });
  return partitions;
}

/// Agglomerates the communities of `partitions[run]`.
DiscoveryRun run_discovery(const Points& points, const LocalGeometry& geometry,
                           const FitContext& context, const DiscoveryOptions& options,
                           const std::vector<Labels>& partitions, Index run) {
  const DiscoveryParameters& parameters = context.parameters.discovery;
  const Index class_count = context.supervision.class_count, n_clusters = options.n_clusters;
  CommunityGraph graph(points, geometry, context.supervision, options.warm_start_labels, partitions,
                       run, parameters);
  if (n_clusters == 0 || n_clusters > class_count)
    remove_low_density_labels(graph, class_count, n_clusters - class_count, parameters);

  Agglomeration agglomeration(std::move(graph));
  if (n_clusters == 0) {
    merge_to_threshold(agglomeration, points, geometry, partitions[run], context);
  } else {
    merge_to_count(agglomeration, n_clusters - class_count, parameters);
  }

  Matrix<float> label_fractions(agglomeration.graph().size(), class_count);
  for (const Index a : agglomeration.active()) {
    const Community& subcluster = agglomeration.graph()[a];
    for (const auto& [label, count] : subcluster.label_histogram)
      label_fractions(a, label) = static_cast<float>(count / subcluster.label_count);
  }
  return {partitions[run], agglomeration.roots(), std::move(label_fractions)};
}

/// Ignores `options.resolution`.
Responsibilities find_consensus_clusters(const Points& points, const LocalGeometry& geometry,
                                         const FitContext& context,
                                         const DiscoveryOptions& options) {
  const auto partitions = make_partitions(points, geometry.graph, context, options.n_clusters);
  std::vector<DiscoveryRun> runs(options.use_consensus ? partitions.size() : 1);
  parallel_for(std::ssize(runs), context.monitor.threads(), [&](Index run, int) {
    runs[run] = run_discovery(points, geometry, context, options, partitions, run);
  });
  Responsibilities consensus = compute_consensus(runs);
  // A vote need not preserve an explicit number of clusters.
  if (options.n_clusters == 0 || consensus.cols() == options.n_clusters) return consensus;
  return compute_consensus({runs[0]});
}

}  // namespace

Responsibilities discover_clusters(const Points& points, const LocalGeometry& geometry,
                                   const FitContext& context, DiscoveryOptions options) {
  const Index class_count = context.supervision.class_count;
  if (options.n_clusters == 0 && options.resolution == 0) options.n_clusters = class_count;
  Responsibilities clusters = find_consensus_clusters(points, geometry, context, options);
  if (options.n_clusters > 0) return clusters;

  // A low resolution merges only discovered clusters, and a high one splits any.
  const Index fixed_count = options.resolution < 1 ? class_count : 0;
  const double scaled_count =
      std::min(options.resolution * static_cast<double>(clusters.cols() - fixed_count),
               static_cast<double>(std::min(points.count() / 2, limits::clusters)));
  options.n_clusters = std::max({fixed_count + std::lround(scaled_count), class_count, Index{1}});
  if (options.resolution == 1 || options.n_clusters == clusters.cols()) return clusters;
  return find_consensus_clusters(points, geometry, context, options);
}

}  // namespace edml::guided
