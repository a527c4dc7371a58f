// Sparse rows in the kernels' layout, and their principal components.
#pragma once

#include <functional>

#include "edml/sparse_view.hpp"
#include "simd/points.hpp"
#include "support/monitor.hpp"

namespace edml {

using SparseEntries = std::vector<SparseView::Entry>;

Matrix<double> to_dense_rows(SparseView data, Index first, Index count);

/// Compressed sparse rows (CSR): row i has the entries in [starts[i], starts[i + 1]).
struct SparseBlock {
  std::vector<Index> starts = {0};
  std::vector<std::int32_t> columns = {};
  std::vector<float> values = {};

  Index rows() const { return std::ssize(starts) - 1; }
  simd::SparseRows slice(Index first, Index count) const {
    return {starts.data() + first, columns.data(), values.data(), count};
  }
  SparseBlock compute_transpose(Index column_count) const;
};

/// Returns rows * axes. `axes` has one row for each column of `rows`.
Points project_sparse_rows(const SparseBlock& rows, const Points& axes);

/// A sparse matrix that is read in blocks, to avoid a full copy. The blocks must be statistically
/// similar and in random order, so that any prefix is a representative sample.
struct SparseSource {
  /// Returns the block with this index. Must be thread-safe.
  std::function<SparseBlock(Index)> read_block = nullptr;
  /// The column means.
  std::vector<double> mean = {};
};

/// Returns up to `count` principal axes as columns, limited by the rank of the data. Uses
/// randomised subspace iteration (Halko, Martinsson and Tropp, 2011), in which pass i reads
/// blocks_per_pass[i] blocks. Iteration ends early if `monitor` requests a stop.
Points compute_principal_axes(const SparseSource& source, Index count,
                              std::span<const Index> blocks_per_pass, Monitor& monitor);

}  // namespace edml
