#include "edml/evolutionary.hpp"

#include <bit>
#include <cmath>

#include "edml/limits.hpp"
#include "kernel_methods/kernel_function.hpp"
#include "learners/evolutionary/budget.hpp"
#include "learners/evolutionary/components.hpp"
#include "learners/evolutionary/initial_metrics.hpp"
#include "learners/evolutionary/kernel_selection.hpp"
#include "learners/evolutionary/merge.hpp"
#include "learners/evolutionary/plan.hpp"
#include "learners/evolutionary/subspace.hpp"
#include "model/cluster_matching.hpp"
#include "model/outputs.hpp"
#include "optimize/minimize.hpp"
#include "preprocess/preparer.hpp"
#include "supervision/sampling.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// Returns true if the search only has to refine an informed start. That start is near the optimum
/// of a validity index, but not necessarily of a custom fitness, which may ignore the supervision.
bool is_local_search(const EdmlOptions& options) {
  return options.informed_start && (!options.fitness || options.fitness_is_objective);
}

OptimizeOptions resolve_search_options(const EdmlOptions& options, Index evaluation_budget) {
  OptimizeOptions result = options.search;
  result.seed = Rng(options.seed, 5).next_bits();
  if (result.max_generations != EdmlOptions::automatic) return result;
  result.max_generations = 100;
  if (result.max_evaluations != OptimizeOptions::unlimited) return result;
  result.max_evaluations = evaluation_budget;
  if (is_local_search(options)) {
    result.max_generations = 10;
    result.max_evaluations = ceil_div(evaluation_budget, 2);
  }
  return result;
}

/// The paper's 20, or 3 per cluster. An informed fit uses more, up to one per 5 rows: they follow
/// class boundaries more closely, and the merge can assign those without labels by connectivity.
int get_default_micro_cluster_count(int n_clusters, Index row_count, bool informed) {
  const Index clusters = n_clusters;
  const Index informed_count =
      informed ? std::min(std::max<Index>(50, 8 * clusters), row_count / 5) : 0;
  return static_cast<int>(std::min(
      {std::max({Index{20}, 3 * clusters, informed_count}), clusters + 200, limits::clusters}));
}

/// Returns the objective's options, with enough micro-clusters to merge into `n_clusters`.
ObjectiveOptions resolve_objective_options(const EdmlOptions& options, int n_clusters,
                                           Index row_count) {
  ObjectiveOptions result = options.objective;
  result.seed = options.seed;
  result.keep_apart.clear();
  check_options(result);
  const bool is_som = result.structure == StructureKind::Som;
  if (is_som) result.n_micro_clusters = result.som.rows * result.som.cols;
  if (result.n_micro_clusters == 0)
    result.n_micro_clusters =
        get_default_micro_cluster_count(n_clusters, row_count, options.informed_start);
  require(result.n_micro_clusters >= n_clusters, n_clusters, " clusters cannot be merged from ",
          result.n_micro_clusters, " micro-clusters; increase ",
          is_som ? "som_shape" : "n_micro_clusters", ", or decrease n_clusters");
  return result;
}

/// Returns the component labels for `keep_apart`. The result is empty unless the search's initial
/// metric keeps them separated, so that at least one candidate is feasible.
Labels find_separated_components(const Plan& plan, const MetricSpace& space, Monitor& monitor) {
  if (monitor.should_stop()) return {};
  Labels components =
      label_pure_components(plan.rows(), plan.supervision().labels, monitor.threads());
  if (components.empty()) return components;
  const auto workspace = plan.make_workspace();
  space.factor(make_initial_population(space, 1, Rng(0)).row(0), workspace->factor);
  return plan.cluster(*workspace, monitor) && Plan::separates_classes(components, *workspace)
             ? components
             : Labels();
}

/// Resolves the automatic options in order: the kernel, sigma, then `keep_apart`.
std::shared_ptr<const Plan> make_plan(const Points& rows, const Supervision& supervision,
                                      ObjectiveOptions objective, const EdmlOptions& options,
                                      int n_clusters, Monitor& monitor) {
  const MetricSpace space(options.metric, rows.dims());
  if (objective.structure == StructureKind::KernelKMeans && options.choose_kernel) {
    ObjectiveOptions fixed_sigma_options = objective;
    fixed_sigma_options.sigma = 1;
    // The paper's grid has no linear kernel.
    const Kernel default_kernel =
        options.informed_start ? Kernel{KernelKind::Linear} : objective.kernel;
    objective.kernel = choose_kernel(Plan(rows, supervision, fixed_sigma_options, monitor),
                                     default_kernel, space, n_clusters, monitor);
  }
  auto plan = std::make_shared<const Plan>(rows, supervision, objective, monitor);
  if (!plan->is_informative() || !options.informed_start) return plan;
  objective.sigma = plan->options().sigma;
  objective.keep_apart = find_separated_components(*plan, space, monitor);
  return objective.keep_apart.empty()
             ? plan
             : std::make_shared<const Plan>(rows, supervision, objective, monitor);
}

/// Returns the supervision, with the component labels of `keep_apart` added.
Supervision add_component_labels(const Plan& plan) {
  Supervision result = plan.supervision();
  const Labels& components = plan.options().keep_apart;
  for (Index i = 0; i < std::ssize(components); ++i)
    result.labels[i] = std::max(result.labels[i], components[i]);
  return result;
}

