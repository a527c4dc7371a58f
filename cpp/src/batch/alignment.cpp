#include "batch/alignment.hpp"

#include <array>

#include "batch/registration.hpp"
#include "linalg/eigen.hpp"
#include "linalg/rowwise.hpp"
#include "simd/multiply.hpp"

namespace edml::batch {

namespace {

/// Returns (I + weight * S / variance per dimension) ^ -1/2, where S is the offsets' second moment.
Matrix<double> compute_offset_metric(const Matrix<float>& offsets, const Matrix<double>& counts,
                                     double total_variance, const AlignmentParameters& parameters) {
  Matrix<double> weighted = from_eigen(as_eigen(offsets).cast<double>());
  double weight_sum = 0;
  for (Index i = 0; i < weighted.rows(); ++i) {
    const double weight = counts.data()[i] / (counts.data()[i] + parameters.offset_ridge);
    as_eigen(weighted).row(i) *= std::sqrt(weight);
    weight_sum += weight;
  }
  return compute_shrinking_metric(weighted, parameters.offset_variance_weight *
                                                static_cast<double>(offsets.cols()) /
                                                (total_variance * weight_sum));
}

/// Removes the clusters that have fewer than `min_rows` rows in all batches together.
void drop_small_clusters(const Matrix<double>& counts, Index min_rows, Alignment& alignment) {
  RowList clusters = make_index_range(counts.cols()), offset_rows;
  std::erase_if(clusters, [&](Index k) {
    return as_eigen(counts).col(k).sum() < static_cast<double>(min_rows);
  });
  for (Index b = 0; b < counts.rows(); ++b) {
    for (const Index k : clusters) offset_rows.push_back(b * counts.cols() + k);
  }
  alignment.centers = take_rows(alignment.centers, clusters);
  alignment.offsets = take_rows(alignment.offsets, offset_rows);
}

/// Returns four times the shifts' variance over the rows: for two equal batches, their squared
/// distance.
double compute_shift_spread(std::span<const Points> batches, const Matrix<double>& shifts) {
  Eigen::VectorXd weights(shifts.rows());
  for (Index b = 0; b < shifts.rows(); ++b) weights[b] = static_cast<double>(batches[b].count());
  weights /= weights.sum();
  const Eigen::RowVectorXd mean = weights.transpose() * as_eigen(shifts);
  return 4 * weights.dot((as_eigen(shifts).rowwise() - mean).rowwise().squaredNorm());
}

/// Sets the absolute temperature, assigns the rows softly, and fits the offsets. Returns the soft
/// counts.
Matrix<double> update_alignment(std::span<const Points> batches, double temperature,
                                const AlignmentParameters& parameters, int threads,
                                Alignment& alignment) {
  const Index batch_count = std::ssize(batches), cluster_count = alignment.centers.rows();
  const Aligner aligner(alignment);
  std::vector<Matrix<float>> distances(batch_count);
  parallel_for(batch_count, threads, [&](Index b, int) {
    distances[b] = aligner.compute_center_distances(batches[b], b);
  });
  double distance_sum = 0, row_count = 0;
  for (const Matrix<float>& batch_distances : distances) {
    distance_sum += as_eigen(batch_distances).rowwise().minCoeff().cast<double>().sum();
    row_count += static_cast<double>(batch_distances.rows());
  }
  alignment.inverse_temperature = 1 / (temperature * std::max(distance_sum / row_count, 1e-12));
  Matrix<double> counts(batch_count, cluster_count);
  Matrix<double> sums(batch_count * cluster_count, alignment.centers.cols());
  parallel_for(batch_count, threads, [&](Index b, int) {
    as_eigen(distances[b]) *= -1;
    const Matrix<float> weights = softmax(std::move(distances[b]), alignment.inverse_temperature);
    std::ranges::copy(compute_column_sums(weights), counts.row(b).begin());
    std::ranges::copy(compute_product(as_transposed(weights), as_strided(batches[b])).values(),
                      &sums(b * cluster_count, 0));
  });
  fit_offsets(counts, sums, parameters, alignment);
  return counts;
}

}  // namespace

Aligner::Aligner(const Alignment& alignment) : alignment_(alignment), metric_(alignment.metric) {
  metric_.apply(Points(alignment.centers), mapped_centers_);
}

Matrix<float> Aligner::compute_center_distances(const Points& rows, Index batch) const {
  Points mapped;
  metric_.apply(subtract_shift(rows, alignment_.shifts.row(batch)), mapped);
  return compute_squared_distances(mapped, mapped_centers_);
}

Points Aligner::correct_rows(const Points& rows, Index batch) const {
  const Index cluster_count = alignment_.centers.rows();
  Matrix<float> scores = compute_center_distances(rows, batch);
  as_eigen(scores) *= -1;
  Matrix<float> weights = softmax(std::move(scores), alignment_.inverse_temperature);
  as_eigen(weights) *= -1;
  Points corrected = subtract_shift(rows, alignment_.shifts.row(batch));
  multiply<float>(
      as_strided(weights),
      {&alignment_.offsets(batch * cluster_count, 0), cluster_count, rows.dims(), rows.dims(), 1},
      corrected.row(0), corrected.stride(), true);
  return corrected;
}

Matrix<double> compute_shrinking_metric(const Matrix<double>& directions, double weight) {
  const auto [values, vectors] = compute_symmetric_eigenpairs(
      compute_product(as_transposed(directions), as_strided(directions)));
  Matrix<double> reductions = vectors;
  for (Index k = 0; k < vectors.rows(); ++k)
    as_eigen(reductions).row(k) *= 1 / std::sqrt(1 + weight * std::max(values[k], 0.0)) - 1;
  Matrix<double> metric = compute_product(as_transposed(vectors), as_strided(reductions));
  for (Index k = 0; k < metric.rows(); ++k) metric(k, k) += 1;
  return metric;
}

void fit_offsets(const Matrix<double>& counts, const Matrix<double>& sums,
                 const AlignmentParameters& parameters, Alignment& alignment) {
  const Index batch_count = counts.rows(), cluster_count = counts.cols();
  // Eliminating the offsets leaves a two-way model of the means, with weights n / (n + ridge).
  Matrix<double> weights = counts, weighted_means = sums;
  Matrix<double> cluster_totals(cluster_count, sums.cols()), batch_totals(batch_count, sums.cols());
  for (Index b = 0; b < batch_count; ++b) {
    for (Index k = 0; k < cluster_count; ++k) {
      auto weighted_mean = as_eigen(weighted_means).row(b * cluster_count + k);
      weights(b, k) /= counts(b, k) + parameters.offset_ridge;
      weighted_mean /= counts(b, k) + parameters.offset_ridge;
      as_eigen(cluster_totals).row(k) += weighted_mean;
      as_eigen(batch_totals).row(b) += weighted_mean;
    }
  }
  const auto solve = [](const Matrix<double>& totals, simd::Strided<double> row_weights,
                        const Matrix<double>& other_effects) {
    Matrix<double> effects = compute_product(row_weights, as_strided(other_effects));
    for (Index i = 0; i < effects.rows(); ++i) {
      double weight_sum = 0;
      for (Index k = 0; k < row_weights.cols; ++k)
        weight_sum += row_weights.values[i * row_weights.row_stride + k * row_weights.col_stride];
      for (Index j = 0; j < effects.cols(); ++j)
        effects(i, j) = (totals(i, j) - effects(i, j)) / weight_sum;
    }
    return effects;
  };
  for (int iteration = 0; iteration < parameters.iterations; ++iteration) {
    alignment.centers = solve(cluster_totals, as_transposed(weights), alignment.shifts);
    alignment.shifts = solve(batch_totals, as_strided(weights), alignment.centers);
  }
  auto centers = as_eigen(alignment.centers), shifts = as_eigen(alignment.shifts);
  Eigen::RowVectorXd mean_shift = Eigen::RowVectorXd::Zero(sums.cols());
  const double row_count = as_eigen(counts).sum();
  for (Index b = 0; b < batch_count; ++b)
    mean_shift += as_eigen(counts).row(b).sum() / row_count * shifts.row(b);
  shifts.rowwise() -= mean_shift;
  centers.rowwise() += mean_shift;
  alignment.offsets.assign(sums.rows(), sums.cols());
  for (Index i = 0; i < sums.rows(); ++i) {
    const Index b = i / cluster_count, k = i % cluster_count;
    if (counts(b, k) < static_cast<double>(parameters.min_rows_per_statistic)) continue;
    as_eigen(alignment.offsets).row(i) =
        (as_eigen(weighted_means).row(i) - weights(b, k) * (centers.row(k) + shifts.row(b)))
            .cast<float>();
  }
}

Alignment align_batches(std::span<const Points> batches, Rng& rng,
                        const AlignmentParameters& parameters, Monitor& monitor) {
  Alignment alignment = {.metric = Matrix<double>::identity(batches.front().dims()),
                         .shifts = register_batches(batches, rng, parameters, monitor)};
  std::vector<Points> shifted;
  for (Index b = 0; b < std::ssize(batches); ++b)
    shifted.push_back(subtract_shift(batches[b], alignment.shifts.row(b)));
  const Quantization clusters = quantize(concatenate_points(shifted), rng, parameters, monitor);
  alignment.centers =
      copy_rows(clusters.centers.view(), make_index_range(clusters.centers.count()));
  // Large shifts come with large offsets, which only softer clusters span. So the temperature
  // starts up to twice as high, and is annealed.
  const double initial_factor = 1 + std::min(compute_shift_spread(batches, alignment.shifts) /
                                                 clusters.compute_total_variance(),
                                             1.0);
  for (int iteration = 1;; ++iteration) {
    const double exponent = std::max(1 - (iteration - 1.0) / parameters.annealing_iterations, 0.0);
    const Matrix<double> counts =
        update_alignment(batches, parameters.temperature * std::pow(initial_factor, exponent),
                         parameters, monitor.threads(), alignment);
    // The metric stays the one in which the last offsets were fitted.
    if (iteration >= parameters.iterations || monitor.should_stop()) {
      drop_small_clusters(counts, parameters.min_rows_per_statistic, alignment);
      return alignment;
    }
    alignment.metric = compute_offset_metric(alignment.offsets, counts,
                                             clusters.compute_total_variance(), parameters);
  }
}

Alignment align_to_reference(const Points& rows, const Quantization& reference, Rng& rng,
                             const AlignmentParameters& parameters, Monitor& monitor) {
  // A model holds no rows, so simulated ones represent it. A class that only the new batch has then
  // gets its own clusters, where fixed centres would pull it onto another class.
  const Index sample_count =
      std::min(reference.centers.count() * parameters.rows_per_center, parameters.reference_rows);
  const std::array batches = {rows, reference.sample_rows(sample_count, rng)};
  Alignment alignment = align_batches(batches, rng, parameters, monitor);
  // The reference must not move, so its own correction is subtracted.
  auto shifts = as_eigen(alignment.shifts);
  as_eigen(alignment.centers).rowwise() += shifts.row(1);
  shifts.row(0) -= shifts.row(1);
  auto offsets = as_eigen(alignment.offsets);
  offsets.topRows(alignment.centers.rows()) -= offsets.bottomRows(alignment.centers.rows());
  alignment.shifts.resize_rows(1);
  alignment.offsets.resize_rows(alignment.centers.rows());
  return alignment;
}

}  // namespace edml::batch
