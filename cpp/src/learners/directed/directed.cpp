#include "edml/directed.hpp"

#include <cmath>

#include "cluster/kmeans/lloyd.hpp"
#include "cluster/kmeans/seeding.hpp"
#include "linalg/eigen.hpp"
#include "linalg/rowwise.hpp"
#include "model/cluster_matching.hpp"
#include "model/outputs.hpp"
#include "optimize/lbfgs.hpp"
#include "preprocess/preparer.hpp"
#include "supervision/sampling.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// Added to each squared difference, so that a column that is constant inside the known groups
/// cannot take all the weight.
constexpr double difference_floor = 1e-3;

Eigen::VectorXd compute_softmax_weights(std::span<const double> logits) {
  Matrix<double> row(1, std::ssize(logits));
  std::ranges::copy(logits, row.data());
  row = softmax(std::move(row));
  return as_eigen(row).transpose();
}

/// Returns each column's floor on the squared difference. A small set of pairs rarely includes a
/// column's outliers, so the column would seem constant within groups. The floor therefore includes
/// the expected squared difference that outliers add to a random pair, discounted by the fraction
/// of pairs with an outlier in which both rows are outliers.
std::vector<double> compute_difference_floors(DataView data, const RowList& sample,
                                              const std::vector<Pair>& pairs,
                                              const Preparation& scaling) {
  const auto compute_outlier_square = [&](Index row, Index j) {
    constexpr double outlier_threshold = 4;
    const double z = (data(row, j) - scaling.offset[j]) * scaling.scale[j];
    return std::abs(z) > outlier_threshold ? z * z : 0;
  };
  std::vector<double> floors(data.cols()), both_outlier_counts(data.cols()),
      any_outlier_counts(data.cols(), 1);
  for (const Index row : sample) {
    for (Index j = 0; j < data.cols(); ++j) floors[j] += compute_outlier_square(row, j);
  }
  for (const auto [a, b] : pairs) {
    for (Index j = 0; j < data.cols(); ++j) {
      const bool is_outlier_a = compute_outlier_square(a, j) > 0,
                 is_outlier_b = compute_outlier_square(b, j) > 0;
      both_outlier_counts[j] += is_outlier_a && is_outlier_b ? 1 : 0;
      any_outlier_counts[j] += is_outlier_a || is_outlier_b ? 1 : 0;
    }
  }
  for (Index j = 0; j < data.cols(); ++j) {
    floors[j] = difference_floor + 2 * floors[j] / static_cast<double>(sample.size()) *
                                       (1 - both_outlier_counts[j] / any_outlier_counts[j]);
  }
  return floors;
}

/// Returns pairs x varying columns: squared z-score differences plus `floors`. Pairs of identical
/// rows are dropped.
Matrix<double> compute_pair_differences(DataView data, const std::vector<Pair>& pairs,
                                        const Preparation& scaling,
                                        const std::vector<double>& floors,
                                        const std::vector<Index>& varying_columns) {
  Matrix<double> result(std::ssize(pairs), std::ssize(varying_columns));
  Index kept_count = 0;
  for (const auto [a, b] : pairs) {
    bool rows_differ = false;
    for (Index v = 0; v < result.cols(); ++v) {
      const double difference = (data(a, varying_columns[v]) - data(b, varying_columns[v])) *
                                scaling.scale[varying_columns[v]];
      result(kept_count, v) = difference * difference + floors[varying_columns[v]];
      rows_differ = rows_differ || difference != 0;
    }
    kept_count += rows_differ ? 1 : 0;
  }
  result.resize_rows(kept_count);
  return result;
}

