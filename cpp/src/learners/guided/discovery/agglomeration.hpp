// Greedy agglomeration of communities into subclusters, by decreasing log-odds.
#pragma once

#include <cmath>

#include "learners/guided/discovery/community_graph.hpp"

namespace edml::guided {

/// Caches the log-odds of every pair, and each subcluster's best partner. A subcluster is
/// identified by its root community.
class Agglomeration {
 public:
  explicit Agglomeration(CommunityGraph community_graph)
      : graph_(std::move(community_graph)),
        active_(make_index_range(graph_.size())),
        roots_(make_singleton_labels(graph_.size())),
        log_odds_(graph_.size(), graph_.size()),
        best_partners_(graph_.size()) {
    set_size_weight(0);
  }

  /// From now on, `size_weight` * log(rows of the smaller subcluster) is subtracted from each
  /// pair's log-odds.
  void set_size_weight(double size_weight) {
    size_weight_ = size_weight;
    for (const Index a : active_) {
      for (const Index b : active_) {
        if (b < a) update_log_odds(a, b);
      }
    }
    for (const Index a : active_) update_best_partner(a);
  }

  const CommunityGraph& graph() const { return graph_; }
  /// The roots of the current subclusters.
  const RowList& active() const { return active_; }
  /// Each community's root.
  const Labels& roots() const { return roots_; }
  Index best_partner(Index a) const { return best_partners_[a]; }
  Index count_unlabeled() const {
    return std::ranges::count(active_, 0, [&](Index a) { return graph_[a].label_count; });
  }

  /// Returns the rows of each subcluster, indexed by its root community.
  std::vector<RowList> collect_rows(const Labels& row_communities) const {
    return group_rows_by_label(
        take(roots_, RowList(row_communities.begin(), row_communities.end())), std::ssize(roots_));
  }

  /// Merges the pair with the highest log-odds if they exceed `threshold`. Returns true if it did.
  bool merge_best_pair(double threshold) {
    if (active_.size() < 2) return false;
    const Index a =
        std::ranges::max(active_, {}, [&](Index c) { return log_odds_(c, best_partners_[c]); });
    if (log_odds_(a, best_partners_[a]) <= threshold) return false;
    merge_into_partner(a);
    return true;
  }

  /// Merges the subcluster `source` into its best partner.
  void merge_into_partner(Index source) {
    const Index target = best_partners_[source];
    graph_.merge_communities(target, source);
    std::erase(active_, source);
    std::ranges::replace(roots_, source, static_cast<std::int32_t>(target));
    for (const Index other : active_) {
      if (other != target) update_log_odds(target, other);
    }
    for (const Index other : active_) {
      if (other == target || best_partners_[other] == target || best_partners_[other] == source) {
        update_best_partner(other);
      } else if (log_odds_(other, target) > log_odds_(other, best_partners_[other])) {
        best_partners_[other] = target;
      }
    }
  }

 private:
  void update_log_odds(Index a, Index b) {
    // A labelled subcluster already has a cluster, so its small size is no reason to merge it.
    const double max_size = std::max(graph_[a].row_count, graph_[b].row_count);
    const auto get_size = [&](Index c) {
      return graph_[c].label_count > 0 ? max_size : graph_[c].row_count;
    };
    const double min_size = std::min(get_size(a), get_size(b));
    log_odds_(a, b) = log_odds_(b, a) =
        static_cast<float>(graph_.compute_log_odds(a, b) - size_weight_ * std::log(min_size));
  }
  void update_best_partner(Index a) {
    best_partners_[a] = std::ranges::max(
        active_, {}, [&](Index b) { return a == b ? -HUGE_VALF : log_odds_(a, b); });
  }

  CommunityGraph graph_;
  RowList active_;
  Labels roots_;
  Matrix<float> log_odds_;
  RowList best_partners_;
  double size_weight_ = 0;
};

}  // namespace edml::guided
