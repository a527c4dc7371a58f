#include "cluster/som/batch_som.hpp"

#include <array>
#include <cmath>

#include "edml/limits.hpp"
#include "linalg/principal.hpp"
#include "simd/multiply.hpp"
#include "support/require.hpp"
#include "support/rng.hpp"

namespace edml {

namespace {

/// Maps a grid `position` in [0, length) linearly to [-1, 1].
double to_grid_coordinate(Index position, Index length) {
  return length > 1 ? 2 * static_cast<double>(position) / static_cast<double>(length - 1) - 1 : 0;
}

void fill_gaussian_weights(Index size, double radius, Matrix<double>& weights) {
  weights.assign(size, size);
  for (Index offset = 0; offset < size; ++offset) {
    const double exponent = static_cast<double>(offset * offset) / (2 * radius * radius);
    const double weight = exponent < 250 ? std::exp(-exponent) : 0;
    for (Index i = offset; i < size; ++i) weights(i, i - offset) = weights(i - offset, i) = weight;
  }
}

}  // namespace

BatchSom::BatchSom(const SomOptions& options) : options_(options) {
  if (options_.first_radius == 0) {
    options_.first_radius =
        std::max(std::max(options.rows, options.cols) / 3.0, options.last_radius);
  }
}

Convergence BatchSom::fit(const Points& rows, const Points& /*initial_centers*/, Monitor& monitor) {
  const int threads = monitor.threads();
  rows_ = &rows;
  initialize_nodes(monitor);
  clear_labels(rows.count(), labels_);
  move_log_.reset(rows.count());
  sums_.reset(cluster_count(), rows.stride());
  for (int epoch = 0;; ++epoch) {
    const auto moves = reassign_rows(threads);
    if (epoch == options_.epochs || monitor.should_stop()) {
      return {epoch, monitor.get_stop_reason_or(StopReason::IterationLimit)};
    }
    sums_.apply(rows, moves, threads);
    const double progress = options_.epochs > 1 ? epoch / (options_.epochs - 1.0) : 1;
    update_nodes(options_.first_radius *
                 std::pow(options_.last_radius / options_.first_radius, progress));
  }
}

void BatchSom::initialize_nodes(Monitor& monitor) {
  constexpr Index max_sample_size = 4096;
  Points sample;
  if (rows_->count() > max_sample_size)
    sample.gather(*rows_, Rng(0).sample_indices(max_sample_size, rows_->count()));
  const Points& rows = rows_->count() > max_sample_size ? sample : *rows_;
  const auto mean = compute_column_means(rows);
  const auto axes = compute_principal_axes(rows, 2, monitor);
  centers_.reshape(Index{options_.rows} * options_.cols, rows.dims());
  for (Index node = 0; node < cluster_count(); ++node) {
    std::array coordinates = {to_grid_coordinate(node / options_.cols, options_.rows),
                              to_grid_coordinate(node % options_.cols, options_.cols)};
    // The longer grid axis follows the first principal component.
    if (options_.cols > options_.rows) std::swap(coordinates[0], coordinates[1]);
    std::fill_n(centers_.row(node), centers_.stride(), 0.F);
    for (Index j = 0; j < rows.dims(); ++j) {
      double value = mean[j];
      for (Index axis = 0; axis < axes.vectors.rows(); ++axis) {
        value +=
            coordinates[axis] * std::sqrt(std::max(axes.values[axis], 0.0)) * axes.vectors(axis, j);
      }
      centers_.row(node)[j] = static_cast<float>(value);
    }
  }
}

std::span<const simd::Move> BatchSom::reassign_rows(int threads) {
  search_.assign(centers_);
  parallel_blocks(rows_->count(), move_block_size, threads, [&](Index first, Index count, int) {
    BlockArray<std::int32_t> nearest, changed;
    search_.find_nearest(rows_->slice(first, count), nullptr,
                         {nearest.data(), nullptr, nullptr, nullptr});
    const Index move_count =
        simd::kernels().list_changes(&labels_[first], nearest.data(), count, changed.data());
    for (Index i = 0; i < move_count; ++i) {
      const auto row = static_cast<std::int32_t>(first) + changed[i];
      move_log_.get_block_buffer(first)[i] = {row, labels_[row], nearest[changed[i]]};
    }
    std::copy_n(nearest.begin(), count, &labels_[first]);
    move_log_.set_block_count(first, move_count);
  });
  return move_log_.collect();
}

void BatchSom::update_nodes(double radius) {
  const Index dims = centers_.dims(), width = dims + 1, grid_row_stride = options_.cols * width;
  totals_.assign(cluster_count(), width);
  blurred_.assign(cluster_count(), width);
  for (Index node = 0; node < cluster_count(); ++node) {
    // An empty node's sum may hold rounding residue, which division by a tiny weight would amplify.
    if (sums_.sizes()[node] == 0) continue;
    std::copy_n(sums_.sums().row(node).begin(), dims, totals_.row(node).begin());
    totals_(node, dims) = static_cast<double>(sums_.sizes()[node]);
  }

  // The Gaussian is separable: convolve along the grid's columns, then along its rows.
  fill_gaussian_weights(options_.rows, radius, gaussian_);
  multiply<double>(as_strided(gaussian_),
                   {totals_.data(), options_.rows, grid_row_stride, grid_row_stride, 1},
                   blurred_.data(), grid_row_stride);
  fill_gaussian_weights(options_.cols, radius, gaussian_);
  for (Index r = 0; r < options_.rows; ++r) {
    multiply<double>(as_strided(gaussian_),
                     {blurred_.data() + r * grid_row_stride, options_.cols, width, width, 1},
                     totals_.data() + r * grid_row_stride, width);
  }

  for (Index node = 0; node < cluster_count(); ++node) {
    if (totals_(node, dims) == 0) continue;
    const double inverse_weight = 1 / totals_(node, dims);
    for (Index j = 0; j < dims; ++j)
      centers_.row(node)[j] = static_cast<float>(totals_(node, j) * inverse_weight);
  }
}

void check_options(const SomOptions& options) {
  require(options.rows >= 1 && options.cols >= 1 &&
              Index{options.rows} * options.cols <= limits::clusters,
          "the SOM shape must have from 1 node to the limit of ", limits::clusters, " nodes, got (",
          options.rows, ", ", options.cols, ")");
  require(options.epochs >= 1, "max_iter must be at least 1 for a SOM, got ", options.epochs);
  require(options.first_radius >= 0 && options.last_radius >= 1e-3 &&
              std::isfinite(options.first_radius + options.last_radius),
          "the SOM radii must be finite, the first at least 0 and the last at least 0.001, got (",
          options.first_radius, ", ", options.last_radius, ")");
}

}  // namespace edml
