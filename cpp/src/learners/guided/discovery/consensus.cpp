#include "learners/guided/discovery/consensus.hpp"

#include <map>

namespace edml::guided {

namespace {

/// Returns the subcluster that holds the most of `rows`, or -1 if that subcluster has labels.
std::int32_t find_unlabeled_subcluster(const DiscoveryRun& run, const RowList& rows) {
  std::map<std::int32_t, Index> counts;
  for (const Index row : rows) ++counts[run.get_subcluster(row)];
  const auto subcluster =
      std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second)->first;
  const auto fractions = run.label_fractions.row(subcluster);
  return std::reduce(fractions.begin(), fractions.end()) > 0 ? -1 : subcluster;
}

/// Returns the discovered cluster of each of the first run's communities, or -1. This is the pivot
/// algorithm (Ailon, Charikar and Newman, 2008): in decreasing size, a community joins the pivot
/// with which most runs merge it, or else becomes a pivot.
Labels assign_discovered_clusters(const std::vector<DiscoveryRun>& runs) {
  const auto community_rows =
      group_rows_by_label(runs[0].row_communities, std::ssize(runs[0].roots));
  RowList order = make_index_range(std::ssize(community_rows));
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index a) { return community_rows[a].size(); });
  Labels assignments(community_rows.size(), -1);
  // Each pivot's subcluster in each run.
  std::vector<Labels> pivots;
  for (const Index a : order) {
    Labels subclusters;
    for (const DiscoveryRun& run : runs)
      subclusters.push_back(find_unlabeled_subcluster(run, community_rows[a]));
    const Index unlabeled_votes = std::ssize(subclusters) - std::ranges::count(subclusters, -1);
    if (2 * unlabeled_votes <= std::ssize(subclusters)) continue;
    assignments[a] = static_cast<std::int32_t>(pivots.size());
    Index max_votes = unlabeled_votes / 2;
    for (std::int32_t cluster = 0; cluster < std::ssize(pivots); ++cluster) {
      const Index votes = std::inner_product(
          subclusters.begin(), subclusters.end(), pivots[cluster].begin(), Index{0}, std::plus(),
          [](auto subcluster, auto pivot) { return subcluster >= 0 && subcluster == pivot; });
      if (votes > max_votes) max_votes = votes, assignments[a] = cluster;
    }
    if (assignments[a] == std::ssize(pivots)) pivots.push_back(std::move(subclusters));
  }
  return assignments;
}

}  // namespace

Responsibilities compute_consensus(const std::vector<DiscoveryRun>& runs) {
  const Labels discovered_clusters = assign_discovered_clusters(runs);
  const Labels& row_communities = runs[0].row_communities;
  const Index class_count = runs[0].label_fractions.cols();
  const float weight = 1 / static_cast<float>(runs.size());
  Responsibilities result(std::ssize(row_communities),
                          class_count + std::ranges::max(discovered_clusters) + 1);
  for (Index i = 0; i < result.rows(); ++i) {
    const auto row = result.row(i);
    for (const DiscoveryRun& run : runs) {
      const auto fractions = run.label_fractions.row(run.get_subcluster(i));
      for (Index c = 0; c < class_count; ++c) row[c] += weight * fractions[c];
    }
    if (const auto cluster = discovered_clusters[row_communities[i]]; cluster >= 0)
      row[class_count + cluster] =
          std::max(1 - std::reduce(row.begin(), row.begin() + class_count), 0.F);
  }
  normalize_rows(result);
  return result;
}

}  // namespace edml::guided
