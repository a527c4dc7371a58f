#include "learners/guided/forest/forest.hpp"

#include <array>

#include "support/parallel.hpp"

namespace edml::guided {

void Forest::add_scores(const Points& rows, Matrix<float>& scores, int threads) const {
  // Several rows descend together without branches, so that their loads overlap.
  constexpr Index lane_count = 8;
  const Index cluster_count = scores.cols();
  parallel_blocks(empty() ? 0 : rows.count(), 480, threads, [&](Index start, Index count, int) {
    for (const auto root : roots) {
      for (Index first = start; first < start + count; first += lane_count) {
        const Index width = std::min(lane_count, start + count - first);
        std::array<const float*, lane_count> values = {};
        for (Index lane = 0; lane < lane_count; ++lane)
          values[lane] = rows.row(first + std::min(lane, width - 1));
        std::array<std::int32_t, lane_count> indices = {};
        indices.fill(root);
        for (std::int32_t changed_bits = 1; changed_bits != 0;) {
          changed_bits = 0;
          for (Index lane = 0; lane < lane_count; ++lane) {
            const Node& node = nodes[indices[lane]];
            const std::int32_t next = node.left + (values[lane][node.column] > node.threshold);
            changed_bits |= next ^ indices[lane];
            indices[lane] = next;
          }
        }
        for (Index lane = 0; lane < width; ++lane) {
          const float* leaf = &leaf_scores(nodes[indices[lane]].leaf, 0);
          for (Index c = 0; c < cluster_count; ++c) scores(first + lane, c) += leaf[c];
        }
      }
    }
  });
}

void Forest::store(Archive& archive) const {
  if (empty()) return;
  Matrix<std::int32_t> links(std::ssize(nodes), 3);
  std::vector<float> thresholds;
  for (Index i = 0; const auto& [column, threshold, left, leaf] : nodes) {
    std::ranges::copy(std::array{column, left, leaf}, links.row(i++).begin());
    thresholds.push_back(threshold);
  }
  archive.put("forest_nodes", std::move(links));
  archive.put_vector("forest_thresholds", thresholds);
  archive.put_vector("forest_roots", roots);
  archive.put("forest_leaves", leaf_scores);
}

Forest Forest::load(const Archive& archive, Index column_count, Index cluster_count) {
  if (!archive.has("forest_nodes")) return {};
  const auto& links = archive.matrix<std::int32_t>("forest_nodes", Archive::any, 3);
  const Index node_count = links.rows();
  const auto thresholds = archive.vector<float>("forest_thresholds", node_count);
  Forest forest = {{},
                   archive.vector<std::int32_t>("forest_roots"),
                   archive.matrix<float>("forest_leaves", Archive::any, cluster_count)};
  const auto is_index = [](Index value, Index bound) { return value >= 0 && value < bound; };
  // Each tree stays within its own nodes, so a prediction visits each node at most once.
  Archive::expect(!forest.empty() && forest.roots[0] == 0, "forest_roots");
  for (std::size_t tree = 0; tree < forest.roots.size(); ++tree) {
    const Index end = tree + 1 < forest.roots.size() ? forest.roots[tree + 1] : node_count;
    Archive::expect(forest.roots[tree] < end && end <= node_count, "forest_roots");
    for (Index i = forest.roots[tree]; i < end; ++i) {
      const Node node = {links(i, 0), thresholds[i], links(i, 1), links(i, 2)};
      const bool is_leaf = node.left == i && node.threshold == leaf_threshold &&
                           is_index(node.leaf, forest.leaf_scores.rows());
      if (!is_index(node.column, column_count) ||
          !(is_leaf || (node.left > i && node.left < end - 1)))
        Archive::expect(false, "forest_nodes");
      forest.nodes.push_back(node);
    }
  }
  return forest;
}

}  // namespace edml::guided
