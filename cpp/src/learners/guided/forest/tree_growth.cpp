#include "learners/guided/forest/tree_growth.hpp"

#include <array>
#include <bit>
#include <memory>
#include <utility>

#include "linalg/rowwise.hpp"
#include "support/parallel.hpp"
#include "support/rng.hpp"

namespace edml::guided {

namespace {

constexpr Index max_bins = 256;

struct BinnedColumn {
  /// Increasing. A value's bin is the number of edges below it.
  std::vector<float> edges;
  std::vector<std::uint8_t> bins;
};

/// Each edge is the mean of four adjacent values, so that a threshold discloses no single one.
BinnedColumn bin_column(const Points& rows, Index column) {
  std::vector<float> sorted;
  for (Index i = 0; i < rows.count(); ++i) sorted.push_back(rows.row(i)[column]);
  std::ranges::sort(sorted);
  BinnedColumn result;
  const Index min_bin_rows = std::max<Index>(ceil_div(rows.count(), max_bins), 2);
  for (Index i = min_bin_rows; i + 1 < rows.count(); ++i) {
    if (sorted[i] == sorted[i - 1]) continue;
    result.edges.push_back(std::reduce(&sorted[i - 2], &sorted[i + 1] + 1) / 4);
    i += min_bin_rows - 1;
  }
  for (Index i = 0; i < rows.count(); ++i) {
    result.bins.push_back(static_cast<std::uint8_t>(
        std::ranges::lower_bound(result.edges, rows.row(i)[column]) - result.edges.begin()));
  }
  return result;
}

/// Grows one tree on a bootstrap sample. Node and leaf indices are relative to the tree.
class TreeGrower {
 public:
  TreeGrower(const std::vector<BinnedColumn>& columns, const Labels& labels, Index cluster_count,
             const GrowthOptions& options, Index tree_index)
      : columns_(columns),
        labels_(labels),
        options_(options),
        rng_(0, tree_index),
        weights_(labels.size()),
        next_rows_(labels.size()),
        column_order_(make_index_range(std::ssize(columns))),
        totals_(cluster_count),
        left_totals_(cluster_count) {
    for (std::size_t draw = 0; draw < labels.size(); ++draw)
      ++weights_[rng_.uniform_index(std::ssize(labels))];
    RowList rows = make_index_range(std::ssize(labels));
    std::erase_if(rows, [&](Index row) { return !is_in_bag(row); });
    // The rows of each node, in breadth-first order.
    std::vector<std::span<Index>> node_rows = {rows};
    for (std::size_t node = 0; node < node_rows.size(); ++node) grow_node(node_rows);
  }

  bool is_in_bag(Index row) const { return weights_[row] > 0; }

  std::vector<Forest::Node> nodes;
  /// Leaves by clusters, in row-major order.
  std::vector<float> leaf_frequencies;

 private:
  struct Split {
    /// The sum, over both sides, of (sum of squared cluster weights) / weight.
    double purity = 0;
    Index column = -1;
    /// The last bin of the left side.
    Index bin = 0;
  };

  /// Appends the next node, and its children's rows to `node_rows`.
  void grow_node(std::vector<std::span<Index>>& node_rows) {
    const std::span<Index> rows = node_rows[nodes.size()];
    std::ranges::fill(totals_, 0);
    for (const Index row : rows) totals_[labels_[row]] += weights_[row];
    total_weight_ = std::reduce(totals_.begin(), totals_.end());
    total_squares_ = std::inner_product(totals_.begin(), totals_.end(), totals_.begin(), Index{0});
    Split best = {static_cast<double>(total_squares_) / static_cast<double>(total_weight_) + 1e-9};
    const bool is_splittable = std::ssize(rows) >= 2 * options_.min_leaf_rows &&
                               total_squares_ < total_weight_ * total_weight_;
    for (Index i = 0, tried_count = 0;
         is_splittable && i < std::ssize(columns_) && tried_count < options_.columns_per_split;
         ++i) {
      std::swap(column_order_[i], column_order_[i + rng_.uniform_index(std::ssize(columns_) - i)]);
      tried_count += scan_column(rows, column_order_[i], best) ? 1 : 0;
    }
    if (best.column < 0) {
      nodes.push_back(
          {.left = static_cast<std::int32_t>(nodes.size()),
           .leaf = static_cast<std::int32_t>(leaf_frequencies.size() / totals_.size())});
      for (const Index total : totals_)
        leaf_frequencies.push_back(static_cast<float>(total) / static_cast<float>(total_weight_));
      return;
    }
    const BinnedColumn& column = columns_[best.column];
    const auto right_rows =
        std::ranges::partition(rows, [&](Index row) { return column.bins[row] <= best.bin; });
    nodes.push_back({static_cast<std::int32_t>(best.column), column.edges[best.bin],
                     static_cast<std::int32_t>(node_rows.size())});
    node_rows.push_back(rows.first(rows.size() - right_rows.size()));
    node_rows.push_back(rows.last(right_rows.size()));
  }

