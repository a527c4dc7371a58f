#include "edml/indices.hpp"

#include <algorithm>
#include <cmath>

#include "edml/limits.hpp"
#include "support/require.hpp"
#include "support/rng.hpp"
#include "validity/scorer.hpp"

namespace edml {

namespace {

/// A validity index of a fixed clustering, as a function of the cluster distances and sigma.
class FixedClusteringIndex {
 public:
  FixedClusteringIndex(IndexKind index, const Supervision& supervision, const Labels& clusters,
                       const Matrix<double>& distances)
      : scorer_(make_checked_scorer(index, supervision, std::ssize(clusters))),
        clusters_(clusters) {
    const auto [min_label, max_label] = std::ranges::minmax(clusters);
    const Index label_bound = distances.empty() ? limits::clusters : distances.rows();
    require(min_label >= 0 && max_label < label_bound, "clusters must be from 0 to ",
            label_bound - 1, distances.empty() ? " (the limit)" : " to match the distances",
            ", got values from ", min_label, " to ", max_label);
    require(distances.rows() == distances.cols(), "distances must be square, got shape (",
            distances.rows(), ", ", distances.cols(), ")");
    for (Index a = 0; a < distances.rows(); ++a) {
      for (Index b = 0; b <= a; ++b) {
        const double distance = distances(a, b), transposed_distance = distances(b, a);
        require(distance >= 0 &&
                    (distance == transposed_distance ||
                     std::abs(distance - transposed_distance) < 1e-6 * transposed_distance) &&
                    (a != b || std::isfinite(distance)),
                "distances must be symmetric, not negative or NaN, and finite on the diagonal, "
                "but are not at row ",
                a, ", column ", b);
      }
    }
    weights_ = Matrix<double>::identity(distances.empty() ? max_label + 1 : distances.rows());
  }

  double operator()(const Matrix<double>& distances, double sigma) {
    compute_smoothing_weights(distances.values(), sigma, weights_.values());
    return scorer_.score(clusters_, weights_, workspace_);
  }

 private:
  static ValidityScorer make_checked_scorer(IndexKind index, const Supervision& supervision,
                                            Index row_count) {
    supervision.check(row_count);
    require(!supervision.empty(),
            "nothing to score against: pass labels, must_link, cannot_link or known_groups");
    return {index, supervision};
  }

  ValidityScorer scorer_;
  const Labels& clusters_;
  Matrix<double> weights_;
  ValidityScorer::Workspace workspace_;
};

void shuffle_symmetric(Matrix<double>& distances, Rng& rng) {
  std::vector<double> values;
  for (Index a = 0; a < distances.rows(); ++a) {
    for (Index b = 0; b < a; ++b) values.push_back(distances(a, b));
  }
  rng.shuffle(values);
  auto next = values.begin();
  for (Index a = 0; a < distances.rows(); ++a) {
    for (Index b = 0; b < a; ++b) distances(a, b) = distances(b, a) = *next++;
  }
}

}  // namespace

void compute_smoothing_weights(std::span<const double> distances, double sigma,
                               std::span<double> weights) {
  require(sigma > 0 && std::isfinite(sigma), "sigma must be positive and finite, got ", sigma);
  std::ranges::transform(distances, weights.begin(),
                         [sigma](double distance) { return std::exp(-distance / sigma); });
}

double smoothed_index(IndexKind index, const Supervision& supervision, const Labels& clusters,
                      const Matrix<double>& distances, double sigma) {
  return FixedClusteringIndex(index, supervision, clusters, distances)(distances, sigma);
}

double select_sigma(const std::function<double(const Matrix<double>&, double)>& index,
                    const Matrix<double>& distances, std::uint64_t seed,
                    const std::function<bool()>& should_stop) {
  // The shuffled index has lower variance for a larger matrix, so fewer shuffles are needed.
  const Index shuffle_count = std::clamp<Index>(40'000 / distances.size(), 1, 20);
  std::vector<Matrix<double>> shuffles(shuffle_count, distances);
  Rng rng(seed);
  for (auto& shuffle : shuffles) shuffle_symmetric(shuffle, rng);

  double best_sigma = 1, max_difference = 1e-12;
  for (int half_octaves = -4; half_octaves <= 8; ++half_octaves) {
    if (should_stop()) return 1;
    const double sigma = std::exp2(half_octaves / 2.0);
    double difference = index(distances, sigma);
    for (const auto& shuffle : shuffles)
      difference -= index(shuffle, sigma) / static_cast<double>(shuffle_count);
    if (std::abs(difference) > max_difference)
      best_sigma = sigma, max_difference = std::abs(difference);
  }
  return best_sigma;
}

double select_sigma(IndexKind index, const Supervision& supervision, const Labels& clusters,
                    const Matrix<double>& distances, std::uint64_t seed) {
  require(!distances.empty(), "distances must not be empty in select_sigma");
  return select_sigma(FixedClusteringIndex(index, supervision, clusters, distances), distances,
                      seed, [] { return false; });
}

}  // namespace edml
