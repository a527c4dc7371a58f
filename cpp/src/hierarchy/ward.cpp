#include "hierarchy/ward.hpp"

#include <cmath>
#include <limits>

#include "graph/disjoint_sets.hpp"
#include "linalg/eigen.hpp"

namespace edml {

namespace {

/// The current subtrees. Each is stored at the index of one of its leaves.
struct WardAgglomerator {
  Matrix<double> centroids;
  std::vector<double> sizes;
  /// Two subtrees that both have this flag cannot merge.
  std::vector<bool> is_exclusive;
  Monitor& monitor;

  /// Ward's distance as SciPy scales it: the Euclidean distance, between two of size 1.
  double compute_distance(Index first, Index second) const {
    if (is_exclusive[first] && is_exclusive[second]) return std::numeric_limits<double>::infinity();
    if (sizes[first] == 0 || sizes[second] == 0) return 0;
    const double weight = 2 * sizes[first] * sizes[second] / (sizes[first] + sizes[second]);
    return std::sqrt(weight * compute_centroid_squared_distance(centroids, first, second));
  }

  void merge_into(Index target, Index source) {
    sizes[target] += sizes[source];
    const double fraction = sizes[source] > 0 ? sizes[source] / sizes[target] : 0;
    for (Index j = 0; j < centroids.cols(); ++j)
      centroids(target, j) += fraction * (centroids(source, j) - centroids(target, j));
    is_exclusive[target] = is_exclusive[target] || is_exclusive[source];
  }

  /// Makes every permitted merge among `subtrees` by the nearest-neighbour chain algorithm
  /// (Murtagh, 1983), and appends them to `merges`. Returns the remaining subtrees.
  RowList agglomerate(RowList subtrees, std::vector<TreeMerge>& merges) {
    RowList chain;
    std::vector<double> heights(sizes.size());
    while (subtrees.size() > 1) {
      monitor.throw_if_interrupted();
      if (chain.empty()) chain.push_back(subtrees.front());
      const Index last = chain.back(), previous = chain.size() > 1 ? chain[chain.size() - 2] : -1;
      // Ties go to `previous`, so that the chain has no cycle.
      Index nearest = previous;
      double min_distance =
          previous < 0 ? std::numeric_limits<double>::infinity() : compute_distance(last, previous);
      for (const Index other : subtrees) {
        if (other == last) continue;
        if (const double distance = compute_distance(last, other); distance < min_distance) {
          min_distance = distance;
          nearest = other;
        }
      }
      if (nearest < 0) break;  // Every subtree is exclusive.
      if (nearest != previous) {
        // Rounding can make a merged subtree nearer to an earlier link than its parts were.
        if (std::ranges::find(chain, nearest) != chain.end()) chain = {last};
        chain.push_back(nearest);
        continue;
      }
      chain.resize(chain.size() - 2);
      heights[previous] = std::max({min_distance, heights[previous], heights[last]});
      merges.push_back({previous, last, heights[previous]});
      merge_into(previous, last);
      std::erase(subtrees, last);
    }
    return subtrees;
  }
};

/// Appends `stage` to `merges` in ascending order of height, above the existing merges.
void append_merge_stage(std::vector<TreeMerge>& merges, std::vector<TreeMerge> stage) {
  std::ranges::stable_sort(stage, {}, &TreeMerge::height);
  const double offset = merges.empty() ? 0 : merges.back().height;
  for (const auto& [first, second, height] : stage)
    merges.push_back({first, second, offset + height});
}

}  // namespace

double compute_centroid_squared_distance(const Matrix<double>& centroids, Index first,
                                         Index second) {
  using Row = Eigen::Map<const Eigen::VectorXd>;
  return (Row(centroids.row(first).data(), centroids.cols()) -
          Row(centroids.row(second).data(), centroids.cols()))
      .squaredNorm();
}

Labels WardTree::cut(Index parent_count) const {
  DisjointSets subtrees(get_leaf_count());
  for (Index i = 0; i < get_leaf_count() - parent_count; ++i)
    subtrees.unite(merges[i].first, merges[i].second);
  Labels parents = subtrees.find_roots();
  renumber_labels(parents);
  return parents;
}

Matrix<double> WardTree::to_linkage() const {
  const Index leaf_count = get_leaf_count();
  Matrix<double> linkage(leaf_count - 1, 4);
  DisjointSets subtrees(leaf_count);
  RowList nodes = make_index_range(leaf_count), leaf_counts(leaf_count, 1);
  for (Index i = 0; i < linkage.rows(); ++i) {
    const Index first = subtrees.find_root(merges[i].first);
    const Index second = subtrees.find_root(merges[i].second);
    subtrees.unite(first, second);
    const Index root = subtrees.find_root(first);
    linkage(i, 0) = static_cast<double>(std::min(nodes[first], nodes[second]));
    linkage(i, 1) = static_cast<double>(std::max(nodes[first], nodes[second]));
    linkage(i, 2) = merges[i].height;
    leaf_counts[root] = leaf_counts[first] + leaf_counts[second];
    linkage(i, 3) = static_cast<double>(leaf_counts[root]);
    nodes[root] = leaf_count + i;
  }
  return linkage;
}

WardTree build_ward_tree(const Matrix<double>& centroids, const std::vector<double>& sizes,
                         const Labels& declared_parents, Monitor& monitor) {
  WardAgglomerator agglomerator{centroids, sizes, std::vector<bool>(sizes.size()), monitor};
  WardTree tree;
  RowList subtrees, empty_subtrees;
  for (Index leaf = 0; leaf < centroids.rows(); ++leaf) {
    if (declared_parents[leaf] < 0) subtrees.push_back(leaf);
  }

  std::vector<TreeMerge> within_declared, below_parents, above_parents;
  const Index declared_count = std::ranges::max(declared_parents) + 1;
  for (const RowList& leaves : group_rows_by_label(declared_parents, declared_count)) {
    if (leaves.empty()) continue;
    const Index root = agglomerator.agglomerate(leaves, within_declared).front();
    agglomerator.is_exclusive[root] = true;
    (agglomerator.sizes[root] > 0 ? subtrees : empty_subtrees).push_back(root);
  }
  append_merge_stage(tree.merges, std::move(within_declared));
  tree.max_parent_count = std::ssize(subtrees) + std::ssize(empty_subtrees);

  subtrees = agglomerator.agglomerate(subtrees, below_parents);
  append_merge_stage(tree.merges, std::move(below_parents));
  tree.min_parent_count = std::ssize(subtrees) + std::ssize(empty_subtrees);

  subtrees.insert(subtrees.end(), empty_subtrees.begin(), empty_subtrees.end());
  agglomerator.is_exclusive.assign(sizes.size(), false);
  agglomerator.agglomerate(subtrees, above_parents);
  append_merge_stage(tree.merges, std::move(above_parents));
  return tree;
}

}  // namespace edml
