#include "learners/evolutionary/budget.hpp"

namespace edml {

Index estimate_evaluation_budget(const Objective::Plan& plan) {
  constexpr double total_cost = 1.6e10, min_evaluations = 8, overhead_dims = 16;
  const ObjectiveOptions& options = plan.options();
  const auto rows = static_cast<double>(plan.rows().count());
  const auto dims = static_cast<double>(plan.rows().dims());
  const auto landmarks = static_cast<double>(options.landmarks);
  const double clusters = options.n_micro_clusters;

  // The unit cost is one dimension of one row-centre distance, over a typical k-means run.
  double cost_per_row = clusters * (dims + overhead_dims);
  if (options.structure == StructureKind::Som) {
    cost_per_row *= 2;
  } else if (options.structure == StructureKind::KernelKMeans &&
             options.kernel.kind != KernelKind::Linear) {
    cost_per_row = landmarks < rows
                       ? clusters * (landmarks + overhead_dims) + landmarks * landmarks / 8
                       : rows * (dims + overhead_dims) / 4;
  }
  return static_cast<Index>(
      std::max(total_cost / (rows * (cost_per_row + dims * dims / 8)), min_evaluations));
}

}  // namespace edml
