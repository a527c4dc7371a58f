#include "cluster/kmeans/lloyd.hpp"

#include <cmath>
#include <numeric>

#include "simd/byte_screen.hpp"
#include "support/parallel.hpp"

namespace edml {

Lloyd::Lloyd(int max_iterations, double tolerance)
    : max_iterations_(max_iterations), tolerance_(tolerance) {}

Convergence Lloyd::fit(const Points& rows, const Points& initial_centers, Monitor& monitor) {
  const int threads = monitor.threads();
  rows_ = &rows;
  centers_ = initial_centers;
  clear_labels(rows.count(), labels_);
  move_log_.reset(rows.count());
  sums_.reset(cluster_count(), rows.stride());
  // After a stop request only one pass runs, so use the bounds with the lowest setup cost.
  bounds_ = monitor.should_stop() ? hamerly_bounds_.get() : choose_bounds();
  bounds_->start_run(rows, centers_);

  double shift_tolerance = 0;
  Convergence result = {.stop_reason = StopReason::IterationLimit};
  while (result.iterations < max_iterations_) {
    ++result.iterations;
    const auto moves = reassign_rows(threads);
    if (moves.empty()) return {result.iterations, StopReason::Converged};
    if (monitor.should_stop())
      return {result.iterations, monitor.get_stop_reason_or(result.stop_reason)};
    sums_.apply(rows, moves, threads);
    if (result.iterations == 1 && tolerance_ > 0)
      shift_tolerance = tolerance_ * compute_mean_variance(threads);
    relocate_empty_clusters();
    if (update_centers() <= shift_tolerance) {
      result.stop_reason = StopReason::Converged;
      break;
    }
  }
  reassign_rows(threads);
  return result;
}

DistanceBounds* Lloyd::choose_bounds() const {
  const Index dims = rows_->dims();
  // Elkan's bounds take 2 bytes per centre and row: limit them to twice the memory of the rows.
  if (ByteScreen::is_large_enough(dims, cluster_count()) && cluster_count() <= 4 * dims &&
      ByteScreen::is_selective(*rows_, centers_)) {
    return elkan_bounds_.get();
  }
  const bool is_search_expensive = cluster_count() >= 24 && cluster_count() * (dims + 8) >= 4'000;
  return is_search_expensive ? yinyang_bounds_.get() : hamerly_bounds_.get();
}

std::span<const simd::Move> Lloyd::reassign_rows(int threads) {
  parallel_blocks(rows_->count(), move_block_size, threads, [&](Index first, Index count, int) {
    move_log_.set_block_count(first, bounds_->reassign_block(first, count, labels_.data(),
                                                             move_log_.get_block_buffer(first)));
  });
  return move_log_.collect();
}

void Lloyd::relocate_empty_clusters() {
  if (std::ranges::min(sums_.sizes()) > 0) return;
  std::vector<float> distances(rows_->count());
  for (Index i = 0; i < rows_->count(); ++i) {
    distances[i] = simd::kernels().compute_squared_distance(rows_->row(i), centers_.row(labels_[i]),
                                                            rows_->stride());
  }
  const auto moves = find_relocation_moves(labels(), distances, sums_.sizes());
  sums_.apply(*rows_, moves, 1);
  for (const auto& move : moves) {
    labels_[move.row] = move.to;
    bounds_->invalidate_row(move.row);
  }
}

double Lloyd::update_centers() {
  shifts_.resize(cluster_count());
  const double total_squared_shift =
      simd::kernels().update_centers(sums_.sums().data(), sums_.sizes().data(), cluster_count(),
                                     centers_.stride(), centers_.row(0), shifts_.data());
  bounds_->apply_center_shifts(shifts_);
  return total_squared_shift;
}

double Lloyd::compute_mean_variance(int threads) {
  block_square_sums_.resize(ceil_div(rows_->count(), move_block_size));
  parallel_blocks(rows_->count(), move_block_size, threads, [&](Index first, Index count, int) {
    block_square_sums_[first / move_block_size] =
        simd::kernels().compute_sum_of_squares(rows_->row(first), count * rows_->stride());
  });
  const auto row_count = static_cast<double>(rows_->count());
  double variance =
      std::accumulate(block_square_sums_.begin(), block_square_sums_.end(), 0.0) / row_count;
  for (Index j = 0; j < rows_->dims(); ++j) {
    double sum = 0;
    for (Index c = 0; c < cluster_count(); ++c) sum += sums_.sums()(c, j);
    variance -= (sum / row_count) * (sum / row_count);
  }
  return std::max(variance, 0.0) / static_cast<double>(rows_->dims());
}

}  // namespace edml
