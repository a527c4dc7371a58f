// Linear projections of the scaled sample, in which distances are Euclidean.
#pragma once

#include "learners/guided/metric_learning/parameters.hpp"
#include "learners/guided/preprocessing/sampled_supervision.hpp"
#include "linalg/scatter.hpp"

namespace edml::guided {

/// Partial L2 normalisation: p /= (|p|^2 + `model_format::squared_norm_offset`) ^ (`exponent` / 2).
/// In high dimensions, it keeps the points near the origin from becoming hubs.
void normalize_points(Points& points, double exponent, int threads = 1);

struct MetricSpace {
  /// The rows times `projection`, with a mean squared norm of 1.
  Points linear_points;
  /// `linear_points`, normalised with `normalization_exponent`.
  Points points;
  /// Dimensions by columns.
  Matrix<double> projection;
  double normalization_exponent = 0;
};

/// Projects `rows`, and rescales `projection` to give a mean squared norm of 1.
MetricSpace make_metric_space(const Points& rows, Matrix<double> projection,
                              const MetricLearningParameters& parameters, int threads);

/// Returns `space` with `transform` applied after its projection.
MetricSpace compose_projection(const MetricSpace& space, Matrix<double> transform,
                               const MetricLearningParameters& parameters, int threads);

/// Returns the projection that multiplies each column by its weight, and then projects on `axes`.
/// If `axes` are fewer than the columns and at least twice as many as the cluster `means`, the last
/// axes are replaced by the directions of `means`, however low their variance.
Matrix<double> make_weighted_projection(Matrix<double> axes, const std::vector<double>& weights,
                                        const Points& means);

/// Centres `rows`, and projects them on at most `max_dimensions` principal axes.
MetricSpace project_on_principal_axes(Points rows, Index max_dimensions,
                                      const MetricLearningParameters& parameters, int threads);

/// Whitens the within-class scatter, as in relevant component analysis, after shrinking it towards
/// a multiple of the identity by at least `min_shrinkage`.
MetricSpace whiten_space(const MetricSpace& space, const Scatter& within_class,
                         double min_shrinkage, const MetricLearningParameters& parameters,
                         int threads);

/// Scales each principal axis by a factor from `min_scale`, if all its variance is within classes,
/// to 1, if none is.
MetricSpace scale_by_discriminability(const MetricSpace& space, const Scatter& within_class,
                                      double min_scale, const MetricLearningParameters& parameters,
                                      int threads);

/// Returns the scatter within labelled classes and within must-link pairs.
Scatter compute_supervised_scatter(const Points& points, const SampledSupervision& supervision);

}  // namespace edml::guided
