// Union-find.
#pragma once

#include "support/rows.hpp"

namespace edml {

/// Starts with singleton sets. The root of a set is its lowest node. Uses path halving.
class DisjointSets {
 public:
  explicit DisjointSets(Index node_count) : parents_(make_singleton_labels(node_count)) {}

  std::int32_t find_root(Index node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return static_cast<std::int32_t>(node);
  }

  void unite(Index first, Index second) {
    const auto a = find_root(first), b = find_root(second);
    parents_[std::max(a, b)] = std::min(a, b);
  }

  /// Returns the root of each node, starting at node `first`.
  Labels find_roots(Index first = 0) {
    Labels roots;
    for (Index node = first; node < std::ssize(parents_); ++node) roots.push_back(find_root(node));
    return roots;
  }

 private:
  Labels parents_;
};

}  // namespace edml
