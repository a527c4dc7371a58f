#include "linalg/sparse.hpp"

#include <cmath>
#include <numeric>

#include "linalg/decompose.hpp"
#include "simd/multiply.hpp"
#include "support/rng.hpp"

namespace edml {

namespace {

Points make_zero_points(Index count, Index dims) {
  Points points(count, dims);
  std::fill_n(points.row(0), count * points.stride(), 0.F);
  return points;
}

/// Subtracts weights[i] * values from row i of `points`.
void subtract_outer_product(Points& points, std::span<const double> weights,
                            std::span<const double> values) {
  for (Index i = 0; i < points.count(); ++i) {
    for (Index k = 0; k < points.dims(); ++k)
      points.row(i)[k] -= static_cast<float>(weights[i] * values[k]);
  }
}

/// Adds weights[i] * (row i of `points`) to `sums`, for each i.
void accumulate_weighted_rows(const Points& points, std::span<const double> weights,
                              std::span<double> sums) {
  for (Index i = 0; i < points.count(); ++i) {
    for (Index k = 0; k < points.dims(); ++k) sums[k] += weights[i] * points.row(i)[k];
  }
}

/// Returns S * basis, where S is the scatter matrix of the first `block_count` blocks. Centring is
/// implicit, by rank-one corrections to the two products, so that the data stay sparse.
Points multiply_by_scatter(const SparseSource& source, Index block_count, const Points& basis,
                           Monitor& monitor) {
  constexpr Index blocks_per_batch = 8, columns_per_task = 512;
  struct ProjectedBlock {
    SparseBlock columns;
    Points scores;
  };
  const auto make_ones = [](const Points& points) {
    return std::vector<double>(points.count(), 1);
  };
  Points result = make_zero_points(basis.count(), basis.dims());
  std::vector<double> projected_mean(basis.dims()), score_sums(basis.dims());
  accumulate_weighted_rows(basis, source.mean, projected_mean);
  for (Index first_block = 0;
       first_block < block_count && (first_block == 0 || !monitor.should_stop());
       first_block += blocks_per_batch) {
    std::vector<ProjectedBlock> batch(std::min(blocks_per_batch, block_count - first_block));
    parallel_for(std::ssize(batch), monitor.threads(), [&](Index i, int) {
      const SparseBlock rows = source.read_block(first_block + i);
      batch[i] = {rows.compute_transpose(basis.count()), project_sparse_rows(rows, basis)};
      subtract_outer_product(batch[i].scores, make_ones(batch[i].scores), projected_mean);
    });
    parallel_blocks(basis.count(), columns_per_task, monitor.threads(),
                    [&](Index first, Index count, int) {
                      for (const auto& [columns, scores] : batch)
                        simd::kernels().multiply_sparse(columns.slice(first, count), scores, 1, 1,
                                                        result.row(first));
                    });
    for (const auto& block : batch)
      accumulate_weighted_rows(block.scores, make_ones(block.scores), score_sums);
  }
  subtract_outer_product(result, source.mean, score_sums);
  return result;
}

/// Returns the first `count` left singular vectors of `tall`, truncated to its numerical rank. A
/// zero matrix gives one zero vector.
Points compute_left_singular_vectors(const Points& tall, Index count, int threads) {
  constexpr double min_eigenvalue_ratio = 1e-11;
  const Matrix<double> tall_double = copy_rows(tall.view(), make_index_range(tall.count()));
  auto [eigenvalues, vectors] = compute_symmetric_eigenpairs(
      compute_product(as_transposed(tall_double), as_strided(tall_double)));
  const Index rank =
      std::ranges::count_if(eigenvalues, [threshold = min_eigenvalue_ratio * eigenvalues[0]](
                                             double eigenvalue) { return eigenvalue > threshold; });
  vectors.resize_rows(std::clamp<Index>(rank, 1, count));
  for (Index k = 0; k < vectors.rows(); ++k) {
    for (double& value : vectors.row(k)) value = rank > 0 ? value / std::sqrt(eigenvalues[k]) : 0;
  }
  return Points(compute_product(as_strided(tall_double), as_transposed(vectors), threads));
}

}  // namespace

Matrix<double> to_dense_rows(SparseView data, Index first, Index count) {
  Matrix<double> rows(count, data.cols());
  SparseEntries entries;
  for (Index i = 0; i < count; ++i) {
    data.read(first + i, entries);
    for (const auto [column, value] : entries) rows(i, column) = value;
  }
  return rows;
}

SparseBlock SparseBlock::compute_transpose(Index column_count) const {
  SparseBlock result = {std::vector<Index>(column_count + 1),
                        std::vector<std::int32_t>(columns.size()),
                        std::vector<float>(values.size())};
  for (const auto column : columns) ++result.starts[column + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<Index> next_slot = result.starts;
  for (Index i = 0; i < rows(); ++i) {
    for (Index entry = starts[i]; entry < starts[i + 1]; ++entry) {
      const Index slot = next_slot[columns[entry]]++;
      result.columns[slot] = static_cast<std::int32_t>(i);
      result.values[slot] = values[entry];
    }
  }
  return result;
}

Points project_sparse_rows(const SparseBlock& rows, const Points& axes) {
  Points scores = make_zero_points(rows.rows(), axes.dims());
  simd::kernels().multiply_sparse(rows.slice(0, rows.rows()), axes, 1, 0, scores.row(0));
  return scores;
}

Points compute_principal_axes(const SparseSource& source, Index count,
                              std::span<const Index> blocks_per_pass, Monitor& monitor) {
  constexpr Index oversampling = 12;
  const Index width = count + oversampling;
  Points basis = make_zero_points(std::ssize(source.mean), width);
  Rng rng(0);
  for (Index j = 0; j < basis.count(); ++j)
    std::generate_n(basis.row(j), width, [&] { return static_cast<float>(rng.uniform(-1, 1)); });
  for (Index pass = 0;; ++pass) {
    const Points projected = multiply_by_scatter(source, blocks_per_pass[pass], basis, monitor);
    const bool is_last = pass + 1 == std::ssize(blocks_per_pass) || monitor.should_stop();
    basis = compute_left_singular_vectors(projected, is_last ? count : width, monitor.threads());
    monitor.report_progress(static_cast<double>(pass + 1) /
                            static_cast<double>(blocks_per_pass.size() + 1));
    if (is_last) return basis;
  }
}

}  // namespace edml
