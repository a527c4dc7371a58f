// Each cluster's sum and size, updated incrementally from the rows that change cluster.
#pragma once

#include <array>
#include <span>

#include "simd/points.hpp"

namespace edml {

/// Rows are reassigned in blocks of this size. Each block records its moves separately.
inline constexpr Index move_block_size = 2048;

/// One value per row of a block, plus the padding that the SIMD kernels require.
template <class T>
using BlockArray = std::array<T, move_block_size + simd::padding_lanes>;

/// Sets `row_count` labels to -1 (unassigned), followed by SIMD padding that holds valid labels.
void clear_labels(Index row_count, Buffer<std::int32_t>& labels);

/// The moves of one assignment pass, in an order that is independent of thread scheduling.
class MoveLog {
 public:
  void reset(Index row_count);
  /// The output buffer for the moves of the block that starts at row `first`.
  simd::Move* get_block_buffer(Index first) { return moves_.data() + first; }
  void set_block_count(Index first, Index count) { block_counts_[first / move_block_size] = count; }
  /// Concatenates the moves of all blocks. The span is valid until the next pass.
  std::span<const simd::Move> collect();

 private:
  Buffer<simd::Move> moves_;
  std::vector<Index> block_counts_;
};

/// Accumulates in double, so repeatedly adding and subtracting floats causes negligible drift.
class ClusterSums {
 public:
  void reset(Index cluster_count, Index stride);
  void apply(const Points& rows, std::span<const simd::Move> moves, int threads);

  const Matrix<double>& sums() const { return sums_; }
  const std::vector<Index>& sizes() const { return sizes_; }

 private:
  Matrix<double> sums_;
  std::vector<Index> sizes_;
};

/// Applies `moves` to the cluster `sizes`.
void update_cluster_sizes(std::span<const simd::Move> moves, std::vector<Index>& sizes);

/// Returns moves that relocate the rows with the largest `distances` to the empty clusters, one row
/// per cluster. Skips rows at distance 0, and the only row of a cluster.
std::vector<simd::Move> find_relocation_moves(std::span<const std::int32_t> labels,
                                              std::span<const float> distances,
                                              std::vector<Index> sizes);

}  // namespace edml
