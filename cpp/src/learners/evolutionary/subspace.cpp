// Column weighting, then PCA, then regularised linear discriminant analysis. Weighting comes first,
// because PCA of unweighted columns would keep directions that are irrelevant to the supervision.
#include "learners/evolutionary/subspace.hpp"

#include <cmath>
#include <numbers>

#include "linalg/cholesky.hpp"
#include "linalg/eigen.hpp"
#include "linalg/principal.hpp"
#include "linalg/scatter.hpp"
#include "preprocess/preparer.hpp"
#include "simd/multiply.hpp"

namespace edml {

namespace {

/// Returns the number of independent same-group pairs: a set of n rows contributes n - 1.
double count_independent_links(const Supervision& supervision) {
  Index link_count = std::ssize(supervision.must_link) - supervision.labelled_classes();
  link_count += std::ranges::count_if(supervision.labels, [](auto label) { return label >= 0; });
  for (const auto& group : supervision.known_groups)
    link_count += std::max<Index>(std::ssize(group) - 1, 0);
  return static_cast<double>(link_count);
}

/// Weights each column by the within-pair correlation of z, plus half that of |z|. Adding the
/// standard error keeps every weight positive.
std::vector<double> compute_column_relevance_weights(const Preparation& z_scores, DataView data,
                                                     const RowList& rows,
                                                     const std::vector<Pair>& pairs,
                                                     double link_count) {
  constexpr double half_normal_variance = 1 - 2 / std::numbers::pi;  // of |z|
  const auto standardize_row = [&](Index row) {
    const Matrix<double> z = prepare(z_scores, data.slice(rows[row], 1));
    return Eigen::ArrayXd(as_eigen(z).transpose());
  };
  const auto count = static_cast<double>(pairs.size());
  Eigen::ArrayXd products = Eigen::ArrayXd::Zero(data.cols());
  Eigen::ArrayXd squares = products, magnitudes = products, magnitude_products = products;
  for (const auto [first, second] : pairs) {
    const Eigen::ArrayXd a = standardize_row(first), b = standardize_row(second);
    products += a * b / count;
    squares += (a.square() + b.square()) / (2 * count);
    magnitudes += (a.abs() + b.abs()) / (2 * count);
    magnitude_products += (a * b).abs() / count;
  }
  const Eigen::ArrayXd value_correlation = products / squares.max(1.0);
  const Eigen::ArrayXd magnitude_correlation =
      (magnitude_products - magnitudes.square()) /
      (squares - magnitudes.square()).max(half_normal_variance);
  const Eigen::ArrayXd relevance =
      (value_correlation + 0.5 * magnitude_correlation).max(0.0) + 1 / std::sqrt(link_count);
  // Shrink the weights towards 1: with few links and many columns, spurious correlations abound.
  const double reliability_weight =
      link_count / (link_count + 2 * std::sqrt(static_cast<double>(data.cols())));
  const Eigen::ArrayXd weights = relevance.pow(reliability_weight);
  return {weights.begin(), weights.end()};
}

/// Returns the within-group covariance, with distant pairs down-weighted as in local Fisher
/// discriminant analysis. Such pairs are annotation errors, or link two modes of a class, which
/// the merge can join without distorting the metric.
Matrix<double> compute_local_covariance(const Points& points, const std::vector<Pair>& pairs) {
  Matrix<double> differences(std::ssize(pairs), points.dims());
  auto difference_view = as_eigen(differences);
  for (Index p = 0; p < difference_view.rows(); ++p) {
    const float* first = points.row(pairs[p][0]);
    std::transform(first, first + points.dims(), points.row(pairs[p][1]), &differences(p, 0),
                   std::minus());
  }
  const Eigen::ArrayXd squared_norms = difference_view.rowwise().squaredNorm();
  const Eigen::ArrayXd weights = (-squared_norms / (squared_norms.mean() + 1e-30)).exp();
  difference_view.array().colwise() *= (weights / (2 * weights.sum())).sqrt();
  return compute_product(as_transposed(differences), as_strided(differences));
}

Matrix<double> project_covariance(const Matrix<double>& axes, const Matrix<double>& covariance) {
  return compute_product(as_strided(compute_product(as_strided(axes), as_strided(covariance))),
                         as_transposed(axes));
}

/// Returns, as rows, the `count` directions with the largest ratio of total to within-group
/// variance.
Matrix<double> compute_discriminant_axes(const Matrix<double>& total, const Matrix<double>& within,
                                         double link_count, Index count) {
  const auto dims = static_cast<double>(total.rows());
  // Shrinkage increases as the links per dimension decrease, as the estimate is then noisier.
  const double shrinkage = std::lerp(0.1, 1.0, dims / (dims + link_count / 1.5));
  const Matrix<double> whitening =
      compute_inverse_cholesky(Scatter{within, 1}.compute_covariance(shrinkage), 1e-12);
  Eigenpairs principal = compute_symmetric_eigenpairs(project_covariance(whitening, total));
  principal.vectors.resize_rows(count);
  Matrix<double> axes = compute_product(as_strided(principal.vectors), as_strided(whitening));

  const Matrix<double> projected_within = project_covariance(axes, within);
  for (Index i = 0; i < count; ++i) {
    const double total_variance = std::max(principal.values[i], 1e-30);
    const double axis_weight =
        std::max(1 - projected_within(i, i) / total_variance, 0.0) + std::sqrt(dims / link_count);
    as_eigen(axes).row(i) *= std::sqrt(axis_weight);
  }
  return axes;
}

}  // namespace

Preparation reduce_with_supervision(const Preparation& z_scores, DataView data,
                                    const SupervisedSubset& sample, Index dimensions,
                                    MetricKind metric, Rng rng, Monitor& monitor) {
  const int threads = monitor.threads();
  constexpr Index min_component_count = 32;
  const Index max_pair_count = std::clamp<Index>(4'000'000 / data.cols(), 500, 4000);
  const auto pairs = sample_same_cluster_pairs(sample.supervision, max_pair_count, rng);
  const Index varying_count = data.cols() - std::ranges::count(z_scores.scale, 0.0);
  if (pairs.empty() || varying_count == 0) return reduce(z_scores, data, dimensions, monitor);
  const double link_count =
      std::min(count_independent_links(sample.supervision), static_cast<double>(pairs.size()));

  const auto weights =
      compute_column_relevance_weights(z_scores, data, sample.rows, pairs, link_count);
  Preparation weighted = z_scores;
  std::ranges::transform(z_scores.scale, weights, weighted.scale.begin(), std::multiplies());
  weighted = reduce(std::move(weighted), data, std::max(dimensions, min_component_count), monitor);
  const Points points = Preparer(weighted).apply(data, sample.rows, threads);

  Preparation result = z_scores;
  const Matrix<double> total = compute_second_moments(points, threads);
  result.projection =
      metric == MetricKind::Diagonal && varying_count <= dimensions
          ? Matrix<double>::identity(varying_count)
          : compute_discriminant_axes(total, compute_local_covariance(points, pairs), link_count,
                                      std::min(dimensions, points.dims()));
  // Normalise to unit mean variance, which is the scale that the kernels assume.
  const double variance = as_eigen(project_covariance(result.projection, total)).diagonal().mean();
  as_eigen(result.projection) /= std::sqrt(variance + 1e-30);
  if (!weighted.projection.empty())
    result.projection =
        compute_product(as_strided(result.projection), as_strided(weighted.projection));
  for (Index i = 0; i < result.projection.rows(); ++i) {
    const auto axis = result.projection.row(i);
    std::ranges::transform(axis, weights, axis.begin(), std::multiplies());
  }
  return result;
}

}  // namespace edml
