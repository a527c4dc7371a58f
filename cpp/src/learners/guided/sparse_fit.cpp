// The guided fit on a sparse matrix: reduction to principal components, then the dense fit.
#include "edml/sparse.hpp"
#include "learners/guided/preprocessing/sparse_reduction.hpp"
#include "model/reduced_model.hpp"
#include "support/require.hpp"

namespace edml {

GuidedResult fit_guided(SparseView data, const Supervision& supervision,
                        const GuidedOptions& options, const Control& control) {
  if (sparse::is_narrow(data))
    return fit_guided(to_dense_rows(data, 0, data.rows()), supervision, options, control);
  constexpr double reduction_fraction = 0.5;
  Monitor monitor(make_stage_control(control, 0, reduction_fraction));
  supervision.check(data.rows());
  if (options.n_clusters != 0) check_cluster_count("n_clusters", options.n_clusters, data.rows());
  Reduction reduction = sparse::learn_reduction(data, options, monitor);
  const Matrix<float> reduced = reduction.apply(data, control.threads);

  Control fit_control = make_stage_control(control, reduction_fraction, 1);
  fit_control.time_limit = monitor.get_remaining_seconds();
  GuidedOptions reduced_options = options;
  reduced_options.one_unit = true;
  GuidedResult result = fit_guided(reduced, supervision, reduced_options, fit_control);
  result.stop_reason = monitor.get_stop_reason_or(result.stop_reason);
  result.used_profiles = reduction.scaling().row_total > 0;
  result.model = std::make_shared<ReducedModel>(std::move(reduction), result.model);
  return result;
}

}  // namespace edml
