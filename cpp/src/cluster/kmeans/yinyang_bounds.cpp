#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/kmeans/bounds.hpp"
#include "cluster/kmeans/cluster_sums.hpp"
#include "support/parallel.hpp"

namespace edml {

namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float rounding_margin = 2e-6F;

class YinyangBounds final : public DistanceBounds {
 public:
  void start_run(const Points& rows, const Points& centers) override {
    rows_ = &rows;
    centers_ = &centers;
    group_centers();
    upper_.resize(rows.count() + simd::padding_lanes);
    lower_.resize(rows.count() * group_count_ + simd::padding_lanes);
    shifts_.assign(centers.count(), 0);
    apply_center_shifts(shifts_);
  }

  void apply_center_shifts(const std::vector<float>& shifts) override {
    shifts_ = shifts;
    group_shifts_.assign(group_count_, 0);
    for (Index c = 0; c < std::ssize(shifts); ++c) {
      group_shifts_[center_groups_[c]] = std::max(group_shifts_[center_groups_[c]], shifts[c]);
    }
    grouped_centers_.gather(*centers_, order_);
    group_search_.assign(grouped_centers_);
    full_search_.assign(*centers_);
  }

  Index reassign_block(Index first, Index count, std::int32_t* labels, simd::Move* moves) override {
    BlockArray<float> assigned_lower;
    const Block block = {first,
                         count,
                         labels + first,
                         &upper_[first],
                         &lower_[first * group_count_],
                         assigned_lower.data()};
    BlockArray<std::int32_t> active_rows, previous_labels;
    const Index active_count = find_active_rows(block, active_rows);
    for (Index i = 0; i < active_count; ++i) previous_labels[i] = block.labels[active_rows[i]];
    for (Index group = 0; active_count > 0 && group < group_count_; ++group)
      search_group(block, group);
    if (active_count > 0) resolve_near_ties(block);

    Index move_count = 0;
    for (Index i = 0; i < active_count; ++i) {
      if (previous_labels[i] == block.labels[active_rows[i]]) continue;
      moves[move_count++] = {static_cast<std::int32_t>(first) + active_rows[i], previous_labels[i],
                             block.labels[active_rows[i]]};
    }
    return move_count;
  }

  void invalidate_row(Index row) override {
    const Index first = row / move_block_size * move_block_size;
    const Index count = std::min(move_block_size, rows_->count() - first);
    upper_[row] = infinity;
    for (Index g = 0; g < group_count_; ++g)
      lower_[first * group_count_ + g * count + row - first] = 0;
  }

 private:
  struct Block {
    Index first, count;
    std::int32_t* labels;
    /// Upper bound on each row's distance to its assigned centre.
    float* upper;
    /// Shape (groups, rows): lower bound on the distance to the group's centres, excluding the
    /// assigned centre.
    float* lower;
    /// Lower bound on an active row's distance to its assigned centre. It is merged into `lower`
    /// when the row is reassigned.
    float* assigned_lower;

    float* get_lower_bounds(Index group) const { return lower + group * count; }
  };

  /// Greedy grouping: repeatedly takes the ungrouped centre of largest norm and its nearest
  /// ungrouped neighbours.
  void group_centers() {
    // Each group search has a fixed overhead, so low-dimensional rows need larger groups.
    constexpr Index max_group_count = 64;
    const Index default_group_size = centers_->dims() < 64 ? 24 : 12;
    const Index cluster_count = centers_->count();
    group_size_ = std::max(default_group_size, ceil_div(cluster_count, max_group_count));
    group_count_ = ceil_div(cluster_count, group_size_);
    order_.resize(cluster_count);
    std::iota(order_.begin(), order_.end(), 0);
    center_groups_.resize(cluster_count);
    std::vector<float> distances(cluster_count), squared_norms(cluster_count);
    for (Index c = 0; c < cluster_count; ++c) {
      squared_norms[c] = static_cast<float>(
          simd::kernels().compute_sum_of_squares(centers_->row(c), centers_->stride()));
    }
    for (Index first = 0; first < cluster_count; first += group_size_) {
      const std::span ungrouped(order_.begin() + first, order_.end());
      const Index outermost =
          std::ranges::max(ungrouped, {}, [&](Index c) { return squared_norms[c]; });
      for (const Index c : ungrouped) {
        distances[c] = simd::kernels().compute_squared_distance(
            centers_->row(outermost), centers_->row(c), centers_->stride());
      }
      const auto end = ungrouped.begin() + std::min(group_size_, std::ssize(ungrouped));
      std::ranges::nth_element(ungrouped, end, {}, [&](Index c) { return distances[c]; });
      for (auto c = ungrouped.begin(); c != end; ++c) center_groups_[*c] = first / group_size_;
    }
  }

