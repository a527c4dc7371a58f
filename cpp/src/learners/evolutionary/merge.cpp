// The merge maximises within-cluster affinity minus the k-means cost, by greedy agglomeration
// followed by local search over moves of single micro-clusters.
#include "learners/evolutionary/merge.hpp"

#include <cmath>

#include "learners/evolutionary/affinity.hpp"
#include "linalg/eigen.hpp"
#include "support/rows.hpp"

namespace edml {

namespace {

/// The objective is the sum over groups of affinity - dispersion / size, where affinity and
/// dispersion are summed over the pairs of micro-clusters in the group.
struct MergeObjective {
  Matrix<double> affinity, dispersion;
  std::vector<double> sizes;
};

struct MergeGroup {
  double size = 0, dispersion = 0;

  double compute_cost() const { return size > 0.5 ? dispersion / size : 0; }
  /// Returns the cost increase of merging with `other`, given the dispersion between the two.
  double compute_merge_cost(const MergeGroup& other, double cross_dispersion) const {
    return MergeGroup{size + other.size, dispersion + other.dispersion + cross_dispersion}
               .compute_cost() -
           compute_cost() - other.compute_cost();
  }
};

MergeObjective make_merge_objective(const Clusterer& clusterer, const Matrix<float>& distances,
                                    const Neighborhoods& neighborhoods,
                                    const Supervision& supervision, int n_clusters) {
  const Index count = clusterer.cluster_count();
  MergeObjective objective = {{}, Matrix<double>(count, count), std::vector<double>(count)};
  for (const auto micro : clusterer.labels()) ++objective.sizes[micro];
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b)
      objective.dispersion(a, b) = objective.sizes[a] * objective.sizes[b] * distances(a, b);
  }
  const double total_cost =
      as_eigen(objective.dispersion).sum() / 2 / static_cast<double>(clusterer.labels().size());

  MicroAffinity supervised =
      compute_supervised_affinity(neighborhoods, objective.sizes, supervision, n_clusters);
  const MicroAffinity connectivity = compute_connectivity_affinity(neighborhoods, objective.sizes);
  // The unsupervised terms are scaled to the sampling noise of the supervision, which is the square
  // root of its total weight.
  const double noise = std::sqrt(supervised.total_weight + 1);
  as_eigen(supervised.matrix) +=
      as_eigen(connectivity.matrix) * (3 * noise / std::max(connectivity.total_weight, 1.0));
  as_eigen(objective.dispersion) *= total_cost > 0 ? 2 * noise / total_cost : 0;
  objective.affinity = std::move(supervised.matrix);
  as_eigen(objective.affinity).diagonal().setZero();
  return objective;
}

/// Merges the `active` micro-clusters into `target_count` groups. Returns each micro-cluster's
/// root, which is a member of its group.
Labels agglomerate_micro_clusters(MergeObjective objective, std::vector<Index> active,
                                  Index target_count) {
  Labels assignments = make_singleton_labels(std::ssize(objective.sizes));
  std::vector<MergeGroup> groups;
  for (const double size : objective.sizes) groups.push_back({size, 0});
  std::vector<std::pair<double, Index>> best_merges(groups.size());
  const auto compute_gain = [&](Index a, Index b) {
    return objective.affinity(a, b) -
           groups[a].compute_merge_cost(groups[b], objective.dispersion(a, b));
  };
  const auto update_best_merge = [&](Index a) {
    best_merges[a] = {-HUGE_VAL, a};
    for (const Index b : active) {
      if (b != a) best_merges[a] = std::max(best_merges[a], {compute_gain(a, b), b});
    }
  };
  std::ranges::for_each(active, update_best_merge);

  while (std::ssize(active) > target_count) {
    const Index a = std::ranges::max(active, {}, [&](Index g) { return best_merges[g].first; });
    const Index b = best_merges[a].second;
    groups[a] = {groups[a].size + groups[b].size,
                 groups[a].dispersion + groups[b].dispersion + objective.dispersion(a, b)};
    std::erase(active, b);
    std::ranges::replace(assignments, b, static_cast<std::int32_t>(a));
    for (const Index other : active) {
      objective.affinity(other, a) = objective.affinity(a, other) += objective.affinity(b, other);
      objective.dispersion(other, a) = objective.dispersion(a, other) +=
          objective.dispersion(b, other);
    }
    for (const Index other : active) {
      if (other == a || best_merges[other].second == a || best_merges[other].second == b) {
        update_best_merge(other);
      } else {
        best_merges[other] = std::max(best_merges[other], {compute_gain(other, a), a});
      }
    }
  }
  return assignments;
}

