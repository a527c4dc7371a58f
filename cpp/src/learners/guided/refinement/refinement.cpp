#include "learners/guided/refinement/refinement.hpp"

#include <cmath>
#include <memory>

#include "graph/diffusion.hpp"
#include "kernel_methods/ridge.hpp"
#include "learners/guided/pseudo_labels.hpp"
#include "learners/guided/refinement/gaussians.hpp"

namespace edml::guided {

namespace {

/// A weighted geometric mean of classifiers' probabilities (a logarithmic opinion pool).
class ClassifierEnsemble {
 public:
  ClassifierEnsemble(const SupervisionLikelihood& likelihood, const Graph& graph,
                     const RefinementParameters& parameters, int threads)
      : likelihood_(likelihood), graph_(graph), parameters_(parameters), threads_(threads) {}

  /// `weight` is raised if the classifier's clusters cut few edges, which favours label propagation
  /// for well-separated, non-convex clusters. The likelihood sets only the temperature, because the
  /// metric was fitted to the same supervision.
  void add_classifier(Scores scores, double prior_inverse_temperature, double weight) {
    const double inverse_temperature =
                     likelihood_.fit_inverse_temperature(scores, prior_inverse_temperature),
                 mixing_floor = 1 / static_cast<double>(scores.rows());
    weight *= 1 + parameters_.weight_doubling_mixing /
                      (compute_mixing_ratio(graph_, argmax(scores, threads_), scores.cols()) +
                       mixing_floor);
    Scores logits = compute_smoothed_log(softmax(std::move(scores), inverse_temperature, threads_),
                                         parameters_.probability_floor, threads_);
    const auto factor = static_cast<float>(weight);
    if (empty()) {
      for (float& value : logits.values()) value *= factor;
    } else {
      std::ranges::transform(logits.values(), logit_sum_->values(), logits.data(),
                             [&](float logit, float sum) { return sum + factor * logit; });
    }
    logit_sum_ = std::make_shared<const Scores>(std::move(logits));
    total_weight_ += weight;
  }

  bool empty() const { return logit_sum_ == nullptr; }
  Responsibilities compute_probabilities() const {
    return softmax(*logit_sum_, likelihood_.fit_inverse_temperature(*logit_sum_, 1 / total_weight_),
                   threads_);
  }

