// A k-means summary of a set of rows.
#pragma once

#include "batch/parameters.hpp"
#include "simd/points.hpp"
#include "support/monitor.hpp"
#include "support/rng.hpp"

namespace edml::batch {

/// A mixture of Gaussians with a shared diagonal covariance.
struct Quantization {
  Points centers;
  /// Each centre's fraction of the rows.
  std::vector<double> weights;
  /// For each dimension, the mean squared residual of a row from its centre.
  std::vector<double> variances;

  /// Returns the sum of `variances`, clamped to a positive value.
  double compute_total_variance() const;
  /// Draws `count` rows, stratified by centre.
  Points sample_rows(Index count, Rng& rng) const;
};

/// Runs k-means with up to `center_count` centres, and drops those with under `min_rows` rows.
Quantization quantize(const Points& rows, Index center_count, Index min_rows, Rng& rng,
                      const AlignmentParameters& parameters, Monitor& monitor);

/// Chooses the centre count from the row count. No centre discloses a row.
Quantization quantize(const Points& rows, Rng& rng, const AlignmentParameters& parameters,
                      Monitor& monitor);

/// Returns the rows of all `parts`, in order.
Points concatenate_points(std::span<const Points> parts);

/// Returns `rows` less `shift`.
Points subtract_shift(Points rows, std::span<const double> shift);

/// Returns a matrix of shape (rows, centres).
Matrix<float> compute_squared_distances(const Points& rows, const Points& centers);

}  // namespace edml::batch