/// Moves one micro-cluster at a time while the objective improves. Never empties a group.
void refine_by_local_search(const MergeObjective& objective, const std::vector<Index>& nonempty,
                            Index group_count, Labels& assignments) {
  std::vector<MergeGroup> groups(group_count);
  for (const Index a : nonempty) {
    groups[assignments[a]].size += objective.sizes[a];
    for (const Index b : nonempty) {
      if (b < a && assignments[a] == assignments[b])
        groups[assignments[a]].dispersion += objective.dispersion(a, b);
    }
  }
  std::vector<double> gains, cross_dispersion;
  constexpr int max_sweeps = 20;
  for (int sweep = 0, moves = 1; sweep < max_sweeps && moves > 0; ++sweep) {
    moves = 0;
    for (const Index a : nonempty) {
      const MergeGroup singleton = {objective.sizes[a], 0};
      const auto current_group = assignments[a];
      if (groups[current_group].size == singleton.size) continue;
      gains.assign(group_count, 0);
      cross_dispersion.assign(group_count, 0);
      for (const Index b : nonempty) {
        gains[assignments[b]] += objective.affinity(a, b);
        cross_dispersion[assignments[b]] += objective.dispersion(a, b);
      }
      groups[current_group] = {groups[current_group].size - singleton.size,
                               groups[current_group].dispersion - cross_dispersion[current_group]};
      for (Index g = 0; g < group_count; ++g)
        gains[g] -= groups[g].compute_merge_cost(singleton, cross_dispersion[g]);
      gains[current_group] += 1e-9;
      const auto best = static_cast<std::int32_t>(std::ranges::max_element(gains) - gains.begin());
      groups[best] = {groups[best].size + singleton.size,
                      groups[best].dispersion + cross_dispersion[best]};
      assignments[a] = best;
      moves += best != current_group ? 1 : 0;
    }
  }
}

}  // namespace

Labels merge_micro_clusters(const Clusterer& clusterer, const Neighborhoods& neighborhoods,
                            const Supervision& supervision, int n_clusters) {
  const Matrix<float> distances = compute_squared_center_distances(clusterer);
  const MergeObjective objective =
      make_merge_objective(clusterer, distances, neighborhoods, supervision, n_clusters);
  std::vector<Index> nonempty;
  for (Index micro = 0; micro < clusterer.cluster_count(); ++micro) {
    if (objective.sizes[micro] > 0) nonempty.push_back(micro);
  }
  const Labels roots = agglomerate_micro_clusters(objective, nonempty, n_clusters);
  Labels assignments(roots.size());
  std::int32_t group_count = 0;
  for (const Index micro : nonempty) {
    if (roots[micro] == micro) assignments[micro] = group_count++;
  }
  for (const Index micro : nonempty) assignments[micro] = assignments[roots[micro]];
  refine_by_local_search(objective, nonempty, group_count, assignments);

  for (Index micro = 0; micro < clusterer.cluster_count(); ++micro) {
    if (objective.sizes[micro] > 0) continue;
    assignments[micro] =
        assignments[std::ranges::min(nonempty, {}, [&](Index b) { return distances(micro, b); })];
  }
  return assignments;
}

}  // namespace edml
