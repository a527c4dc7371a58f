#include "cluster/kmeans/cluster_sums.hpp"

#include <numeric>

#include "support/parallel.hpp"

namespace edml {

void clear_labels(Index row_count, Buffer<std::int32_t>& labels) {
  labels.assign(row_count + simd::padding_lanes, -1);
  std::fill_n(labels.begin() + row_count, simd::padding_lanes, 0);
}

void MoveLog::reset(Index row_count) {
  moves_.resize(row_count);
  block_counts_.assign(ceil_div(row_count, move_block_size), 0);
}

std::span<const simd::Move> MoveLog::collect() {
  Index total = block_counts_[0];
  for (Index block = 1; block < std::ssize(block_counts_); ++block) {
    if (total < block * move_block_size) {
      std::copy_n(get_block_buffer(block * move_block_size), block_counts_[block],
                  moves_.data() + total);
    }
    total += block_counts_[block];
  }
  return {moves_.data(), static_cast<std::size_t>(total)};
}

void ClusterSums::reset(Index cluster_count, Index stride) {
  sums_.assign(cluster_count, stride);
  sizes_.assign(cluster_count, 0);
}

void ClusterSums::apply(const Points& rows, std::span<const simd::Move> moves, int threads) {
  const auto move_rows = simd::kernels().update_cluster_sums;
  update_cluster_sizes(moves, sizes_);
  const int partition_count =
      std::ssize(moves) * rows.stride() < 32'768 ? 1 : resolve_thread_count(threads);
  if (partition_count == 1) return move_rows(rows, moves.data(), std::ssize(moves), sums_.data());

  // Each thread owns a range of clusters, so the summation order is independent of `threads`.
  parallel_for(partition_count, threads, [&](Index partition, int) {
    const auto range_begin = static_cast<std::int32_t>(sums_.rows() * partition / partition_count);
    const auto range_end =
        static_cast<std::int32_t>(sums_.rows() * (partition + 1) / partition_count);
    const auto to_local_index = [&](std::int32_t c) {
      return c >= range_begin && c < range_end ? c - range_begin : -1;
    };
    // A thread-local copy avoids false sharing between adjacent ranges.
    std::vector<double> sums(sums_.data() + range_begin * sums_.cols(),
                             sums_.data() + range_end * sums_.cols());
    std::array<simd::Move, 256> batch;
    for (auto next = moves.begin(); next != moves.end();) {
      Index count = 0;
      for (; next != moves.end() && count < std::ssize(batch); ++next) {
        batch[count] = {next->row, to_local_index(next->from), to_local_index(next->to)};
        count += (batch[count].from & batch[count].to) >= 0 ? 1 : 0;
      }
      move_rows(rows, batch.data(), count, sums.data());
    }
    std::ranges::copy(sums, sums_.data() + range_begin * sums_.cols());
  });
}

void update_cluster_sizes(std::span<const simd::Move> moves, std::vector<Index>& sizes) {
  for (const auto& move : moves) {
    if (move.from >= 0) --sizes[move.from];
    ++sizes[move.to];
  }
}

std::vector<simd::Move> find_relocation_moves(std::span<const std::int32_t> labels,
                                              std::span<const float> distances,
                                              std::vector<Index> sizes) {
  std::vector<std::int32_t> candidates;
  for (std::int32_t i = 0; i < std::ssize(labels); ++i) {
    if (distances[i] > 0) candidates.push_back(i);
  }
  const auto is_nearer = [&](std::int32_t a, std::int32_t b) {
    return distances[a] != distances[b] ? distances[a] < distances[b] : a > b;
  };
  std::ranges::make_heap(candidates, is_nearer);
  std::vector<simd::Move> moves;
  for (std::int32_t cluster = 0; cluster < std::ssize(sizes); ++cluster) {
    while (sizes[cluster] == 0 && !candidates.empty()) {
      std::ranges::pop_heap(candidates, is_nearer);
      const std::int32_t row = candidates.back();
      candidates.pop_back();
      if (sizes[labels[row]] < 2) continue;
      moves.push_back({row, labels[row], cluster});
      update_cluster_sizes({&moves.back(), 1}, sizes);
    }
  }
  return moves;
}

}  // namespace edml
