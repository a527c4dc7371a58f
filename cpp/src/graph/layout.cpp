// Neighbour embedding by negative sampling, as in UMAP. Two rows at embedded distance d are
// modelled as neighbours with probability q = k / (k + c), where k = 1 / (1 + d^2) and c is the
// contrast. Stochastic gradient descent increases q for neighbours, and decreases it for random
// pairs.
#include "edml/layout.hpp"

#include <array>
#include <cmath>

#include "linalg/principal.hpp"
#include "neighbors/search.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/rng.hpp"

namespace edml {

namespace {

constexpr Index layout_neighbors = 12;
/// Candidates per row in the approximate neighbour search.
constexpr Index layout_candidates = 1024;
/// Sampled rows whose positions are averaged to embed a row outside the sample.
constexpr Index interpolation_neighbors = 5;
/// In each epoch, a row is attracted to one neighbour and repelled from `layout_negatives` rows.
constexpr int layout_epochs = 700, layout_negatives = 5;
/// c is annealed from UMAP's value, which arranges the clusters globally, towards t-SNE's, which
/// expands them. As in t-SNE, the final value is inversely proportional to the row count.
constexpr double initial_contrast = 1, final_contrast_times_rows = 300;
/// Standard deviations of the initial positions: along the first axis, and of the added noise.
constexpr double initial_deviation = 5, initial_jitter = 0.05;

using Position2d = std::array<float, 2>;

/// PCA initialisation, with Gaussian jitter so that equal rows can separate.
std::vector<Position2d> initialize_positions(Points points, Rng& rng, int threads) {
  subtract_column_means(points);
  const Eigenpairs axes = compute_principal_axes(points, 2, threads);
  const double scale = axes.values[0] > 0 ? initial_deviation / std::sqrt(axes.values[0]) : 0;
  std::vector<Position2d> embedding(points.count());
  for (Index i = 0; i < points.count(); ++i) {
    for (Index a = 0; a < 2; ++a) {
      double score = 0;
      for (Index j = 0; a < axes.vectors.rows() && j < points.dims(); ++j)
        score += points.row(i)[j] * axes.vectors(a, j);
      embedding[i][a] = static_cast<float>(scale * score + initial_jitter * rng.normal());
    }
  }
  return embedding;
}

/// Moves `a` and `b` towards each other by the fraction `compute_step(k)` of their difference. A
/// negative fraction repels them.
template <class StepFunction>
void apply_attraction(Position2d& a, Position2d& b, StepFunction compute_step) {
  const float x = a[0] - b[0], y = a[1] - b[1], step = compute_step(1 / (1 + x * x + y * y));
  a[0] -= step * x, a[1] -= step * y;
  b[0] += step * x, b[1] += step * y;
}

/// The optimisation is single-threaded, as each update depends on the previous ones.
Matrix<double> embed_neighbors(const Points& points, Rng& rng, Monitor& monitor) {
  const Index rows = points.count();
  Matrix<double> positions(rows, 2);
  if (rows == 1) return positions;
  // With few rows, the full neighbour count would connect every cluster to the others.
  const Index neighbor_count = std::clamp<Index>(rows / 8, 1, layout_neighbors);
  const auto neighbors =
      find_nearest_neighbors(points, neighbor_count, layout_candidates, monitor).rows;
  std::vector<Position2d> embedding = initialize_positions(points, rng, monitor.threads());
  RowList order = make_index_range(rows);
  rng.shuffle(order);
  const double final_contrast =
      std::min(initial_contrast, final_contrast_times_rows / static_cast<double>(rows));
  for (int epoch = 0; epoch < layout_epochs; ++epoch) {
    monitor.throw_if_interrupted();
    const double progress = static_cast<double>(epoch) / layout_epochs;
    const auto c = static_cast<float>(initial_contrast * std::pow(final_contrast / initial_contrast,
                                                                  std::min(1.0, 2 * progress)));
    const auto learning_rate = static_cast<float>(0.5 * (1 - progress) / std::sqrt(c));
    for (const Index i : order) {
      apply_attraction(embedding[i], embedding[neighbors(i, epoch % neighbors.cols())],
                       [&](float k) { return learning_rate * c * k / (k + c); });
    }
    // A random cyclic shift of the shuffled order pairs each row with a negative sample.
    for (int negative = 0; negative < layout_negatives; ++negative) {
      Index partner = 1 + rng.uniform_index(rows - 1);
      for (const Index i : order) {
        apply_attraction(embedding[i], embedding[order[partner]],
                         [&](float k) { return -learning_rate * k * k / (k + c); });
        partner = partner + 1 == rows ? 0 : partner + 1;
      }
    }
  }
  for (Index i = 0; i < rows; ++i) std::ranges::copy(embedding[i], positions.row(i).begin());
  return positions;
}

/// Embeds each point at a weighted mean of its nearest anchors' `positions`. The weights decay with
/// embedded distance from the nearest anchor, so that no point lands midway between two clusters.
Matrix<double> interpolate_positions(const Points& anchors, const Matrix<double>& positions,
                                     const Points& points, Monitor& monitor) {
  const auto nearest = find_nearest_anchors(anchors, points, interpolation_neighbors, monitor).rows;
  Matrix<double> interpolated(points.count(), 2);
  for (Index i = 0; i < points.count(); ++i) {
    const auto nearest_position = positions.row(nearest(i, 0));
    double total_weight = 0;
    for (const Index anchor : nearest.row(i)) {
      const double x = positions(anchor, 0), y = positions(anchor, 1);
      const double weight =
          1 / (1 + std::pow(x - nearest_position[0], 2) + std::pow(y - nearest_position[1], 2));
      interpolated(i, 0) += weight * x, interpolated(i, 1) += weight * y, total_weight += weight;
    }
    interpolated(i, 0) /= total_weight, interpolated(i, 1) /= total_weight;
  }
  return interpolated;
}

}  // namespace

Matrix<double> neighbor_layout(DataView data, const LayoutOptions& options,
                               const Control& control) {
  check_shape(data);
  check_finite(data);
  require(options.sample_size >= 1, "sample_size must be at least 1, got ", options.sample_size);
  Monitor monitor({.threads = control.threads, .interrupted = control.interrupted});
  Rng rng(options.seed);
  const Points points(data);
  if (points.count() <= options.sample_size) return embed_neighbors(points, rng, monitor);
  const RowList sample = rng.sample_indices(options.sample_size, points.count());
  const Points anchors = take_rows(points, sample);
  const Matrix<double> positions = embed_neighbors(anchors, rng, monitor);
  Matrix<double> interpolated = interpolate_positions(anchors, positions, points, monitor);
  for (Index i = 0; i < positions.rows(); ++i)
    std::ranges::copy(positions.row(i), interpolated.row(sample[i]).begin());
  return interpolated;
}

}  // namespace edml
