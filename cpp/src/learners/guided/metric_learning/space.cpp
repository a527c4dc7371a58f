#include "learners/guided/metric_learning/space.hpp"

#include <cmath>

#include "learners/guided/model_format.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/eigen.hpp"
#include "linalg/principal.hpp"
#include "simd/multiply.hpp"

namespace edml::guided {

void normalize_points(Points& points, double exponent, int threads) {
  const auto& kernels = simd::kernels();
  parallel_blocks(
      exponent > 0 ? points.count() : 0, 2048, threads, [&](Index first, Index count, int) {
        std::vector<float> factors;
        for (Index i = first; i < first + count; ++i)
          factors.push_back(
              static_cast<float>(kernels.compute_sum_of_squares(points.row(i), points.stride()) +
                                 model_format::squared_norm_offset));
        kernels.apply_log(factors.data(), count);
        for (float& factor : factors) factor *= static_cast<float>(-exponent / 2);
        kernels.apply_exp(factors.data(), count);
        for (Index i = first; const float factor : factors) {
          for (float& value : std::span(points.row(i++), points.dims())) value *= factor;
        }
      });
}

MetricSpace make_metric_space(const Points& rows, Matrix<double> projection,
                              const MetricLearningParameters& parameters, int threads) {
  MetricSpace space = {{}, {}, std::move(projection)};
  LinearMap(space.projection).apply(rows, space.linear_points, threads);
  const std::span values(space.linear_points.row(0),
                         space.linear_points.count() * space.linear_points.stride());
  const double square_sum =
      simd::kernels().compute_sum_of_squares(values.data(), std::ssize(values));
  const double scale =
      square_sum > 1e-20 ? std::sqrt(static_cast<double>(rows.count()) / square_sum) : 1;
  for (float& value : values) value *= static_cast<float>(scale);
  as_eigen(space.projection) *= scale;
  space.normalization_exponent = std::clamp(
      (static_cast<double>(space.projection.rows()) - parameters.max_euclidean_dimensions) /
          (parameters.min_angular_dimensions - parameters.max_euclidean_dimensions),
      0.0, 1.0);
  space.points = space.linear_points;
  normalize_points(space.points, space.normalization_exponent, threads);
  return space;
}

MetricSpace compose_projection(const MetricSpace& space, Matrix<double> transform,
                               const MetricLearningParameters& parameters, int threads) {
  MetricSpace result =
      make_metric_space(space.linear_points, std::move(transform), parameters, threads);
  result.projection = compute_product(as_strided(result.projection), as_strided(space.projection));
  return result;
}

Matrix<double> make_weighted_projection(Matrix<double> axes, const std::vector<double>& weights,
                                        const Points& means) {
  const auto weight_matrix = as_diagonal(weights);
  if (const Index mean_count = means.count();
      axes.rows() < axes.cols() && mean_count > 0 && mean_count <= axes.rows() / 2) {
    as_eigen(axes).bottomRows(mean_count) =
        as_eigen(means.to_matrix()).cast<double>() * weight_matrix;
    axes = orthonormalize_rows(axes);
  }
  return from_eigen(as_eigen(axes) * weight_matrix);
}

MetricSpace project_on_principal_axes(Points rows, Index max_dimensions,
                                      const MetricLearningParameters& parameters, int threads) {
  subtract_column_means(rows);
  Monitor uninterruptible_monitor({.threads = threads});
  const SampleCovariance covariance(
      rows.slice(0, std::min(rows.count(), parameters.covariance_sample_rows)), threads);
  Eigenpairs eigenpairs =
      covariance.compute_axes(std::vector<double>(rows.dims(), 1), max_dimensions,
                              parameters.subspace_iterations, {}, uninterruptible_monitor);
  return make_metric_space(rows, std::move(eigenpairs.vectors), parameters, threads);
}

MetricSpace whiten_space(const MetricSpace& space, const Scatter& within_class,
                         double min_shrinkage, const MetricLearningParameters& parameters,
                         int threads) {
  // A scatter from few rows per dimension is mostly noise, and needs more shrinkage.
  const auto dimension_count = static_cast<double>(within_class.sum.rows());
  const double shrinkage = std::max(
      min_shrinkage, dimension_count / (dimension_count + within_class.degrees_of_freedom));
  return compose_projection(space,
                            compute_inverse_cholesky(within_class.compute_covariance(shrinkage),
                                                     1e-6 * within_class.compute_mean_variance()),
                            parameters, threads);
}

MetricSpace scale_by_discriminability(const MetricSpace& space, const Scatter& within_class,
                                      double min_scale, const MetricLearningParameters& parameters,
                                      int threads) {
  const Matrix<double> within_covariance = within_class.compute_covariance(0);
  Eigenpairs axes =
      compute_symmetric_eigenpairs(compute_second_moments(space.linear_points, threads));
  for (Index i = 0; i < axes.vectors.rows(); ++i) {
    auto axis = as_eigen(axes.vectors).row(i);
    const double within_fraction =
        axis.dot(axis * as_eigen(within_covariance)) / std::max(axes.values[i], 1e-9);
    axis *= std::sqrt(std::lerp(std::max(1 - within_fraction, 0.0), 1.0, min_scale * min_scale));
  }
  return compose_projection(space, std::move(axes.vectors), parameters, threads);
}

Scatter compute_supervised_scatter(const Points& points, const SampledSupervision& supervision) {
  std::vector<Pair> must_links;
  for (const Constraint& pair : supervision.constraints) {
    if (pair.same) must_links.push_back({pair.first, pair.second});
  }
  must_links = take(must_links, select_evenly_spaced_rows(std::ssize(must_links), points.count()));
  Scatter scatter = {compute_pair_covariance(points, must_links),
                     static_cast<double>(must_links.size())};
  as_eigen(scatter.sum) *= scatter.degrees_of_freedom;
  if (supervision.class_count > 0)
    scatter.add(compute_within_scatter(
        points, SparseMembership(supervision.labels, supervision.class_count)));
  return scatter;
}

}  // namespace edml::guided
