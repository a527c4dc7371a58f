#include "learners/guided/cluster_matching.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

namespace edml::guided {

Labels match_clusters(const Labels& labels, const Labels& previous_labels, double min_overlap,
                      Labels matches) {
  std::map<std::int32_t, double> sizes, previous_sizes;
  std::map<std::pair<std::int32_t, std::int32_t>, double> intersection_sizes;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto cluster = labels[i], previous_cluster = previous_labels[i];
    ++sizes[cluster];
    ++previous_sizes[previous_cluster];
    if (cluster >= 0 && previous_cluster >= 0) ++intersection_sizes[{cluster, previous_cluster}];
    if (previous_cluster >= std::ssize(matches)) matches.resize(previous_cluster + 1, -1);
  }
  std::vector<std::tuple<double, std::int32_t, std::int32_t>> candidates;
  for (const auto& [pair, intersection_size] : intersection_sizes) {
    const auto [cluster, previous_cluster] = pair;
    const double overlap =
        intersection_size / std::sqrt(sizes[cluster] * previous_sizes[previous_cluster]);
    if (overlap > min_overlap) candidates.emplace_back(overlap, cluster, previous_cluster);
  }
  std::ranges::sort(candidates, std::greater());
  std::set<std::int32_t> matched_clusters(matches.begin(), matches.end());
  for (const auto& [overlap, cluster, previous_cluster] : candidates) {
    if (matches[previous_cluster] < 0 && matched_clusters.insert(cluster).second)
      matches[previous_cluster] = cluster;
  }
  return matches;
}

}  // namespace edml::guided
