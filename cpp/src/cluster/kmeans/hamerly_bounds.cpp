#include <array>
#include <numeric>

#include "cluster/kmeans/bounds.hpp"
#include "cluster/kmeans/cluster_sums.hpp"

namespace edml {

namespace {

class HamerlyBounds final : public DistanceBounds {
 public:
  void start_run(const Points& rows, const Points& centers) override {
    rows_ = &rows;
    centers_ = &centers;
    slack_.resize(rows.count() + simd::padding_lanes);
    std::fill_n(slack_.begin() + rows.count(), simd::padding_lanes, 0.F);
    search_.assign(centers);
  }

  void apply_center_shifts(const std::vector<float>& shifts) override {
    float max_shift = 0, second_max_shift = 0;
    for (const float shift : shifts) {
      second_max_shift = std::max(second_max_shift, std::min(max_shift, shift));
      max_shift = std::max(max_shift, shift);
    }
    slack_decrements_.resize(shifts.size());
    for (Index c = 0; c < std::ssize(shifts); ++c) {
      slack_decrements_[c] = shifts[c] + (shifts[c] == max_shift ? second_max_shift : max_shift);
    }
    search_.assign(*centers_);
  }

  Index reassign_block(Index first, Index count, std::int32_t* labels, simd::Move* moves) override {
    BlockArray<std::int32_t> indices, nearest, previous_labels, changed;
    BlockArray<float> nearest_upper, second_lower;
    float* slack = slack_.data() + first;
    labels += first;
    Index index_count = count;
    if (labels[0] < 0) {
      std::iota(indices.begin(), indices.begin() + count, 0);
    } else {
      index_count = simd::kernels().decrease_slack(slack, labels, slack_decrements_.data(), count,
                                                   indices.data());
    }
    search_.find_nearest(rows_->slice(first, index_count), indices.data(),
                         {nearest.data(), nearest_upper.data(), second_lower.data(), nullptr});
    for (Index i = 0; i < index_count; ++i) {
      previous_labels[i] = labels[indices[i]];
      second_lower[i] -= nearest_upper[i];
    }
    scatter(second_lower.data(), indices.data(), index_count, slack);
    const Index move_count = simd::kernels().list_changes(previous_labels.data(), nearest.data(),
                                                          index_count, changed.data());
    for (Index m = 0; m < move_count; ++m) {
      const Index i = changed[m];
      moves[m] = {static_cast<std::int32_t>(first) + indices[i], previous_labels[i], nearest[i]};
    }
    for (Index m = 0; m < move_count; ++m) labels[moves[m].row - first] = moves[m].to;
    return move_count;
  }

  void invalidate_row(Index row) override { slack_[row] = 0; }

 private:
  const Points* rows_ = nullptr;
  const Points* centers_ = nullptr;
  /// Per row, a lower bound on (distance to the second-nearest centre - distance to the nearest).
  Buffer<float> slack_;
  /// Per cluster, the maximum decrease in a member's slack from the last centre update.
  std::vector<float> slack_decrements_;
  CenterSearch search_;
};

}  // namespace

std::unique_ptr<DistanceBounds> make_hamerly_bounds() { return std::make_unique<HamerlyBounds>(); }

}  // namespace edml