 private:
  const SupervisionLikelihood& likelihood_;
  const Graph& graph_;
  const RefinementParameters& parameters_;
  int threads_;
  /// Shared, so that copying the ensemble is cheap.
  std::shared_ptr<const Scores> logit_sum_;
  double total_weight_ = 0;
};

/// Poisson learning: returns the logarithm of the mass that diffuses to each row from each cluster.
/// The supervised rows are split into folds that propagate in separate columns, so that each row
/// can exclude its fold. `reliability` is the weight of the pseudo-labels and cluster sizes in
/// `targets`.
Scores compute_propagation_scores(const RefinementContext& context, const RandomWalk& walk,
                                  const Responsibilities& targets, double density,
                                  double reliability) {
  const RefinementParameters& parameters = context.parameters.refinement;
  const RowList& supervised_rows = context.supervised_rows;
  const Index row_count = targets.rows(), cluster_count = targets.cols();
  const Index fold_count =
      supervised_rows.empty()
          ? 1
          : std::clamp<Index>(parameters.propagation_columns / cluster_count, 2, 8);
  const auto sizes = compute_column_sums(targets);
  const double max_row_weight = context.parameters.pseudo_labels.discovered_cluster_fraction;
  std::vector<float> source_weights;
  for (Index c = 0; c < cluster_count; ++c) {
    const double row_weight =
        c < context.supervision.class_count
            ? reliability * parameters.pseudo_label_weight_per_class / (sizes[c] + 1)
            : max_row_weight;
    source_weights.push_back(
        static_cast<float>(std::min(row_weight, max_row_weight) / static_cast<double>(fold_count)));
  }
  Matrix<float> sources(row_count, fold_count * cluster_count);
  for (Index i = 0; i < row_count; ++i) {
    for (Index fold = 0; fold < fold_count; ++fold) {
      for (Index c = 0; c < cluster_count; ++c)
        sources(i, fold * cluster_count + c) = source_weights[c] * targets(i, c);
    }
  }
  // The folds are stratified by cluster.
  Labels row_folds(row_count, -1);
  Index assigned_count = 0;
  for (const RowList& indices :
       group_rows_by_label(take(argmax(targets), supervised_rows), cluster_count)) {
    for (const Index row : take(supervised_rows, indices)) {
      row_folds[row] = static_cast<std::int32_t>(assigned_count++ % fold_count);
      std::ranges::fill(sources.row(row), 0.F);
      std::ranges::copy(targets.row(row), &sources(row, row_folds[row] * cluster_count));
    }
  }

  // A random walk crosses a cluster in about twice the square root of its size.
  const double crossing_steps =
      2 * std::sqrt(static_cast<double>(row_count) / static_cast<double>(cluster_count));
  const double step_count = std::lerp(std::min(parameters.sparse_propagation_steps, crossing_steps),
                                      parameters.dense_propagation_steps, density);
  const Matrix<float> diffused =
      walk.diffuse_sources(sources, static_cast<int>(step_count), context.monitor);
  Scores scores(row_count, cluster_count);
  for (Index i = 0; i < row_count; ++i) {
    for (Index fold = 0; fold < fold_count; ++fold) {
      if (fold == row_folds[i]) continue;
      for (Index c = 0; c < cluster_count; ++c)
        scores(i, c) += diffused(i, fold * cluster_count + c);
    }
  }
  // Class mass normalisation, to a prior that is a power of the cluster sizes.
  const auto masses = compute_column_sums(scores);
  std::vector<float> scales(cluster_count);
  for (Index c = 0; c < cluster_count; ++c) {
    const double prior =
        std::pow(sizes[c] * static_cast<double>(cluster_count) / static_cast<double>(row_count),
                 reliability * std::lerp(parameters.sparse_size_prior_exponent, 1.0, density));
    scales[c] = static_cast<float>(prior * static_cast<double>(row_count) / (masses[c] + 1e-9));
  }
  for (Index i = 0; i < row_count; ++i) {
    for (Index c = 0; c < cluster_count; ++c) scores(i, c) *= scales[c];
  }
  return compute_smoothed_log(
      std::move(scores), parameters.propagation_score_floor * static_cast<double>(cluster_count),
      context.monitor.threads());
}

/// Shrinks the discovered clusters' log-sizes towards the mean. With a fixed number of clusters,
/// unequal sizes often come from a wrong split or merge. The shrinkage is weaker if the sizes vary
/// widely, as measured on the labelled classes if there are more than two.
void balance_cluster_sizes(Responsibilities& responsibilities, Index class_count,
                           const RefinementParameters& parameters) {
  const auto cluster_count = static_cast<double>(responsibilities.cols());
  auto sizes = compute_column_sums(responsibilities);
  const auto reference_sizes =
      std::span(sizes).first(class_count > 2 ? class_count : responsibilities.cols());
  double mean = 0, variance = 0;
  for (const double size : reference_sizes)
    mean += std::log(size + 1) / static_cast<double>(reference_sizes.size());
  for (const double size : reference_sizes)
    variance +=
        std::pow(std::log(size + 1) - mean, 2) / static_cast<double>(reference_sizes.size() - 1);
  const double shrinkage = parameters.log_size_error_variance /
                           (parameters.log_size_error_variance + variance) * cluster_count /
                           (cluster_count + parameters.half_balancing_cluster_count);
  for (double& size : std::span(sizes).subspan(class_count))
    size = std::exp(std::lerp(std::log(size + 1), mean, shrinkage));
  normalize_sum(std::span(sizes));
  for (double& size : sizes) size *= static_cast<double>(responsibilities.rows());
  match_column_sums(responsibilities, sizes, 2);
}

/// Kernel ridge regression, with leave-one-out scores for its training rows.
Scores compute_kernel_scores(const RefinementContext& context, const Responsibilities& targets) {
  const RefinementParameters& parameters = context.parameters.refinement;
  const RowList rows = select_training_rows(
      context.supervision, targets, parameters.max_kernel_rows, context.parameters.pseudo_labels);
  const int threads = context.monitor.threads();
  const RidgeFit regression =
      fit_kernel_ridge(take_rows(context.points, rows), take_rows(targets, rows),
                       {parameters.kernel_gamma, parameters.kernel_penalty}, threads);
  Scores scores = regression.expansion.compute_scores(context.points, threads);
  for (Index i = 0; i < std::ssize(rows); ++i)
    std::ranges::copy(regression.leave_one_out_scores.row(i), scores.row(rows[i]).begin());
  return scores;
}

}  // namespace

void restore_empty_clusters(Responsibilities& responsibilities, const Responsibilities& previous) {
  const Index cluster_count = responsibilities.cols();
  std::vector<RowList> previous_members;
  // Restoring one cluster's rows can empty another.
  for (bool changed = true; std::exchange(changed, false);) {
    const auto members = group_rows_by_label(argmax(responsibilities), cluster_count);
    for (Index c = 0; c < cluster_count; ++c) {
      if (!members[c].empty()) continue;
      if (previous_members.empty())
        previous_members = group_rows_by_label(argmax(previous), cluster_count);
      for (const Index i : previous_members[c])
        std::ranges::copy(previous.row(i), responsibilities.row(i).begin());
      changed = changed || !previous_members[c].empty();
    }
  }
}

Responsibilities make_targets(const Responsibilities& leave_one_out,
                              const SampledSupervision& supervision,
                              const Responsibilities& previous,
                              const LikelihoodParameters& parameters) {
  const NoiseRates noise = estimate_noise_rates(leave_one_out, supervision, parameters);
  Responsibilities targets = compute_posterior(leave_one_out, supervision, noise, parameters);
  // Without sharpening, each iteration would raise the entropy of the targets.
  for (float& value : targets.values()) value = value > 1e-5F ? value * value : 0;
  normalize_rows(targets);
  restore_empty_clusters(targets, previous);
  return targets;
}

Responsibilities make_initial_targets(const Responsibilities& discovered,
                                      const SampledSupervision& supervision,
                                      const GuidedParameters& parameters) {
  Responsibilities targets =
      supervision.constraints.empty()
          ? discovered
          : make_targets(softmax(compute_smoothed_log(
                             discovered, parameters.refinement.initial_probability_floor)),
                         supervision, discovered, parameters.likelihood);
  for (Index i = 0; i < targets.rows(); ++i) {
    if (supervision.labels[i] < 0) continue;
    std::ranges::fill(targets.row(i), 0.F);
    targets(i, supervision.labels[i]) = 1;
  }
  return targets;
}

Responsibilities refine_clusters(const RefinementContext& context,
                                 const Responsibilities& initial_targets, bool is_last_round) {
  const Index cluster_count = initial_targets.cols();
  if (cluster_count == 1) return initial_targets;
  const RefinementParameters& parameters = context.parameters.refinement;
  const SampledSupervision& supervision = context.supervision;
  const Graph& graph = context.graph;
  Monitor& monitor = context.monitor;
  const int threads = monitor.threads();
  const auto supervised_count = static_cast<double>(context.supervised_rows.size());
  // The supervision density rises from 0 to 1 with the supervised rows per cluster.
  const double half_density_count = parameters.half_density_rows_per_cluster *
                                    static_cast<double>(cluster_count) * context.evidence_scale;
  const double density = supervised_count / (supervised_count + half_density_count);
  // Kernel regression and QDA are slow, and have little weight at a low density.
  const bool use_slow_classifiers = is_last_round || density > 0.5;
  const SupervisionLikelihood likelihood(supervision, context.parameters.likelihood);
  const Labels assignments = argmax(initial_targets, threads);
  const RandomWalk walk(graph, assignments);

  if (monitor.should_stop()) {
    Responsibilities smoothed_targets =
        walk.smooth_values(initial_targets, parameters.graph_smoothing_weight, threads);
    restore_empty_clusters(smoothed_targets, initial_targets);
    return smoothed_targets;
  }

  // Initial clusters that cut many edges are unreliable, as pseudo-labels and for their sizes.
  const double reliability = std::max(
      1 - compute_mixing_ratio(graph, assignments, cluster_count) / parameters.max_initial_mixing,
      0.0);
  // These classifiers are trained once, and the Gaussian ones in each iteration.
  ClassifierEnsemble base_ensemble(likelihood, graph, parameters, threads);
  base_ensemble.add_classifier(
      compute_propagation_scores(context, walk, initial_targets, density, reliability),
      parameters.propagation_inverse_temperature,
      parameters.sparse_propagation_weight * (1 - density));
  if (supervised_count > 0 && use_slow_classifiers &&
      has_training_capacity(cluster_count, parameters.max_kernel_rows,
                            context.parameters.pseudo_labels) &&
      !monitor.should_stop()) {
    base_ensemble.add_classifier(compute_kernel_scores(context, initial_targets),
                                 parameters.kernel_inverse_temperature,
                                 parameters.dense_kernel_weight * density);
  }
  Responsibilities result = base_ensemble.compute_probabilities();
  Responsibilities targets = initial_targets;
  const int iteration_count = is_last_round ? parameters.gaussian_iterations : 1;
  for (int iteration = 1; iteration <= iteration_count && !monitor.should_stop(); ++iteration) {
    targets = make_targets(result, supervision, targets, context.parameters.likelihood);
    const SparseMembership members(targets);
    ClassifierEnsemble ensemble = base_ensemble;
    const double shrinkage = std::lerp(parameters.sparse_covariance_shrinkage,
                                       parameters.dense_covariance_shrinkage, density);
    ensemble.add_classifier(
        compute_lda_scores(context.points, targets, members, shrinkage, threads),
        parameters.lda_inverse_temperature,
        std::lerp(parameters.sparse_lda_weight, parameters.dense_lda_weight, density));
    if (iteration == iteration_count && use_slow_classifiers && !monitor.should_stop()) {
      const SparseMembership candidates(result, static_cast<float>(parameters.probability_floor));
      ensemble.add_classifier(
          compute_qda_scores(context.project_for_gaussians(members), targets, members, candidates,
                             parameters.dense_covariance_shrinkage, threads),
          parameters.qda_inverse_temperature,
          std::lerp(parameters.sparse_qda_weight, parameters.dense_qda_weight, density));
    }
    result = walk.smooth_values(ensemble.compute_probabilities(),
                                parameters.graph_smoothing_weight * (1 - density), threads);
    if (context.n_clusters != 0 && cluster_count > supervision.class_count)
      balance_cluster_sizes(result, supervision.class_count, parameters);
  }
  restore_empty_clusters(result, targets);
  return result;
}

}  // namespace edml::guided
