#include "model/cluster_matching.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "support/require.hpp"
#include "support/rows.hpp"

namespace edml {

int resolve_cluster_count(int requested, const Supervision& supervision, Index row_count) {
  const int count = requested != 0 ? requested : std::max(supervision.labelled_classes(), 2);
  check_cluster_count("n_clusters", count, row_count);
  return count;
}

ClusterMatching match_clusters_to_classes(std::span<const std::int32_t> clusters, int cluster_count,
                                          const Labels& labels) {
  std::vector<Index> sizes(cluster_count);
  for (const auto cluster : clusters) ++sizes[cluster];
  using Match = std::pair<std::int32_t, std::int32_t>;  // cluster, class
  std::map<Match, Index> overlap_counts;
  for (Index i = 0; i < std::ssize(labels); ++i) {
    if (labels[i] >= 0) ++overlap_counts[{clusters[i], labels[i]}];
  }
  std::vector<std::pair<Match, Index>> matches(overlap_counts.begin(), overlap_counts.end());
  std::ranges::stable_sort(matches, std::greater(), &std::pair<Match, Index>::second);
  Labels classes(cluster_count, unlabelled);
  std::set<std::int32_t> matched_classes;
  for (const auto& [match, overlap] : matches) {
    if (classes[match.first] < 0 && matched_classes.insert(match.second).second)
      classes[match.first] = match.second;
  }

  Labels order = make_singleton_labels(cluster_count);
  std::ranges::stable_sort(
      order, {}, [&](std::int32_t c) { return std::tuple(classes[c] < 0, classes[c], -sizes[c]); });
  ClusterMatching matching = {Labels(cluster_count), Labels(cluster_count)};
  for (std::int32_t new_index = 0; new_index < cluster_count; ++new_index) {
    matching.new_indices[order[new_index]] = new_index;
    matching.classes[new_index] = classes[order[new_index]];
  }
  return matching;
}

}  // namespace edml
