// The guided learner with a batch variable.
#include "bindings.hpp"
#include "sparse.hpp"

namespace edml::bindings {

namespace {

using BatchArray = Dense<std::int32_t>;

GuidedResult run_batch_fit(const py::object& table, const BatchArray& batches,
                           const Supervision& supervision, const GuidedOptions& options,
                           ExecutionContext& context) {
  const BatchIds ids(batches.data(), batches.size());
  return visit_view(table, [&](auto data) {
    return run_without_gil(
        [&] { return fit_batch_corrected(data, ids, supervision, options, context.control()); });
  });
}

Validation run_batch_validation(const py::object& table, const BatchArray& batches,
                                const Supervision& supervision, const GuidedOptions& options,
                                const FoldFits& fitted_folds, ExecutionContext& context) {
  const BatchIds ids(batches.data(), batches.size());
  return visit_view(table, [&](auto data) {
    return context.run_to_completion([&] {
      return validate_batch_corrected(data, ids, supervision, options, context.control(),
                                      fitted_folds);
    });
  });
}

py::tuple run_batch_correction(const Model& model, const py::object& table,
                               const BatchArray& batches, ExecutionContext& context) {
  const BatchIds ids(batches.data(), batches.size());
  CorrectedRows result = visit_view(table, [&](auto data) {
    return context.run_to_completion(
        [&] { return correct_batches(model, data, ids, context.control()); });
  });
  return py::make_tuple(to_array(std::move(result.rows)), result.uncorrected_batches);
}

}  // namespace

void bind_batch(py::module_& module) {
  module.attr("min_batch_rows") = min_batch_rows;
  module.def("fit_batch_corrected", &run_batch_fit);
  module.def("validate_batch_corrected", &run_batch_validation);
  module.def("correct_batches", &run_batch_correction);
  module.def("get_corrected_model", &get_corrected_model);
  module.def("get_known_batches", &get_known_batches);
}

}  // namespace edml::bindings
