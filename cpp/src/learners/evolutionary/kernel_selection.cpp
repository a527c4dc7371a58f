#include "learners/evolutionary/kernel_selection.hpp"

#include <cmath>
#include <numeric>

#include "kernel_methods/kernel_function.hpp"
#include "learners/evolutionary/budget.hpp"
#include "learners/evolutionary/initial_metrics.hpp"
#include "learners/evolutionary/merge.hpp"
#include "learners/evolutionary/pseudo_constraints.hpp"
#include "supervision/folds.hpp"

namespace edml {

namespace {

std::vector<Kernel> make_kernel_grid(const Points& rows) {
  std::vector<Kernel> grid;
  const auto add_kernel = [&](KernelKind kind, double gamma_factor, int degree, double coef0) {
    grid.push_back(resolve_kernel({kind, 0, degree, coef0}, rows));
    grid.back().gamma *= gamma_factor;
  };
  for (const double gamma_factor : {1, 4, 16}) add_kernel(KernelKind::Rbf, gamma_factor, 3, 1);
  for (const double gamma_factor : {1, 4}) add_kernel(KernelKind::Laplacian, gamma_factor, 3, 1);
  for (const int degree : {2, 3}) add_kernel(KernelKind::Polynomial, 1, degree, 1);
  add_kernel(KernelKind::Sigmoid, 1, 3, 0);
  return grid;
}

struct KernelValidationSplit {
  Supervision training;
  ValidityScorer held_out_scorer;
};

std::vector<KernelValidationSplit> make_validation_splits(const Plan& plan, const Folds& folds,
                                                          int fold_count) {
  std::vector<KernelValidationSplit> splits;
  for (int fold = 0; fold < fold_count; ++fold) {
    Supervision training = folds.make_training_set(fold);
    const Supervision held_out = folds.make_test_set(fold);
    if (training.empty() || held_out.empty()) continue;
    splits.push_back({std::move(training),
                      make_scorer_with_pseudo_constraints(IndexKind::PairwiseFMeasure, held_out,
                                                          plan.rows(), plan.options().seed)});
  }
  return splits;
}

/// Returns the pairwise F-measure, adjusted so that chance gives 0 and a perfect match 1. The raw
/// score would favour a kernel that puts nearly all rows in one cluster.
double compute_adjusted_f_measure(const ValidityScorer& scorer, const Labels& clusters,
                                  int cluster_count) {
  std::vector<double> sizes(cluster_count);
  for (const auto cluster : clusters) ++sizes[cluster];
  ValidityScorer::Workspace workspace;
  const double expected_under_null = scorer.score(
      clusters,
      Matrix<double>(cluster_count, cluster_count, compute_same_cluster_probability(sizes)),
      workspace);
  const double score = scorer.score(clusters, Matrix<double>::identity(cluster_count), workspace);
  return (score - expected_under_null) / (1 - expected_under_null);
}

/// Returns the mean adjusted F-measure over `metrics` and `splits`. A failed metric scores 0.
double cross_validate_kernel(const Plan& plan, const MetricSpace& space,
                             const Matrix<double>& metrics,
                             const std::vector<KernelValidationSplit>& splits, int n_clusters,
                             Monitor& monitor) {
  std::vector<double> sums(metrics.rows());
  plan.for_each_candidate(
      metrics.rows(),
      [&](Index i, Matrix<double>& factor) { space.factor(metrics.row(i), factor); }, monitor,
      [&](Index i, Plan::Workspace& workspace) {
        const Clusterer& clusterer = *workspace.clusterer;
        const Neighborhoods neighborhoods(workspace.transformed, clusterer.labels(),
                                          clusterer.cluster_count(), 1);
        for (const KernelValidationSplit& split : splits) {
          if (monitor.should_stop()) return;
          const Labels micro_to_cluster =
              merge_micro_clusters(clusterer, neighborhoods, split.training, n_clusters);
          Labels clusters;
          for (const auto micro : clusterer.labels()) clusters.push_back(micro_to_cluster[micro]);
          sums[i] += compute_adjusted_f_measure(split.held_out_scorer, clusters, n_clusters);
        }
      });
  return std::reduce(sums.begin(), sums.end()) / static_cast<double>(sums.size() * splits.size());
}

}  // namespace

Kernel choose_kernel(const Plan& plan, const Kernel& default_kernel, const MetricSpace& space,
                     int n_clusters, Monitor& monitor) {
  constexpr int fold_count = 3;
  constexpr Index max_metric_count = 3, evaluations_per_metric = 30;
  ObjectiveOptions options = plan.options();
  Rng rng(options.seed, 4);
  const Folds folds(plan.supervision(), plan.rows().count(), fold_count, rng);
  const auto splits = make_validation_splits(plan, folds, fold_count);
  const Index metric_count =
      std::min(estimate_evaluation_budget(plan) / evaluations_per_metric, max_metric_count);
  if (splits.empty() || metric_count < 1) return default_kernel;

  const Matrix<double> metrics = make_initial_population(space, metric_count, rng);
  const auto score_kernel = [&](const Kernel& kernel) {
    options.kernel = kernel;
    const Plan candidate(plan.rows(), plan.supervision(), options, monitor);
    return cross_validate_kernel(candidate, space, metrics, splits, n_clusters, monitor);
  };
  // The standard error times the 5% critical value, Bonferroni-corrected for the grid's 8 kernels.
  const double margin = 2.73 / std::sqrt(static_cast<double>(folds.annotations().size()));
  Kernel best = default_kernel;
  double score_threshold = score_kernel(default_kernel) + margin;
  for (const Kernel& kernel : make_kernel_grid(plan.rows())) {
    if (score_threshold >= 1 || monitor.should_stop()) break;
    if (const double score = score_kernel(kernel); score > score_threshold) {
      best = kernel;
      score_threshold = score;
    }
  }
  return best;
}

}  // namespace edml