/// The paper's Algorithms 1 and 2.
OptimizeResult search_metric(const std::shared_ptr<const Plan>& plan, const MetricSpace& space,
                             const EdmlOptions& options, Monitor& monitor) {
  const BatchFunction fitness =
      options.fitness ? options.fitness(Objective(plan))
                      : [&](const Matrix<double>& genes, std::span<double> values) {
                          std::ranges::copy(plan->evaluate(space, genes, monitor), values.begin());
                        };
  const Problem problem = {.lower = space.lower(),
                           .upper = space.upper(),
                           .evaluate =
                               [&](const Matrix<double>& genes, std::span<double> values) {
                                 fitness(genes, values);
                                 for (double& value : values) value = -value;
                               },
                           .repair = [&](std::span<double> genes) { space.repair(genes); }};

  OptimizeOptions search_options =
      resolve_search_options(options, estimate_evaluation_budget(*plan));
  if (!options.fitness && !options.objective.custom_index)
    search_options.target = std::max(search_options.target, 1e-12 - 1);
  if (search_options.start.cols() == space.genes() && !search_options.start.empty()) {
    // Reseed from the warm start, as the previous fit's random stream would repeat its trials.
    for (const double gene : search_options.start.row(search_options.start.rows() - 1)) {
      search_options.seed = 31 * search_options.seed + std::bit_cast<std::uint64_t>(gene);
    }
  } else {
    const Index count = is_local_search(options)
                            ? resolve_population_size(search_options, space.genes())
                        : options.informed_start ? 1
                                                 : 0;
    search_options.start = make_initial_population(space, count, Rng(options.seed, 3));
  }
  return minimize(problem, search_options, monitor);
}

}  // namespace

EdmlResult fit_edml(DataView data, const Supervision& supervision, const EdmlOptions& options,
                    const Control& control) {
  Monitor monitor(control);
  check_shape(data);
  supervision.check(data.rows());
  const int n_clusters = resolve_cluster_count(options.n_clusters, supervision, data.rows());
  const ObjectiveOptions objective = resolve_objective_options(options, n_clusters, data.rows());
  const Index dimensions =
      options.n_components != 0 ? std::min(options.n_components, data.cols()) : data.cols();
  check_options(resolve_search_options(options, 1),
                MetricSpace(options.metric, dimensions).genes());
  require(options.sample_size >= 0, "sample_size must be positive, got ", options.sample_size);

  Rng rng(options.seed, 6);
  const Index unsupervised_count =
      options.sample_size > 0 ? options.sample_size
                              : std::max<Index>(4000, 20 * Index{objective.n_micro_clusters});
  const SupervisedSubset sample = draw_sample(data.rows(), supervision, unsupervised_count, rng);
  const Preparation z_scores = z_score(data, control.threads);
  const Control final_control = {.threads = control.threads};
  Monitor uninterruptible_monitor(final_control);
  // Warm-start genes are valid only in the same subspace, so the reduction must run to completion.
  Monitor& reduction_monitor = options.search.start.empty() ? monitor : uninterruptible_monitor;
  const Preparation preparation =
      options.informed_start
          ? reduce_with_supervision(z_scores, data, sample, dimensions, options.metric,
                                    Rng(options.seed, 8), reduction_monitor)
          : reduce(z_scores, data, dimensions, reduction_monitor);
  const MetricSpace space(options.metric, preparation.dimensions());
  const auto plan = make_plan(Preparer(preparation).apply(data, sample.rows, control.threads),
                              sample.supervision, objective, options, n_clusters, monitor);

  EdmlResult result;
  result.objective = plan->options();
  const auto best = plan->make_workspace();
  best->factor = Matrix<double>::identity(preparation.dimensions());
  if (plan->is_informative()) {
    OptimizeResult search_result = search_metric(plan, space, options, monitor);
    if (std::isfinite(search_result.value) || !options.search.start.empty())
      space.factor(search_result.x, best->factor);
    result.history = std::move(search_result.history);
    for (Generation& generation : result.history) generation.best = -generation.best;
    result.iterations = static_cast<int>(result.history.back().number);
    result.population = std::move(search_result.population);
    result.stop_reason = search_result.stop_reason;
  }

  // The final clustering cannot be interrupted, so a stopped search still gives a complete model.
  if (!plan->cluster(*best, uninterruptible_monitor)) throw_kernel_overflow();
  const Clusterer& clusterer = *best->clusterer;
  result.fitness = plan->is_informative() ? plan->score(*best) : std::nan("");
  result.micro_distances = plan->graph(*best).to_distance_matrix();

  const Neighborhoods neighborhoods(best->transformed, clusterer.labels(),
                                    clusterer.cluster_count(), control.threads);
  Labels micro_to_cluster =
      merge_micro_clusters(clusterer, neighborhoods, add_component_labels(*plan), n_clusters);
  Labels clusters;
  for (const auto micro : clusterer.labels()) clusters.push_back(micro_to_cluster[micro]);
  const ClusterMatching matching = match_clusters_to_classes(
      clusters, std::ranges::max(micro_to_cluster) + 1, sample.supervision.labels);
  for (auto& cluster : micro_to_cluster) cluster = matching.new_indices[cluster];

  result.model = std::make_shared<PrototypeModel>(PrototypeModel::Parts{
      .kind = objective.structure == StructureKind::KernelKMeans ? "kernel_edml" : "edml",
      .preparation = preparation,
      .deviations = compute_column_deviations(preparation),
      .factor = best->factor,
      .prototypes = clusterer.make_prototypes(),
      .cluster_of_micro = micro_to_cluster,
      .cluster_classes = matching.classes,
      .temperature = compute_softmax_temperature(clusterer.compute_inertia(control.threads),
                                                 std::ssize(clusters))});
  result.micro_labels = result.model->predict_micro(data, final_control);
  for (const auto micro : result.micro_labels) result.labels.push_back(micro_to_cluster[micro]);
  result.stop_reason = monitor.get_stop_reason_or(result.stop_reason);
  monitor.report_progress(1);
  return result;
}

}  // namespace edml
