// The multi-label learner.
#include "edml/multi_label.hpp"

#include "bindings.hpp"
#include "sparse.hpp"

namespace edml::bindings {

namespace {

/// The features and row indices of the passages and a sparse matrix of terms or None, or None.
using PassageArrays = std::optional<std::tuple<py::array, Dense<Index>, py::object>>;

/// Calls `visitor` with a view of `table`, and with the passages too if it is dense.
template <class Visitor>
auto visit_rows(const py::object& table, const PassageArrays& arrays, Visitor&& visitor) {
  std::optional<Passages> passages;
  std::optional<SparseTable> term_table;
  if (arrays) {
    const auto& [features, rows, terms] = *arrays;
    passages = {to_view(features), {rows.data(), static_cast<std::size_t>(rows.size())}};
    if (!terms.is_none()) passages->terms = term_table.emplace(terms).view();
  }
  return visit_view(table, [&]<class View>(View data) {
    if constexpr (std::is_same_v<View, DataView>) {
      return visitor(data, passages);
    } else {
      if (passages) throw py::value_error("passages require a dense X");
      return visitor(data);
    }
  });
}

MultiLabelSupervision make_multi_label_supervision(int class_count, const Dense<Index>& rows,
                                                   std::vector<Labels> classes,
                                                   const std::optional<Dense<double>>& descriptors,
                                                   const Supervision& constraints) {
  return {class_count, to_vector(rows), std::move(classes), to_matrix(descriptors), constraints};
}

py::tuple run_multi_label_fit(const py::object& table, const PassageArrays& arrays,
                              const MultiLabelSupervision& supervision,
                              const GuidedOptions& options, ExecutionContext& context) {
  MultiLabelResult result = visit_rows(table, arrays, [&](auto data, const auto&... passages) {
    return run_without_gil([&] {
      return fit_multi_label(data, supervision, options, context.control(), passages...);
    });
  });
  const py::array memberships = to_array(std::move(result.memberships));
  return py::make_tuple(static_cast<GuidedResult&&>(result), memberships);
}

Validation run_multi_label_validation(const py::object& table, const PassageArrays& arrays,
                                      const MultiLabelSupervision& supervision,
                                      const GuidedOptions& options, ExecutionContext& context) {
  return visit_rows(table, arrays, [&](auto data, const auto&... passages) {
    return context.run_to_completion([&] {
      return validate_multi_label(data, supervision, options, context.control(), passages...);
    });
  });
}

py::array run_membership_prediction(const Model& model, const py::object& table,
                                    const PassageArrays& arrays, ExecutionContext& context) {
  return to_array(visit_rows(table, arrays, [&](auto data, const auto&... passages) {
    return context.run_to_completion(
        [&] { return predict_membership(model, data, context.control(), passages...); });
  }));
}

}  // namespace

void bind_multi_label(py::module_& module) {
  module.attr("MEMBERSHIP_THRESHOLD") = membership_threshold;
  py::class_<MultiLabelSupervision>(module, "MultiLabelSupervision")
      .def(py::init(&make_multi_label_supervision));
  module.def("fit_multi_label", &run_multi_label_fit);
  module.def("validate_multi_label", &run_multi_label_validation);
  module.def("predict_membership", &run_membership_prediction);
  module.def("is_multi_label", &is_multi_label);
}

}  // namespace edml::bindings