  /// Updates `best` with the splits of one column, in time linear in `rows`. Returns false if the
  /// column is constant in them.
  bool scan_column(std::span<const Index> rows, Index column, Split& best) {
    const auto& bins = columns_[column].bins;
    // A linked list of each bin's rows, and a bit set of the bins that have any.
    std::array<std::uint64_t, max_bins / 64> occupied = {};
    for (const Index row : rows) {
      next_rows_[row] = std::exchange(first_rows_[bins[row]], static_cast<std::int32_t>(row + 1));
      occupied[bins[row] / 64] |= std::uint64_t{1} << (bins[row] % 64U);
    }
    std::ranges::fill(left_totals_, 0);
    Index left_count = 0, left_weight = 0, left_squares = 0, cross_sum = 0, previous_bin = -1;
    bool is_variable = false;
    for (Index word = 0; word < std::ssize(occupied); ++word) {
      for (std::uint64_t bits = occupied[word]; bits != 0; bits &= bits - 1) {
        const Index bin = 64 * word + std::countr_zero(bits);
        is_variable = left_count > 0;
        if (std::min(left_count, std::ssize(rows) - left_count) >= options_.min_leaf_rows) {
          const double purity =
              static_cast<double>(left_squares) / static_cast<double>(left_weight) +
              static_cast<double>(total_squares_ - 2 * cross_sum + left_squares) /
                  static_cast<double>(total_weight_ - left_weight);
          if (purity > best.purity) best = {purity, column, (previous_bin + bin - 1) / 2};
        }
        for (Index link = std::exchange(first_rows_[bin], 0); link > 0;
             link = next_rows_[link - 1]) {
          const Index weight = weights_[link - 1], label = labels_[link - 1];
          left_squares += weight * (2 * left_totals_[label] + weight);
          left_totals_[label] += weight;
          cross_sum += weight * totals_[label];
          left_weight += weight;
          ++left_count;
        }
        previous_bin = bin;
      }
    }
    return is_variable;
  }

  const std::vector<BinnedColumn>& columns_;
  const Labels& labels_;
  const GrowthOptions& options_;
  Rng rng_;
  /// Each row's multiplicity in the bootstrap sample.
  std::vector<std::int32_t> weights_;
  /// The links hold a row's index plus 1, or 0 at the end of a list.
  std::array<std::int32_t, max_bins> first_rows_ = {};
  std::vector<std::int32_t> next_rows_;
  RowList column_order_;
  /// Each cluster's weight in the current node, and on the left side of the current split.
  std::vector<Index> totals_, left_totals_;
  Index total_weight_ = 0, total_squares_ = 0;
};

}  // namespace

GrownForest grow_forest(const Points& rows, const Labels& labels, Index cluster_count,
                        const GrowthOptions& options, int threads) {
  std::vector<BinnedColumn> columns(rows.dims());
  parallel_for(rows.dims(), threads, [&](Index j, int) { columns[j] = bin_column(rows, j); });
  std::vector<std::unique_ptr<TreeGrower>> trees(options.tree_count);
  parallel_for(options.tree_count, threads, [&](Index tree, int) {
    trees[tree] = std::make_unique<TreeGrower>(columns, labels, cluster_count, options, tree);
  });

  GrownForest result = {{}, Matrix<float>(rows.count(), cluster_count, 1e-9F)};
  Forest& forest = result.forest;
  std::vector<float> leaf_scores;
  for (const auto& tree : trees) {
    for (Index i = 0; i < rows.count(); ++i) {
      if (tree->is_in_bag(i)) continue;
      const Forest::Node* node = tree->nodes.data();
      while (node->threshold != Forest::leaf_threshold)
        node = &tree->nodes[node->left + (rows.row(i)[node->column] > node->threshold ? 1 : 0)];
      for (Index c = 0; c < cluster_count; ++c)
        result.out_of_bag(i, c) += tree->leaf_frequencies[node->leaf * cluster_count + c];
    }
    forest.roots.push_back(static_cast<std::int32_t>(forest.nodes.size()));
    for (Forest::Node node : tree->nodes) {
      node.left += forest.roots.back();
      node.leaf += static_cast<std::int32_t>(std::ssize(leaf_scores) / cluster_count);
      forest.nodes.push_back(node);
    }
    for (const float frequency : tree->leaf_frequencies)
      leaf_scores.push_back(frequency / static_cast<float>(options.tree_count));
  }
  forest.leaf_scores = Matrix<float>(std::ssize(leaf_scores) / cluster_count, cluster_count);
  std::ranges::copy(leaf_scores, forest.leaf_scores.data());
  normalize_rows(result.out_of_bag);
  return result;
}

}  // namespace edml::guided
