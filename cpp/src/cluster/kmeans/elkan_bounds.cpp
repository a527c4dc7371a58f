#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "cluster/kmeans/bounds.hpp"
#include "simd/byte_screen.hpp"

namespace edml {

namespace {

/// Each lower bound is stored in 16-bit fixed point, as the distance plus the cumulative drift of
/// the centre at that time. Subtracting the current drift gives a bound that is valid now, so most
/// stored bounds need no update when centres move.
class ElkanBounds final : public DistanceBounds {
 public:
  void start_run(const Points& rows, const Points& centers) override {
    rows_ = &rows;
    centers_ = &centers;
    const float margin = 0x1p-21F * (4 + std::sqrt(static_cast<float>(rows.dims())));
    const float scale = max_fixed_point / (8 * estimate_row_norm(rows));
    low_scale_ = scale * (1 - margin);
    high_scale_ = scale * (1 + margin);
    screen_.assign(centers);
    quantized_rows_.reshape(rows.count(), rows);
    lower_bounds_.resize(rows.count() * screen_.width());
    assigned_squared_distances_.resize(rows.count());
    upper_.resize(rows.count());
    drifts_.assign(screen_.width(), 0);
    shifts_.assign(centers.count(), 0);
    all_centers_mask_.assign(screen_.width() / 32, 0);
    moved_centers_mask_ = all_centers_mask_;
    for (Index c = 0; c < centers.count(); ++c) all_centers_mask_[c / 32] |= 1U << c % 32;
  }

  void apply_center_shifts(const std::vector<float>& shifts) override {
    std::ranges::fill(moved_centers_mask_, 0);
    for (Index c = 0; c < std::ssize(shifts); ++c) {
      shifts_[c] = shifts[c] > 0 ? to_upper_bound(shifts[c]) : 0;
      if (shifts_[c] == 0) continue;
      drifts_[c] = add_saturated(drifts_[c], shifts_[c]);
      moved_centers_mask_[c / 32] |= 1U << c % 32;
      screen_.replace_center(c, centers_->row(c));
    }
  }

  Index reassign_block(Index first, Index count, std::int32_t* labels, simd::Move* moves) override {
    const std::vector<std::int32_t> previous_labels(labels + first, labels + first + count);
    Scratch scratch = {std::vector<std::int32_t>(screen_.width() + simd::padding_lanes),
                       Buffer<float>(ByteScreen::batch_size * screen_.width())};
    std::vector<std::int32_t> stale_rows;
    for (auto row = static_cast<std::int32_t>(first); row < first + count; ++row) {
      // Prefetch rows whose centre has moved, as their distance is likely to be recomputed.
      if (const Index next = row + 2;
          next < first + count && labels[next] >= 0 && shifts_[labels[next]] > 0) {
        quantized_rows_.prefetch(next);
        for (const Index j : {0, 16, 32, 48}) __builtin_prefetch(rows_->row(next) + j);
      }
      if (labels[row] < 0) quantized_rows_.set_row(row, rows_->row(row));
      if (labels[row] < 0 || !try_update_row(row, labels[row], scratch)) stale_rows.push_back(row);
      if (std::ssize(stale_rows) == ByteScreen::batch_size || row + 1 == first + count) {
        recompute_bounds(stale_rows, labels, scratch);
        stale_rows.clear();
      }
    }
    Index move_count = 0;
    for (auto row = static_cast<std::int32_t>(first); row < first + count; ++row) {
      const std::int32_t from = previous_labels[row - first];
      if (labels[row] != from) moves[move_count++] = {row, from, labels[row]};
    }
    return move_count;
  }

  void invalidate_row(Index row) override { upper_[row] = max_fixed_point; }

 private:
  using FixedPoint = std::uint16_t;
  static constexpr FixedPoint max_fixed_point = std::numeric_limits<FixedPoint>::max();
  static constexpr float unknown_distance = -1;

