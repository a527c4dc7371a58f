// Distance bounds that accelerate the k-means assignment step by the triangle inequality. The
// labels always equal those of an exhaustive search.
#pragma once

#include <array>
#include <memory>

#include "simd/center_search.hpp"

namespace edml {

class DistanceBounds {
 public:
  virtual ~DistanceBounds() = default;

  /// Starts a run. `rows` and `centers` must outlive it.
  virtual void start_run(const Points& rows, const Points& centers) = 0;
  /// Receives the distance that each centre has moved since the last pass.
  virtual void apply_center_shifts(const std::vector<float>& shifts) = 0;
  /// Updates `labels` for the `count` rows from index `first`, where count <= `move_block_size`. A
  /// label of -1 marks the first pass. Writes the changes to `moves` and returns their number.
  /// Different blocks may run concurrently.
  virtual Index reassign_block(Index first, Index count, std::int32_t* labels,
                               simd::Move* moves) = 0;
  /// Invalidates the bounds of `row`, after the caller has changed its label.
  virtual void invalidate_row(Index row) = 0;
};

/// out[indices[i]] = values[i]. Each batch of 8 is loaded before any store, because a load may
/// stall until the addresses of earlier stores are known.
inline void scatter(const float* values, const std::int32_t* indices, Index count, float* out) {
  constexpr Index batch_size = 8;
  Index i = 0;
  for (; i + batch_size <= count; i += batch_size) {
    std::array<float, batch_size> batch_values;
    std::array<Index, batch_size> batch_indices;
    for (Index j = 0; j < batch_size; ++j)
      batch_values[j] = values[i + j], batch_indices[j] = indices[i + j];
    for (Index j = 0; j < batch_size; ++j) out[batch_indices[j]] = batch_values[j];
  }
  for (; i < count; ++i) out[indices[i]] = values[i];
}

/// Hamerly's algorithm, with one value per row: a lower bound on the distance to the second-nearest
/// centre minus the distance to the nearest.
std::unique_ptr<DistanceBounds> make_hamerly_bounds();

/// Yinyang k-means (Ding et al.): one lower bound per row and group of neighbouring centres. It is
/// faster where an exhaustive search is expensive.
std::unique_ptr<DistanceBounds> make_yinyang_bounds();

/// Elkan's algorithm: one lower bound per row and centre, recomputed from 8-bit quantised vectors.
/// For high-dimensional rows.
std::unique_ptr<DistanceBounds> make_elkan_bounds();

}  // namespace edml
