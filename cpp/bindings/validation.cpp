// Cross-validation of the supervision.
#include "bindings.hpp"
#include "sparse.hpp"

namespace edml::bindings {

namespace {

const EnumNames<Verdict> verdict_names = {
    "verdict", {"helped", "no_clear_gain", "hurt", "too_little", "no_signal"}};

py::array copy_to_array(DataView rows) {
  return rows.visit([&]<class T>(const T* values) -> py::array {
    constexpr auto size = static_cast<Index>(sizeof(T));
    return py::array_t<T>({rows.rows(), rows.cols()},
                          {rows.row_stride() * size, rows.col_stride() * size}, values);
  });
}

Validation run_validate(const py::array& table, const Supervision& supervision,
                        const py::object& fit, std::uint64_t seed, ExecutionContext& context) {
  const DataView data = to_view(table);
  const FitFunction fit_fold = [&](DataView rows, const Supervision& training) {
    const py::gil_scoped_acquire acquire;
    py::list groups;
    for (const auto& group : training.known_groups) groups.append(to_array(group));
    return to_vector(Dense<std::int32_t>(
        fit(rows.rows() == data.rows() ? table : copy_to_array(rows), to_array(training.labels),
            to_array(training.must_link), to_array(training.cannot_link), groups)));
  };
  return context.run_to_completion(
      [&] { return validate(data, supervision, fit_fold, seed, context.control()); });
}

Validation run_validate_guided(const py::object& table, const Supervision& supervision,
                               const GuidedOptions& options, const FoldFits& fitted_folds,
                               ExecutionContext& context) {
  return visit_view(table, [&](auto data) {
    return context.run_to_completion([&] {
      return validate_guided(data, supervision, options, context.control(), fitted_folds);
    });
  });
}

}  // namespace

void bind_validation(py::module_& module) {
  py::class_<Validation>(module, "Validation")
      .def_property_readonly(
          "verdict",
          [](const Validation& result) { return verdict_names.get_name(result.verdict); })
      .def_readonly("agreement", &Validation::agreement)
      .def_readonly("baseline", &Validation::baseline)
      .def_readonly("low", &Validation::low)
      .def_readonly("high", &Validation::high)
      .def_readonly("held_out", &Validation::held_out)
      .def_readonly("representative", &Validation::representative);
  py::class_<FoldFits>(module, "FoldFits")
      .def(py::init<>())
      .def_readonly("seed", &FoldFits::seed)
      .def("__len__", [](const FoldFits& fits) { return fits.clusters.size(); })
      .def(py::pickle(
          [](const FoldFits& fits) {
            return py::make_tuple(fits.seed, fits.fingerprint, fits.clusters);
          },
          [](const py::tuple& state) {
            return FoldFits{state[0].cast<std::uint64_t>(), state[1].cast<std::uint64_t>(),
                            state[2].cast<std::vector<Labels>>()};
          }));
  module.def("validate", &run_validate);
  module.def("validate_guided", &run_validate_guided);
}

}  // namespace edml::bindings
