#include "learners/guided/training_loop.hpp"

#include <numeric>

#include "learners/guided/discovery/label_selection.hpp"
#include "learners/guided/naming/class_namer.hpp"
#include "learners/guided/refinement/refinement.hpp"

namespace edml::guided {

TrainingResult run_training_loop(const FitContext& inputs, const DiscoveryOptions& options,
                                 const SampledEvidence& evidence) {
  const TrainingLoopParameters& parameters = inputs.parameters.training_loop;
  const LikelihoodParameters& likelihood_parameters = inputs.parameters.likelihood;
  Monitor& monitor = inputs.monitor;
  // The metric and the first round use thinned labels. The coverage is always that of those.
  const SampledSupervision thinned =
      thin_exhaustive_labels(inputs.sample.points, inputs.supervision, inputs.parameters.discovery);
  const FitContext initial_context = {inputs.sample, thinned, inputs.parameters, monitor,
                                      inputs.n_clusters};
  MetricLearner metric_learner(initial_context);
  TrainingResult result;
  result.space = metric_learner.learn_from_supervision();
  result.exhaustive_fraction = thinned.exhaustive_fraction;
  LocalGeometry geometry(result.space.points, inputs.parameters.discovery, monitor);
  ClassNamer namer(initial_context, evidence);
  Responsibilities targets = namer.find_clusters(result.space.points, geometry, options);

  const SampledSupervision first_supervision = namer.add_pseudo_labels(thinned);
  SampledSupervision supervision = namer.add_pseudo_labels(inputs.supervision);
  supervision.exhaustive_fraction = thinned.exhaustive_fraction;
  const FitContext context = {inputs.sample,           supervision,
                              inputs.parameters,       monitor,
                              inputs.n_clusters,       supervision.find_supervised_rows(),
                              initial_context.coverage};
  targets = make_initial_targets(targets, first_supervision, context.parameters);
  // More rounds would drift from the supervision.
  int round_count = context.supervised_rows.empty() ? 1 : 2;
  // Clusters without labels take longer to settle, and dense supervision can correct them.
  if (context.coverage >= 0.5 && targets.cols() > supervision.class_count) ++round_count;
  for (int round = 0; round < round_count; ++round) {
    if (round > 0) {
      // A stop request before this round's refinement keeps the previous round's result.
      if (monitor.should_stop()) break;
      MetricSpace space = metric_learner.learn_from_clusters(targets);
      if (monitor.should_stop()) break;
      geometry = LocalGeometry(space.points, context.parameters.discovery, monitor);
      if (monitor.should_stop()) break;
      result.space = std::move(space);
    }
    const auto project = [&](const SparseMembership& members) {
      return metric_learner.project_for_gaussians(result.space, members);
    };
    result.leave_one_out = namer.apply_scores(
        refine_clusters({round == 0 ? first_supervision : supervision, context.parameters, monitor,
                         result.space.points, geometry.graph, project, context.n_clusters,
                         context.evidence_scale},
                        targets, round + 1 == round_count),
        geometry.graph);
    const Labels previous_assignments = argmax(targets);
    targets = make_targets(result.leave_one_out, supervision, targets, likelihood_parameters);
    const auto reassigned_count =
        std::inner_product(previous_assignments.begin(), previous_assignments.end(),
                           argmax(targets).begin(), 0.0, std::plus(), std::not_equal_to());
    result.converged = reassigned_count <= parameters.convergence_tolerance *
                                               static_cast<double>(supervision.row_count());
    monitor.report_progress(0.1 + 0.7 * (round + 1) / round_count);
  }
  result.cluster_classes = supervision.class_ids;
  result.forest = stack_forest(context, result.leave_one_out);
  result.noise = estimate_noise_rates(result.leave_one_out, supervision, likelihood_parameters);
  result.responsibilities =
      compute_posterior(result.leave_one_out, supervision, result.noise, likelihood_parameters);
  restore_empty_clusters(result.responsibilities, result.leave_one_out);
  return result;
}

}  // namespace edml::guided