  struct Scratch {
    std::vector<std::int32_t> candidates;
    Buffer<float> squared_bounds;
  };

  /// About the 90th percentile of the row norms, which sets the fixed-point range. A row that
  /// saturates the range has all its bounds recomputed in every pass.
  static float estimate_row_norm(const Points& rows) {
    std::array<double, 64> squared_norms;
    for (Index i = 0; i < std::ssize(squared_norms); ++i) {
      const float* row = rows.row(i * rows.count() / std::ssize(squared_norms));
      squared_norms[i] = simd::kernels().compute_sum_of_squares(row, rows.stride());
    }
    std::ranges::nth_element(squared_norms, squared_norms.begin() + 56);
    return static_cast<float>(std::sqrt(squared_norms[56] + 1e-20));
  }

  /// Checks the centres whose lower bound is at most the row's upper bound. Returns false, leaving
  /// `label` unchanged, if the upper bound is saturated or recomputing all bounds is cheaper.
  bool try_update_row(Index row, std::int32_t& label, Scratch& scratch) {
    const FixedPoint shift = shifts_[label];
    upper_[row] = add_saturated(upper_[row], shift);
    if (upper_[row] == max_fixed_point) return false;
    if (shift > 0) assigned_squared_distances_[row] = unknown_distance;
    // If the assigned centre has not moved, only a centre that has moved can be nearer.
    auto candidates =
        find_candidates(row, shift > 0 ? all_centers_mask_ : moved_centers_mask_, scratch);
    if (candidates.empty()) return true;
    if (std::ssize(candidates) > centers_->count() / 2) return false;
    if (assigned_squared_distances_[row] == unknown_distance) {
      set_assigned_distance(row, compute_squared_distance(row, label));
      const FixedPoint* lower_bounds = get_lower_bounds(row);
      candidates = filter_candidates(
          candidates, [&](Index, Index c) { return lower_bounds[c] - drifts_[c] <= upper_[row]; });
    }
    if (std::ssize(candidates) > centers_->count() / 8) return false;

    float* squared_bounds = scratch.squared_bounds.data();
    screen_.compute_listed_bounds(quantized_rows_, row, candidates, squared_bounds);
    for (Index i = 0; i < std::ssize(candidates); ++i)
      set_lower_bound(row, candidates[i], squared_bounds[i]);
    assign_nearest(row, label, filter_candidates(candidates, [&](Index i, Index) {
                     return squared_bounds[i] <= assigned_squared_distances_[row];
                   }));
    return true;
  }

  /// Recomputes the bounds to all centres for `rows`, and updates their labels.
  void recompute_bounds(std::span<const std::int32_t> rows, std::int32_t* labels,
                        Scratch& scratch) {
    const Index width = screen_.width();
    screen_.compute_all_bounds(quantized_rows_, rows, scratch.squared_bounds.data());
    const float* squared_bounds = scratch.squared_bounds.data();
    for (const std::int32_t row : rows) {
      std::int32_t& label = labels[row];
      label =
          static_cast<std::int32_t>(simd::kernels().find_argmin(squared_bounds, centers_->count()));
      set_assigned_distance(row, compute_squared_distance(row, label));
      simd::kernels().encode_lower_bounds(squared_bounds, drifts_.data(), width, low_scale_,
                                          get_lower_bounds(row));
      const auto candidates = find_candidates(row, all_centers_mask_, scratch);
      assign_nearest(row, label, filter_candidates(candidates, [&](Index, Index c) {
                       return squared_bounds[c] <= assigned_squared_distances_[row];
                     }));
      squared_bounds += width;
    }
  }

