// Cluster-wise batch correction, after Harmony, as a stored function of
// one row and its batch. docs/batches.md gives the equations.
#pragma once

#include "batch/quantization.hpp"

namespace edml::batch {

struct Alignment {
  /// A symmetric matrix that shortens the directions in which the offsets vary.
  Matrix<double> metric = {};
  /// The centres of the soft clusters, which all batches share.
  Matrix<double> centers = {};
  double inverse_temperature = 1;
  /// One row per batch.
  Matrix<double> shifts = {};
  /// Row b * centers.rows() + k is batch b's offset in cluster k, which adds to its shift.
  Matrix<float> offsets = {};
};

/// Applies an `Alignment`, which must outlive this object. Each row is processed independently.
class Aligner {
 public:
  explicit Aligner(const Alignment& alignment);

  /// Returns the squared distances in the metric from the shifted `rows` to the centres.
  Matrix<float> compute_center_distances(const Points& rows, Index batch) const;
  /// Returns `rows` less the shift of `batch`, and less its offsets weighted by soft assignment.
  Points correct_rows(const Points& rows, Index batch) const;

 private:
  const Alignment& alignment_;
  LinearMap metric_;
  Points mapped_centers_;
};

/// Returns (I + weight * D'D) ^ -1/2, which shortens the directions that the rows of D span.
Matrix<double> compute_shrinking_metric(const Matrix<double>& directions, double weight);

/// Solves the ridge regression: row = centre + shift + offset, with a penalty on the offsets.
/// `counts` (batches by clusters) and `sums` (shaped like the offsets) are weighted by soft
/// assignment. It starts from `alignment.shifts`, and leaves their mean over the rows at 0.
void fit_offsets(const Matrix<double>& counts, const Matrix<double>& sums,
                 const AlignmentParameters& parameters, Alignment& alignment);

/// Aligns the batches with each other.
Alignment align_batches(std::span<const Points> batches, Rng& rng,
                        const AlignmentParameters& parameters, Monitor& monitor);

/// Returns an alignment whose batch 0 maps `rows` onto the distribution `reference`.
Alignment align_to_reference(const Points& rows, const Quantization& reference, Rng& rng,
                             const AlignmentParameters& parameters, Monitor& monitor);

}  // namespace edml::batch