  /// Relaxes the bounds by the centre shifts, and lists the rows that may have a nearer centre.
  Index find_active_rows(const Block& block, BlockArray<std::int32_t>& active_rows) const {
    if (block.labels[0] < 0) {
      std::fill_n(block.upper, block.count, infinity);
      std::fill_n(block.lower, block.count * group_count_, 0.F);
      std::iota(active_rows.begin(), active_rows.begin() + block.count, 0);
      return block.count;
    }
    for (Index group = 0; group < group_count_; ++group) {
      const float shift = group_shifts_[group];
      if (shift == 0) continue;
      for (float& lower : std::span(block.get_lower_bounds(group), block.count)) lower -= shift;
    }
    for (Index i = 0; i < block.count; ++i) block.upper[i] += shifts_[block.labels[i]];
    const Index active_count = find_overlapping_rows(block, active_rows);
    const auto squared_distance = simd::kernels().compute_squared_distance;
    for (const std::int32_t i : std::span(active_rows.data(), active_count)) {
      const float* center = centers_->row(block.labels[i]);
      const float assigned_distance =
          std::sqrt(squared_distance(rows_->row(block.first + i), center, rows_->stride()));
      block.upper[i] = assigned_distance * (1 + rounding_margin);
      block.assigned_lower[i] = assigned_distance * (1 - rounding_margin);
    }
    return active_count;
  }

  /// Lists the rows whose minimum lower bound is at most their upper bound. Returns their number.
  Index find_overlapping_rows(const Block& block, BlockArray<std::int32_t>& indices) const {
    BlockArray<float> min_lower;
    std::copy_n(block.lower, block.count, min_lower.begin());
    for (Index group = 1; group < group_count_; ++group) {
      const float* lower = block.get_lower_bounds(group);
      std::transform(lower, lower + block.count, min_lower.begin(), min_lower.begin(),
                     [](float a, float b) { return a < b ? a : b; });
    }
    return simd::kernels().list_less_equal(min_lower.data(), block.upper, block.count,
                                           indices.data());
  }

  void search_group(const Block& block, Index group) const {
    const auto& kernels = simd::kernels();
    float* lower = block.get_lower_bounds(group);
    BlockArray<std::int32_t> indices, nearest, closer;
    const Index index_count =
        kernels.list_less_equal(lower, block.upper, block.count, indices.data());
    BlockArray<float> nearest_upper, second_lower, nearest_lower, upper, unassigned_lower;
    const Index offset = group * group_size_;
    group_search_.find_nearest(
        rows_->slice(block.first, index_count), indices.data(),
        {nearest.data(), nearest_upper.data(), second_lower.data(), nearest_lower.data()}, offset,
        group_size_);
    for (Index i = 0; i < index_count; ++i) {
      nearest[i] = static_cast<std::int32_t>(order_[offset + nearest[i]]);
      upper[i] = block.upper[indices[i]];
      const std::array choices = {nearest_lower[i],
                                  second_lower[i]};  // an unpredictable branch is slower
      unassigned_lower[i] = choices[nearest[i] == block.labels[indices[i]] ? 1 : 0];
    }
    scatter(unassigned_lower.data(), indices.data(), index_count, lower);

    const Index count =
        kernels.list_less_equal(nearest_upper.data(), upper.data(), index_count, closer.data());
    for (const std::int32_t i : std::span(closer.data(), count)) {
      const std::int32_t row = indices[i], label = block.labels[row];
      if (label >= 0 && label != nearest[i]) {
        float& previous_group_lower = block.get_lower_bounds(center_groups_[label])[row];
        previous_group_lower = std::min(previous_group_lower, block.assigned_lower[row]);
      }
      lower[row] = second_lower[i];
      block.labels[row] = nearest[i];
      block.upper[row] = nearest_upper[i];
      block.assigned_lower[row] = nearest_lower[i];
    }
  }

  /// Rows whose bounds still overlap have two almost equidistant centres, and need a full search.
  void resolve_near_ties(const Block& block) const {
    BlockArray<std::int32_t> indices, nearest;
    const Index index_count = find_overlapping_rows(block, indices);
    full_search_.find_nearest(rows_->slice(block.first, index_count), indices.data(),
                              {nearest.data(), nullptr, nullptr, nullptr});
    for (Index i = 0; i < index_count; ++i) {
      const std::int32_t row = indices[i];
      if (nearest[i] == block.labels[row]) continue;
      block.get_lower_bounds(center_groups_[block.labels[row]])[row] = 0;
      block.labels[row] = nearest[i];
    }
  }

  const Points* rows_ = nullptr;
  const Points* centers_ = nullptr;
  Index group_count_ = 0, group_size_ = 0;
  /// The centres sorted by group. Row i is the centre with index order_[i].
  Points grouped_centers_;
  std::vector<Index> order_, center_groups_;
  CenterSearch group_search_, full_search_;
  std::vector<float> shifts_, group_shifts_;
  Buffer<float> upper_, lower_;
};

}  // namespace

std::unique_ptr<DistanceBounds> make_yinyang_bounds() { return std::make_unique<YinyangBounds>(); }

}  // namespace edml