/// Minimises `directed_loss` by L-BFGS. Constant columns get weight 0, unless all are constant.
std::vector<double> learn_directed_weights(DataView data, const RowList& sample,
                                           const Supervision& supervision,
                                           const Preparation& scaling,
                                           const DirectedOptions& options, Monitor& monitor) {
  std::vector<Index> varying_columns;
  for (Index j = 0; j < data.cols(); ++j) {
    if (scaling.scale[j] != 0) varying_columns.push_back(j);
  }
  std::vector<double> weights(data.cols(),
                              varying_columns.empty() ? 1 / static_cast<double>(data.cols()) : 0);
  if (varying_columns.empty()) return weights;

  Rng rng(options.seed, 1);
  const auto pairs = sample_same_cluster_pairs(
      supervision, std::clamp<Index>(2'000'000 / data.cols(), 200, 20'000), rng);
  const auto differences = compute_pair_differences(
      data, pairs, scaling, compute_difference_floors(data, sample, pairs, scaling),
      varying_columns);
  std::vector<double> logits(varying_columns.size());
  if (!differences.empty()) {
    const auto loss = [&](std::span<const double> parameters, std::span<double> gradient) {
      return directed_loss(differences, options.spread, parameters, gradient);
    };
    minimize_lbfgs(loss, logits, {.max_iterations = 200, .tolerance = 1e-12}, monitor);
  }
  const Eigen::VectorXd varying_weights = compute_softmax_weights(logits);
  for (Index v = 0; v < varying_weights.size(); ++v)
    weights[varying_columns[v]] = varying_weights[v];
  return weights;
}

}  // namespace

double directed_loss(const Matrix<double>& squared_differences, double spread,
                     std::span<const double> logits, std::span<double> gradient) {
  const Index column_count = std::ssize(logits);
  require(column_count > 0 && column_count == squared_differences.cols() &&
              column_count == std::ssize(gradient),
          "squared_differences, logits and gradient must have the same positive column count, got ",
          squared_differences.cols(), ", ", column_count, " and ", gradient.size());
  const Eigen::VectorXd weights = compute_softmax_weights(logits);
  Eigen::VectorXd weight_gradient = Eigen::VectorXd::Zero(column_count);
  double distance_sum = 0;
  for (Index p = 0; p < squared_differences.rows(); ++p) {
    const Eigen::Map<const Eigen::VectorXd> pair(squared_differences.row(p).data(), column_count);
    const double distance = std::sqrt(pair.dot(weights));
    distance_sum += distance;
    if (distance > 0) weight_gradient += pair / (2 * distance);
  }
  weight_gradient /= distance_sum;

  // Chain rule through the full softmax Jacobian, diag(w) - w w'.
  const double barrier = spread / static_cast<double>(2 * column_count);
  Eigen::Map<Eigen::ArrayXd>(gradient.data(), column_count) =
      weights.array() * (weight_gradient.array() - weights.dot(weight_gradient)) -
      barrier * (1 - static_cast<double>(column_count) * weights.array());
  const double log_mean = std::log(distance_sum / static_cast<double>(squared_differences.rows()));
  return spread > 0 ? log_mean - barrier * weights.array().log().sum() : log_mean;
}

DirectedResult fit_directed(DataView data, const Supervision& supervision,
                            const DirectedOptions& options, const Control& control) {
  Monitor monitor(control);
  check_shape(data);
  supervision.check(data.rows());
  require(options.spread >= 0 && std::isfinite(options.spread),
          "spread must be finite and non-negative, got ", options.spread);
  const int n_clusters = resolve_cluster_count(options.n_clusters, supervision, data.rows());

  Rng rng(options.seed, 2);
  const SupervisedSubset sample =
      draw_sample(data.rows(), supervision, std::max(20'000, 50 * n_clusters), rng);
  Preparation weighting = z_score(data, control.threads);
  const auto deviations = compute_column_deviations(weighting);
  DirectedResult result;
  result.weights =
      learn_directed_weights(data, sample.rows, supervision, weighting, options, monitor);
  for (Index j = 0; j < data.cols(); ++j) weighting.scale[j] *= std::sqrt(result.weights[j]);
  monitor.report_progress(0.3);

  const Points rows = Preparer(weighting).apply(data, sample.rows, control.threads);
  Lloyd lloyd;
  const KMeansOptions kmeans_options = {
      .n_clusters = n_clusters, .restarts = 10, .seed = options.seed};
  fit_with_restarts(
      lloyd, rows, kmeans_options, {}, monitor, [&](Convergence convergence, double inertia) {
        // With fewer distinct rows than clusters, the empty ones rank last and are dropped.
        ClusterMatching matching =
            match_clusters_to_classes(lloyd.labels(), n_clusters, sample.supervision.labels);
        std::vector<Index> order(n_clusters);
        std::int32_t nonempty_count = 0;
        for (const auto cluster : lloyd.labels())
          nonempty_count = std::max(nonempty_count, matching.new_indices[cluster] + 1);
        for (Index cluster = 0; cluster < n_clusters; ++cluster)
          order[matching.new_indices[cluster]] = cluster;
        order.resize(nonempty_count);
        matching.classes.resize(nonempty_count);
        // The centres keep their order, which breaks ties in assignment.
        std::ranges::sort(order);
        Labels new_indices;
        for (const Index cluster : order) new_indices.push_back(matching.new_indices[cluster]);
        Points centers;
        centers.gather(lloyd.centers(), order);
        result.model = std::make_shared<PrototypeModel>(PrototypeModel::Parts{
            .kind = "directed",
            .preparation = weighting,
            .deviations = deviations,
            .prototypes = std::make_shared<CenterPrototypes>(centers),
            .cluster_of_micro = new_indices,
            .cluster_classes = matching.classes,
            .temperature = compute_softmax_temperature(inertia, rows.count())});
        result.iterations = convergence.iterations;
        result.stop_reason = convergence.stop_reason;
      });
  result.labels = result.model->predict(data, {.threads = control.threads});
  result.stop_reason = monitor.get_stop_reason_or(result.stop_reason);
  monitor.report_progress(1);
  return result;
}

}  // namespace edml
