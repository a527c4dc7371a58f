#include "learners/guided/metric_learning/selection_shift.hpp"

#include "batch/alignment.hpp"
#include "cluster/prototypes.hpp"
#include "linalg/eigen.hpp"
#include "linalg/scatter.hpp"

namespace edml::guided {

namespace {

using Rows = RowMajor<double>;

Rows to_double_rows(const Points& points) { return as_eigen(points.to_matrix()).cast<double>(); }

Rows project_out_direction(const Rows& rows, const Eigen::VectorXd& direction) {
  return rows - (rows * direction) * direction.transpose();
}

struct ShiftAxis {
  /// A unit vector along the mean, over the classes, of their rows' residuals.
  Eigen::VectorXd direction;
  /// Each row's nearest class, in the other directions.
  Labels classes;
  /// Each row less the labelled mean of that class.
  Rows residuals;
};

ShiftAxis find_shift_axis(const Rows& rows, const Rows& means) {
  constexpr int iterations = 3;
  ShiftAxis axis = {Eigen::VectorXd::Zero(rows.cols()), Labels(rows.rows()), rows};
  for (int iteration = 0; iteration < iterations; ++iteration) {
    CenterPrototypes(Points(from_eigen(project_out_direction(means, axis.direction))))
        .assign(Points(from_eigen(rows)), axis.classes.data());
    const auto members = group_rows_by_label(axis.classes, means.rows());
    axis.direction.setZero();
    for (Index i = 0; i < rows.rows(); ++i) {
      axis.residuals.row(i) = rows.row(i) - means.row(axis.classes[i]);
      axis.direction +=
          axis.residuals.row(i).transpose() / static_cast<double>(members[axis.classes[i]].size());
    }
    axis.direction.normalize();
  }
  return axis;
}

/// The mean and the row count of each class on one side of a threshold along the shift axis.
struct ClassMeans {
  Rows means;
  std::vector<double> sizes;
};

ClassMeans compute_class_means(const Points& points, const Labels& classes, Index class_count) {
  const SparseMembership members(classes, class_count);
  return {to_double_rows(compute_cluster_means(points, members)), members.sizes()};
}

/// Returns each class's weight as evidence of a copy. They sum to 1, or are all 0.
Eigen::VectorXd compute_copy_weights(const ClassMeans& near, const ClassMeans& far) {
  // A class's own tail may put `tail_fraction` of its rows beyond the threshold.
  constexpr double tail_fraction = 0.1, half_weight_rows = 5;
  Eigen::VectorXd weights(near.means.rows());
  for (Index c = 0; c < weights.size(); ++c) {
    const double size = std::clamp(far.sizes[c] - tail_fraction * (far.sizes[c] + near.sizes[c]),
                                   0.0, near.sizes[c]);
    weights[c] = size / (size + half_weight_rows);
  }
  return weights / std::max(weights.sum(), 1e-12);
}

/// Tests whether most classes have a copy, and the differences between the copies repeat theirs.
bool is_translated_copy(const Rows& means, const Rows& shifts, const Eigen::VectorXd& weights,
                        const Eigen::VectorXd& direction, double min_replication) {
  constexpr double significance_level = 1e-3;
  const double copy_count = weights.isZero() ? 0 : 1 / weights.squaredNorm();
  if (copy_count <= std::max(static_cast<double>(means.rows()) / 2, 1.0)) return false;
  const auto compute_variance = [&](const Rows& values) {
    const Rows centered = values.rowwise() - weights.transpose() * values;
    return weights.dot(project_out_direction(centered, direction).rowwise().squaredNorm());
  };
  const double unexplained_fraction = compute_variance(shifts) / (compute_variance(means) + 1e-12);
  // With few classes in few dimensions, unrelated classes can fit well by chance.
  const double degrees_of_freedom = (copy_count - 1) * static_cast<double>(means.cols() - 1);
  return unexplained_fraction < 1 - min_replication &&
         std::pow(unexplained_fraction, degrees_of_freedom / 2) < significance_level;
}

}  // namespace

std::optional<Matrix<double>> fit_shift_correction(const Points& points,
                                                   const SampledSupervision& supervision,
                                                   const MetricLearningParameters& parameters) {
  constexpr double threshold_stddevs = 3;
  const Index class_count = supervision.class_count;
  const Index label_count =
      std::ranges::count_if(supervision.labels, [](auto label) { return label >= 0; });
  if (class_count < 2 || points.dims() < 2 || label_count <= class_count) return {};
  const SparseMembership labeled(supervision.labels, class_count);
  const Rows means = to_double_rows(compute_cluster_means(points, labeled));
  const Rows rows = to_double_rows(take_rows(
      points, make_index_range(std::min(points.count(), parameters.statistics_sample_rows))));
  const auto [direction, classes, residuals] = find_shift_axis(rows, means);
  const Eigen::VectorXd positions = residuals * direction;

  // The residuals' covariance if the labels are a fair sample, including the error of `means`.
  const Rows covariance =
      as_eigen(compute_within_scatter(points, labeled).sum) *
      (1 + static_cast<double>(class_count) / static_cast<double>(label_count)) /
      static_cast<double>(label_count - class_count);
  const auto row_count = static_cast<double>(rows.rows());
  const double variance = positions.squaredNorm() / row_count;
  const double labeled_variance = direction.dot(covariance * direction);
  // Labels on similar rows, as from a search, understate the variance in every direction.
  const double inflation = (residuals.squaredNorm() / row_count - variance) /
                           (covariance.trace() - labeled_variance + 1e-12);
  // The sampling error of `means` is itself a shift, and `direction` collects all its dimensions.
  double error_fraction = 0;
  for (const double size : labeled.sizes())
    error_fraction += 1 / (std::max(size, 1.0) * static_cast<double>(class_count * class_count));
  const double expected_variance =
      labeled_variance * std::max(inflation, 1.0) + error_fraction * covariance.trace();
  // A direction that separates the classes about as much as it shifts them is worth keeping.
  const Eigen::ArrayXd class_positions = means * direction;
  const double class_variance = (class_positions - class_positions.mean()).square().mean();
  if (variance <= parameters.shift_variance_ratio * (expected_variance + class_variance)) return {};

  Labels near_classes = supervision.labels, far_classes(points.count(), unlabelled);
  for (Index i = 0; i < rows.rows(); ++i) {
    if (supervision.labels[i] >= 0) continue;
    const bool is_far = positions[i] > threshold_stddevs * std::sqrt(expected_variance);
    (is_far ? far_classes : near_classes)[i] = classes[i];
  }
  const ClassMeans near = compute_class_means(points, near_classes, class_count),
                   far = compute_class_means(points, far_classes, class_count);
  const Eigen::VectorXd weights = compute_copy_weights(near, far);
  const Rows shifts = far.means - near.means;
  if (!is_translated_copy(near.means, shifts, weights, direction, parameters.min_shift_replication))
    return {};
  const Scatter within_class =
      compute_within_scatter(points, SparseMembership(near_classes, class_count));
  return batch::compute_shrinking_metric(
      from_eigen(weights.cwiseSqrt().asDiagonal() * shifts),
      parameters.shift_variance_weight / within_class.compute_mean_variance());
}

}  // namespace edml::guided
