#include "edml/objective.hpp"

#include <cmath>

#include "kernel_methods/kernel_function.hpp"
#include "learners/evolutionary/plan.hpp"
#include "preprocess/preparer.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

void factorize_for_plan(Matrix<double>& metric, const Objective::Plan& plan) {
  const Points& rows = plan.rows();
  require(metric.rows() == rows.dims() && metric.cols() == rows.dims(), "the metric has shape ",
          metric.rows(), " x ", metric.cols(), ", but X has ", rows.dims(), " columns");
  factorize(metric);
  // Without a kernel, fitness is invariant to the metric's scale, so rescale it into float range.
  if (plan.options().structure == StructureKind::KernelKMeans) return;
  const double max_magnitude = std::abs(
      std::ranges::max(metric.values(), {}, [](double element) { return std::abs(element); }));
  const double scale = max_magnitude > 0 ? std::ldexp(1.0, -std::ilogb(max_magnitude)) : 1;
  for (double& element : metric.values()) element *= scale;
}

/// An objective has no partial result, so it ignores the time limit.
Control remove_time_limit(Control control) {
  control.time_limit = Control().time_limit;
  return control;
}

}  // namespace

Objective::Objective(DataView data, const Supervision& supervision, const ObjectiveOptions& options,
                     const Control& control) {
  check_shape(data);
  supervision.check(data.rows());
  require(!supervision.empty(),
          "supervision is empty; an objective requires labels, pairs or known groups");
  const bool has_kernel = options.structure == StructureKind::KernelKMeans;
  Points rows;
  Preparer(!has_kernel || is_translation_invariant(options.kernel.kind)
               ? fit_median_centering(data, !has_kernel)
               : make_identity_preparation(data.cols()))
      .apply(data, rows, control.threads);
  Monitor monitor(remove_time_limit(control));
  plan_ = std::make_shared<Plan>(std::move(rows), supervision, options, monitor);
  monitor.throw_if_interrupted();
}

std::vector<double> Objective::evaluate(std::span<const Matrix<double>> metrics,
                                        const Control& control) const {
  Monitor monitor(remove_time_limit(control));
  const auto write_factor = [&](Index i, Matrix<double>& factor) {
    factor = metrics[i];
    factorize_for_plan(factor, *plan_);
  };
  auto fitness = plan_->evaluate(std::ssize(metrics), write_factor, monitor);
  monitor.throw_if_interrupted();
  return fitness;
}

std::vector<double> Objective::evaluate(MetricKind kind, const Matrix<double>& genes,
                                        const Control& control) const {
  check_finite(genes);
  Monitor monitor(remove_time_limit(control));
  auto fitness = plan_->evaluate(MetricSpace(kind, dimensions()), genes, monitor);
  monitor.throw_if_interrupted();
  return fitness;
}

MicroClustering Objective::cluster(Matrix<double> metric) const {
  factorize_for_plan(metric, *plan_);
  const auto workspace = plan_->make_workspace();
  workspace->factor = std::move(metric);
  Monitor monitor({.threads = 1});
  if (!plan_->cluster(*workspace, monitor)) throw_kernel_overflow();
  const auto labels = workspace->clusterer->labels();
  return {.labels = {labels.begin(), labels.end()},
          .distances = plan_->graph(*workspace).to_distance_matrix(),
          .iterations = workspace->convergence.iterations,
          .fitness = plan_->score(*workspace)};
}

Index Objective::dimensions() const { return plan_->rows().dims(); }
const std::vector<Index>& Objective::start_rows() const { return plan_->start_rows(); }
const ObjectiveOptions& Objective::options() const { return plan_->options(); }

}  // namespace edml
