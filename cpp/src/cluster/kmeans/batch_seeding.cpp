#include "cluster/kmeans/batch_seeding.hpp"

#include <array>
#include <limits>
#include <numeric>
#include <queue>

#include "simd/byte_screen.hpp"
#include "support/parallel.hpp"

namespace edml {

namespace {

/// Candidate centres for lazy greedy selection. Per-row arrays are indexed by position in `pool`.
class CandidatePool {
 public:
  CandidatePool(const Points& rows, const std::vector<Index>& pool, int threads)
      : rows_(rows),
        pool_(pool),
        threads_(threads),
        min_squared_distances_(pool.size(), max_distance) {
    quantized_rows_.reshape(std::ssize(pool), rows);
    parallel_blocks(std::ssize(pool), block_size, threads, [&](Index first, Index count, int) {
      for (Index i = first; i < first + count; ++i) quantized_rows_.set_row(i, rows.row(pool[i]));
    });
  }

  /// Samples `count` rows with probability proportional to their squared distances. Returns an
  /// empty vector if all distances are zero.
  std::vector<Index> sample_rows(Index count, Rng& rng) const {
    std::vector<double> cumulative_sums(min_squared_distances_.size());
    std::inclusive_scan(min_squared_distances_.begin(), min_squared_distances_.end(),
                        cumulative_sums.begin(), std::plus(), 0.0);
    std::vector<Index> sampled(cumulative_sums.back() > 0 ? count : 0);
    for (Index& row : sampled) {
      const auto position =
          std::ranges::lower_bound(cumulative_sums, (1 - rng.uniform()) * cumulative_sums.back());
      row = pool_[position - cumulative_sums.begin()];
    }
    return sampled;
  }

  /// Adds the rows with these indices as candidates.
  void add_candidates(const std::vector<Index>& rows) {
    const Points points = take_rows(rows_, rows);
    screen_.assign(points);
    std::vector<std::vector<CandidateImprovement>> improvements(
        ceil_div(std::ssize(pool_), block_size));
    parallel_blocks(std::ssize(pool_), block_size, threads_, [&](Index first, Index count, int) {
      improvements[first / block_size] = find_improvements(points, first, count);
    });
    const Index first_new = std::ssize(candidates_);
    for (const Index row : rows) candidates_.push_back({row, {}});
    for (const auto& block_improvements : improvements) {
      for (const auto& [candidate, improvement] : block_improvements)
        candidates_[first_new + candidate].improvements.push_back(improvement);
    }
    for (Index c = first_new; c < std::ssize(candidates_); ++c) queue_.emplace(compute_gain(c), c);
  }

  /// Selects the candidate that most reduces the potential, or returns -1 if none reduces it. Gains
  /// never increase, so a candidate whose recomputed gain is still the largest is optimal.
  Index select_best_candidate() {
    while (!queue_.empty()) {
      const Index c = queue_.top().second;
      queue_.pop();
      const double gain = compute_gain(c);
      if (gain == 0) continue;
      if (queue_.empty() || gain >= queue_.top().first) {
        for (const auto [pool_index, squared_distance] : candidates_[c].improvements)
          min_squared_distances_[pool_index] = squared_distance;
        return candidates_[c].row;
      }
      queue_.emplace(gain, c);
    }
    return -1;
  }

 private:
  static constexpr Index block_size = 10 * ByteScreen::batch_size;
  static constexpr float max_distance = std::numeric_limits<float>::max();

  /// A row that is nearer to a candidate than to any selected row.
  struct Improvement {
    std::int32_t pool_index;
    float squared_distance;
  };
  struct Candidate {
    Index row;
    std::vector<Improvement> improvements;
  };
  using CandidateImprovement = std::pair<std::int32_t, Improvement>;

  std::vector<CandidateImprovement> find_improvements(const Points& points, Index first,
                                                      Index count) const {
    const Index width = screen_.width();
    std::vector<CandidateImprovement> improvements;
    std::array<std::int32_t, ByteScreen::batch_size> pool_indices;
    std::vector<float> distance_bounds(ByteScreen::batch_size * width + simd::padding_lanes);
    std::vector<float> thresholds(width + simd::padding_lanes);
    std::vector<std::int32_t> nearer(width + simd::padding_lanes);
    parallel_blocks(count, ByteScreen::batch_size, 1, [&](Index start, Index size, int) {
      std::iota(pool_indices.begin(), pool_indices.end(), static_cast<std::int32_t>(first + start));
      screen_.compute_all_bounds(quantized_rows_, std::span(pool_indices).first(size),
                                 distance_bounds.data());
      for (Index i = 0; i < size; ++i) {
        const float* row_bounds = &distance_bounds[i * width];
        std::ranges::fill(thresholds, min_squared_distances_[pool_indices[i]]);
        const Index nearer_count = simd::kernels().list_less_equal(row_bounds, thresholds.data(),
                                                                   points.count(), nearer.data());
        for (const std::int32_t c : std::span(nearer).first(nearer_count)) {
          // The lower bound approximates the distance, unless the rows may be equal.
          const float squared_distance =
              row_bounds[c] > 0
                  ? row_bounds[c]
                  : simd::kernels().compute_squared_distance(rows_.row(pool_[pool_indices[i]]),
                                                             points.row(c), points.stride());
          improvements.push_back({c, {pool_indices[i], squared_distance}});
        }
      }
    });
    return improvements;
  }

  /// Returns the reduction in potential from selecting `candidate`, and erases its obsolete
  /// improvements.
  double compute_gain(Index candidate) {
    auto& improvements = candidates_[candidate].improvements;
    std::erase_if(improvements, [&](Improvement improvement) {
      return improvement.squared_distance >= min_squared_distances_[improvement.pool_index];
    });
    double gain = 0;
    for (const auto [pool_index, squared_distance] : improvements)
      gain += min_squared_distances_[pool_index] - squared_distance;
    return gain;
  }

  const Points& rows_;
  const std::vector<Index>& pool_;
  int threads_;
  QuantizedRows quantized_rows_;
  ByteScreen screen_;
  /// Each row's squared distance to the nearest selected row.
  std::vector<float> min_squared_distances_;
  std::vector<Candidate> candidates_;
  std::priority_queue<std::pair<double, Index>> queue_;
};

}  // namespace

std::vector<Index> seed_kmeans_plusplus_batched(const Points& rows, const std::vector<Index>& pool,
                                                Index count, Rng& rng, Monitor& monitor) {
  CandidatePool candidates(rows, pool, monitor.threads());
  candidates.add_candidates({pool[rng.uniform_index(std::ssize(pool))]});
  std::vector<Index> selected = {candidates.select_best_candidate()};
  while (std::ssize(selected) < count) {
    const Index selected_count = std::ssize(selected), remaining = count - selected_count;
    if (monitor.should_stop()) {
      // Stop requested: sample the remaining rows without updating the distances.
      for (const Index row : candidates.sample_rows(remaining, rng)) selected.push_back(row);
      break;
    }
    // Batches are small at the start, where each selection changes many distances, and near the
    // end, where the few clusters without a centre must be sampled.
    const Index vector_count = std::clamp<Index>(std::min(selected_count, remaining) / 40, 1, 8);
    const auto sampled = candidates.sample_rows(vector_count * simd::padding_lanes, rng);
    if (sampled.empty()) break;
    candidates.add_candidates(sampled);
    for (Index i = 0; i < std::min({std::ssize(sampled) / 3, selected_count, (remaining + 1) / 2});
         ++i) {
      if (const Index row = candidates.select_best_candidate(); row >= 0) selected.push_back(row);
    }
  }
  return selected;
}

}  // namespace edml
