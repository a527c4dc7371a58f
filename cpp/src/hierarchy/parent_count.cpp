#include "hierarchy/parent_count.hpp"

#include <cmath>
#include <limits>

namespace edml {

namespace {

/// Scores cuts that are no finer than a given one, from the distances to that cut's parents.
class CutSilhouette {
 public:
  CutSilhouette(const Matrix<double>& centroids, RowList leaves, Labels finest_parents)
      : leaves_(std::move(leaves)),
        finest_parents_(std::move(finest_parents)),
        distance_sums_(centroids.rows(), std::ranges::max(finest_parents_) + 1) {
    for (const Index first : leaves_) {
      for (const Index second : leaves_) {
        if (second >= first) break;
        const double distance =
            std::sqrt(compute_centroid_squared_distance(centroids, first, second));
        distance_sums_(first, finest_parents_[second]) += distance;
        distance_sums_(second, finest_parents_[first]) += distance;
      }
    }
  }

  /// Returns the mean silhouette (Rousseeuw, 1987). That of a parent's only leaf is 0.
  double compute_mean(const Labels& parents) const {
    Labels coarse_parents(distance_sums_.cols());
    std::vector<double> counts(distance_sums_.cols()), sums;
    for (const Index leaf : leaves_) {
      coarse_parents[finest_parents_[leaf]] = parents[leaf];
      ++counts[parents[leaf]];
    }
    double total = 0;
    for (const Index leaf : leaves_) {
      const Index own = parents[leaf];
      if (counts[own] < 2) continue;
      sums.assign(counts.size(), 0);
      for (Index j = 0; j < distance_sums_.cols(); ++j)
        sums[coarse_parents[j]] += distance_sums_(leaf, j);
      const double inside = sums[own] / (counts[own] - 1);
      double outside = std::numeric_limits<double>::infinity();
      for (Index parent = 0; parent < std::ssize(counts); ++parent) {
        if (parent != own && counts[parent] > 0)
          outside = std::min(outside, sums[parent] / counts[parent]);
      }
      if (const double scale = std::max(inside, outside); scale > 0 && std::isfinite(scale))
        total += (outside - inside) / scale;
    }
    return total / static_cast<double>(leaves_.size());
  }

 private:
  RowList leaves_;
  Labels finest_parents_;
  Matrix<double> distance_sums_;
};

}  // namespace

Index choose_parent_count(const WardTree& tree, const Matrix<double>& centroids,
                          const std::vector<double>& sizes, const Labels& declared_parents,
                          const ParentCountParameters& parameters) {
  const Index undeclared_count = std::ranges::count(declared_parents, -1);
  const Index declared_count = tree.max_parent_count - undeclared_count;
  const Index max_count = std::min(
      tree.max_parent_count,
      std::max(parameters.max_parent_count, declared_count + parameters.extra_parent_count));
  if (undeclared_count == 0) return declared_count;

  const auto count = static_cast<double>(undeclared_count);
  const double default_count =
      std::min(std::round(parameters.square_root_factor * std::sqrt(count)), std::ceil(count / 2));
  Index best_count = std::min(
      max_count,
      std::max(declared_count + static_cast<Index>(default_count), tree.min_parent_count + 1));

  RowList leaves = make_index_range(centroids.rows());
  std::erase_if(leaves, [&](Index leaf) { return sizes[leaf] == 0; });
  const CutSilhouette silhouette(centroids, std::move(leaves), tree.cut(max_count));
  double best_score = parameters.min_silhouette;
  for (Index candidate = tree.min_parent_count; candidate <= max_count; ++candidate) {
    if (const double score = silhouette.compute_mean(tree.cut(candidate)); score > best_score) {
      best_score = score;
      best_count = candidate;
    }
  }
  return best_count;
}

}  // namespace edml