  /// Sets `label` from exact distances to `candidates`. Ties go to the lowest index.
  void assign_nearest(Index row, std::int32_t& label, std::span<const std::int32_t> candidates) {
    const std::int32_t initial_label = label;
    for (const std::int32_t candidate : candidates) {
      if (candidate == initial_label) continue;
      const float squared_distance = compute_squared_distance(row, candidate);
      if (squared_distance < assigned_squared_distances_[row] ||
          (squared_distance == assigned_squared_distances_[row] && candidate < label)) {
        set_lower_bound(row, label, assigned_squared_distances_[row]);
        set_assigned_distance(row, squared_distance);
        label = candidate;
      } else {
        set_lower_bound(row, candidate, squared_distance);
      }
    }
    get_lower_bounds(row)[label] = max_fixed_point;
  }

  std::span<std::int32_t> find_candidates(Index row, const std::vector<std::uint32_t>& center_mask,
                                          Scratch& scratch) {
    return std::span(scratch.candidates)
        .first(simd::kernels().list_candidates(get_lower_bounds(row), drifts_.data(),
                                               center_mask.data(), screen_.width(), upper_[row],
                                               scratch.candidates.data()));
  }

  /// Compacts `candidates` to those that satisfy `predicate(index, candidate)`. Collecting the
  /// results in a bit mask avoids branch mispredictions, and loads that stall on store addresses.
  template <class Predicate>
  static std::span<std::int32_t> filter_candidates(std::span<std::int32_t> candidates,
                                                   Predicate predicate) {
    Index kept_count = 0;
    for (Index first = 0; first < std::ssize(candidates); first += 64) {
      std::uint64_t passed_mask = 0;
      for (Index i = std::min(first + 64, std::ssize(candidates)); i-- > first;)
        passed_mask = 2 * passed_mask + (predicate(i, candidates[i]) ? 1 : 0);
      for (; passed_mask != 0; passed_mask &= passed_mask - 1)
        candidates[kept_count++] = candidates[first + std::countr_zero(passed_mask)];
    }
    return candidates.first(kept_count);
  }

  float compute_squared_distance(Index row, Index center) const {
    return simd::kernels().compute_squared_distance(rows_->row(row), centers_->row(center),
                                                    rows_->stride());
  }

  static FixedPoint to_fixed_point(float value) {
    return static_cast<FixedPoint>(std::min<float>(value, max_fixed_point));
  }
  static FixedPoint add_saturated(int a, int b) {
    return static_cast<FixedPoint>(std::min<int>(a + b, max_fixed_point));
  }
  FixedPoint to_upper_bound(float distance) const {
    return to_fixed_point(distance * high_scale_ + 1);
  }

  void set_assigned_distance(Index row, float squared_distance) {
    assigned_squared_distances_[row] = squared_distance;
    upper_[row] = to_upper_bound(std::sqrt(squared_distance));
  }

  FixedPoint* get_lower_bounds(Index row) { return &lower_bounds_[row * screen_.width()]; }

  void set_lower_bound(Index row, Index center, float squared_distance) {
    get_lower_bounds(row)[center] = add_saturated(
        to_fixed_point(std::sqrt(std::max(squared_distance, 0.F)) * low_scale_), drifts_[center]);
  }

  const Points* rows_ = nullptr;
  const Points* centers_ = nullptr;
  /// Fixed-point units per unit of distance, with a rounding margin for lower and upper bounds.
  float low_scale_ = 0, high_scale_ = 0;
  QuantizedRows quantized_rows_;
  ByteScreen screen_;
  /// Each centre's shift in the last update, and its cumulative shift (drift).
  std::vector<FixedPoint> shifts_, drifts_;
  /// Bit masks with one bit per centre.
  std::vector<std::uint32_t> all_centers_mask_, moved_centers_mask_;
  /// Each row's squared distance to its assigned centre, and an upper bound on the distance.
  Buffer<float> assigned_squared_distances_;
  Buffer<FixedPoint> upper_;
  Buffer<FixedPoint> lower_bounds_;
};

}  // namespace

std::unique_ptr<DistanceBounds> make_elkan_bounds() { return std::make_unique<ElkanBounds>(); }

}  // namespace edml
