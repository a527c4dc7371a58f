// The optimisers, on a Python function.
#include "bindings.hpp"

namespace edml::bindings {

namespace {

const EnumNames<Optimizer> optimizer_names = {"optimizer",
                                              {"gojde", "jde", "de", "pso", "rga", "random"}};

OptimizeOptions make_optimize_options(const std::string& method, Index population_size,
                                      std::optional<Index> max_generations,
                                      std::optional<Index> max_evaluations,
                                      std::optional<Index> patience, double tol,
                                      double opposition_probability,
                                      const std::optional<Dense<double>>& start) {
  constexpr Index unlimited = OptimizeOptions::unlimited;
  return {.method = optimizer_names(method),
          .population_size = population_size,
          .max_generations = max_generations.value_or(unlimited),
          .max_evaluations = max_evaluations.value_or(unlimited),
          .patience = patience.value_or(unlimited),
          .tolerance = tol,
          .opposition_probability = opposition_probability,
          .start = to_matrix(start)};
}

OptimizeResult run_minimize(const py::object& function, const Dense<double>& lower,
                            const Dense<double>& upper, OptimizeOptions options, double target,
                            std::uint64_t seed, const py::object& callback,
                            ExecutionContext& context) {
  const Problem problem = {to_vector(lower), to_vector(upper),
                           make_batch_function(function, context)};
  options.target = target;
  options.seed = seed;
  options.on_generation = [&](const Generation& generation) {
    if (context.interrupted() || callback.is_none()) return context.interrupted();
    const py::gil_scoped_acquire acquire;
    return static_cast<bool>(
        py::bool_(callback(generation.number, generation.evaluations, generation.best)));
  };
  auto result = run_without_gil([&] { return minimize(problem, options, context.control()); });
  context.rethrow();
  return result;
}

}  // namespace

BatchFunction make_batch_function(const py::object& function, ExecutionContext& context) {
  return [&function, &context](const Matrix<double>& candidates, std::span<double> values) {
    const py::gil_scoped_acquire acquire;
    std::ranges::fill(values, std::numeric_limits<double>::quiet_NaN());
    if (context.interrupted()) return;
    context.guard_interrupt([&] {
      const Dense<double> returned(function(to_array(candidates)));
      if (returned.size() != candidates.rows()) {
        throw py::value_error("the function must return one number for each candidate");
      }
      std::copy_n(returned.data(), returned.size(), values.begin());
    });
  };
}

void bind_optimizers(py::module_& module) {
  py::class_<OptimizeOptions>(module, "OptimizeOptions")
      .def(py::init(&make_optimize_options), "method"_a, "population_size"_a, "max_generations"_a,
           "max_evaluations"_a, "patience"_a, "tol"_a, "opposition_probability"_a, "start"_a);
  py::class_<Generation>(module, "Generation")
      .def_readonly("evaluations", &Generation::evaluations)
      .def_readonly("best", &Generation::best);
  py::class_<OptimizeResult>(module, "OptimizeResult")
      .def_property_readonly("x", make_array_getter(&OptimizeResult::x))
      .def_readonly("value", &OptimizeResult::value)
      .def_readonly("history", &OptimizeResult::history)
      .def_property_readonly("population", make_array_getter(&OptimizeResult::population))
      .def_property_readonly("stop_reason", &get_stop_reason<OptimizeResult>);
  module.def("minimize", &run_minimize);
}

}  // namespace edml::bindings
