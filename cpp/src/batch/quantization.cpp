#include "batch/quantization.hpp"

#include "cluster/kmeans/lloyd.hpp"
#include "cluster/kmeans/seeding.hpp"
#include "linalg/rowwise.hpp"

namespace edml::batch {

double Quantization::compute_total_variance() const {
  return std::max(std::accumulate(variances.begin(), variances.end(), 0.0), 1e-12);
}

Points Quantization::sample_rows(Index count, Rng& rng) const {
  std::vector<double> cumulative_weights(weights.size());
  std::partial_sum(weights.begin(), weights.end(), cumulative_weights.begin());
  Matrix<double> rows(count, centers.dims());
  for (Index i = 0, center = 0; i < count; ++i) {
    const double quantile = (static_cast<double>(i) + 0.5) / static_cast<double>(count);
    while (center + 1 < centers.count() && cumulative_weights[center] < quantile) ++center;
    for (Index j = 0; j < rows.cols(); ++j)
      rows(i, j) = centers.row(center)[j] + std::sqrt(variances[j]) * rng.normal();
  }
  return Points(rows);
}

Quantization quantize(const Points& rows, Index center_count, Index min_rows, Rng& rng,
                      const AlignmentParameters& parameters, Monitor& monitor) {
  Lloyd kmeans(parameters.iterations);
  const RowList seeds =
      seed_kmeans_plusplus(rows, std::min(center_count, rows.count()), rng, monitor);
  kmeans.fit(rows, take_rows(rows, seeds), monitor);
  const auto members = group_rows_by_label(kmeans.labels(), kmeans.cluster_count());
  Quantization result = {{}, {}, std::vector<double>(rows.dims())};
  // The means are recomputed, as the centres of an unconverged run may average other rows.
  Matrix<double> means(0, rows.dims());
  for (const RowList& cluster : members) {
    if (std::ssize(cluster) < min_rows) continue;
    const auto size = static_cast<double>(cluster.size());
    result.weights.push_back(size);
    means.resize_rows(means.rows() + 1);
    const auto mean = means.row(means.rows() - 1);
    for (const Index i : cluster) {
      for (Index j = 0; j < rows.dims(); ++j) mean[j] += rows.row(i)[j] / size;
    }
    for (const Index i : cluster) {
      for (Index j = 0; j < rows.dims(); ++j)
        result.variances[j] += std::pow(rows.row(i)[j] - mean[j], 2);
    }
  }
  const double row_count = std::accumulate(result.weights.begin(), result.weights.end(), 0.0);
  for (double& variance : result.variances) variance /= row_count;
  normalize_sum(std::span(result.weights));
  result.centers = Points(means);
  return result;
}

Quantization quantize(const Points& rows, Rng& rng, const AlignmentParameters& parameters,
                      Monitor& monitor) {
  // With this few centres, at least one has more than `min_rows_per_statistic` rows.
  const Index max_count = rows.count() / (parameters.min_rows_per_statistic + 1);
  const Index count = std::clamp(rows.count() / parameters.rows_per_center, parameters.min_centers,
                                 parameters.max_centers);
  return quantize(rows, std::min(count, max_count), parameters.min_rows_per_statistic, rng,
                  parameters, monitor);
}

Points concatenate_points(std::span<const Points> parts) {
  Index row_count = 0;
  for (const Points& part : parts) row_count += part.count();
  Points rows(row_count, parts.front().dims());
  float* out = rows.row(0);
  for (const Points& part : parts)
    out = std::copy_n(part.row(0), part.count() * part.stride(), out);
  return rows;
}

Points subtract_shift(Points rows, std::span<const double> shift) {
  for (Index i = 0; i < rows.count(); ++i) {
    for (Index j = 0; j < rows.dims(); ++j) rows.row(i)[j] -= static_cast<float>(shift[j]);
  }
  return rows;
}

Matrix<float> compute_squared_distances(const Points& rows, const Points& centers) {
  Matrix<float> distances(rows.count(), centers.count());
  compute_pairwise(squared_euclidean, rows, centers, distances.data(), centers.count());
  for (float& distance : distances.values()) distance = std::max(distance, 0.F);
  return distances;
}

}  // namespace edml::batch
