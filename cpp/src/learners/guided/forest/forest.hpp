// A fitted random forest, whose leaves hold cluster scores.
#pragma once

#include <limits>
#include <vector>

#include "edml/archive.hpp"
#include "simd/points.hpp"

namespace edml::guided {

struct Forest {
  /// A row goes to the node `left` + (its value in `column` > `threshold`). A leaf is its own
  /// `left`, and has `leaf_threshold`.
  struct Node {
    std::int32_t column = 0;
    float threshold = leaf_threshold;
    std::int32_t left = 0;
    /// A leaf's row in `leaf_scores`.
    std::int32_t leaf = 0;
  };
  static constexpr float leaf_threshold = std::numeric_limits<float>::max();

  /// Children follow their parent.
  std::vector<Node> nodes = {};
  /// Each tree's first node.
  std::vector<std::int32_t> roots = {};
  /// Leaves by clusters.
  Matrix<float> leaf_scores = {};

  bool empty() const { return roots.empty(); }
  /// Adds, to each row of `scores`, the sum over the trees of the scores of that row's leaf.
  void add_scores(const Points& rows, Matrix<float>& scores, int threads = 1) const;

  void store(Archive& archive) const;
  /// Returns an empty forest if `archive` has none. Throws ModelFileError if it is inconsistent.
  static Forest load(const Archive& archive, Index column_count, Index cluster_count);
};

}  // namespace edml::guided
