// The objective, the evolutionary learners and Directed k-means.
#include "bindings.hpp"

namespace edml::bindings {

namespace {

const EnumNames<StructureKind> structure_names = {"structure", {"kmeans", "kernel", "som"}};
const EnumNames<MetricKind> metric_names = {"metric", {"dominant", "diagonal", "full"}};

/// Wraps a Python validity index so that any thread can call, copy or destroy it.
CustomIndex make_custom_index(const py::object& index) {
  if (py::isinstance<py::str>(index)) return nullptr;
  const std::shared_ptr<py::object> function(new py::object(index), [](py::object* pointer) {
    const py::gil_scoped_acquire acquire;
    delete pointer;
  });
  return [function](const Labels& classes, const Labels& clusters, const Matrix<double>& distances,
                    double sigma) {
    const py::gil_scoped_acquire acquire;
    return static_cast<double>(
        py::float_((*function)(to_array(classes), to_array(clusters), to_array(distances), sigma)));
  };
}

ObjectiveOptions make_objective_options(const std::string& structure, int n_micro_clusters,
                                        int n_neighbors, const py::object& index, double sigma,
                                        const std::optional<Kernel>& kernel, Index n_landmarks,
                                        const std::optional<SomOptions>& som, std::uint64_t seed) {
  const bool is_builtin = py::isinstance<py::str>(index);
  return {structure_names(structure),
          n_micro_clusters,
          n_neighbors,
          is_builtin ? index_names(index.cast<std::string>()) : IndexKind::PairwiseFMeasure,
          make_custom_index(index),
          sigma,
          kernel.value_or(Kernel()),
          n_landmarks,
          som.value_or(SomOptions()),
          {},
          seed};
}

py::array evaluate_metrics(const Objective& objective, const Dense<double>& stack,
                           ExecutionContext& context) {
  if (stack.ndim() != 3) throw py::value_error("expected a 3-D stack of matrices");
  std::vector<Matrix<double>> metrics(stack.shape(0),
                                      Matrix<double>(stack.shape(1), stack.shape(2)));
  const double* source = stack.data();
  for (auto& metric : metrics) {
    std::copy_n(source, metric.size(), metric.data());
    source += metric.size();
  }
  return to_array(
      context.run_to_completion([&] { return objective.evaluate(metrics, context.control()); }));
}

void bind_objective(py::module_& module) {
  py::class_<ObjectiveOptions>(module, "ObjectiveOptions")
      .def(py::init(&make_objective_options), "structure"_a, "n_micro_clusters"_a, "n_neighbors"_a,
           "index"_a, "sigma"_a, "kernel"_a, "n_landmarks"_a, "som"_a, "seed"_a);
  py::class_<MicroClustering>(module, "MicroClustering")
      .def_property_readonly("labels", make_array_getter(&MicroClustering::labels))
      .def_property_readonly("distances", make_array_getter(&MicroClustering::distances))
      .def_readonly("iterations", &MicroClustering::iterations)
      .def_readonly("fitness", &MicroClustering::fitness);
  py::class_<Objective>(module, "Objective")
      .def(py::init([](const py::array& table, const Supervision& supervision,
                       const ObjectiveOptions& options, ExecutionContext& context) {
        const DataView data = to_view(table);
        return context.run_to_completion(
            [&] { return Objective(data, supervision, options, context.control()); });
      }))
      .def_static("from_archive",
                  [](const Archive& archive, const py::object& index) {
                    return run_without_gil([&, custom = make_custom_index(index)] {
                      return Objective(archive, custom);
                    });
                  })
      .def("to_archive", &Objective::to_archive)
      .def("evaluate", &evaluate_metrics)
      .def("evaluate_genes",
           [](const Objective& objective, const std::string& metric, const Dense<double>& genes,
              ExecutionContext& context) {
             return to_array(context.run_to_completion(
                 [&, kind = metric_names(metric), rows = to_matrix(genes)] {
                   return objective.evaluate(kind, rows, context.control());
                 }));
           })
      .def("cluster",
           [](const Objective& objective, const Dense<double>& metric) {
             return run_without_gil(
                 [&, matrix = to_matrix(metric)] { return objective.cluster(matrix); });
           })
      .def_property_readonly("dimensions", &Objective::dimensions)
      .def_property_readonly(
          "start_rows", [](const Objective& objective) { return to_array(objective.start_rows()); })
      .def_property_readonly("sigma",
                             [](const Objective& objective) { return objective.options().sigma; });
}

void bind_metric_space(py::module_& module) {
  py::class_<MetricSpace>(module, "MetricSpace")
      .def(py::init([](const std::string& kind, Index dimensions) {
        return MetricSpace(metric_names(kind), dimensions);
      }))
      .def_property_readonly("lower",
                             [](const MetricSpace& space) { return to_array(space.lower()); })
      .def_property_readonly("upper",
                             [](const MetricSpace& space) { return to_array(space.upper()); })
      .def("repair",
           [](const MetricSpace& space, const Dense<double>& genes) {
             auto repaired = to_vector(genes);
             space.repair(repaired);
             return to_array(std::move(repaired));
           })
      .def("factor", [](const MetricSpace& space, const Dense<double>& genes) {
        Matrix<double> factor;
        space.factor(to_vector(genes), factor);
        return to_array(std::move(factor));
      });
}

EdmlResult run_edml(const py::array& table, const Supervision& supervision, int n_clusters,
                    const ObjectiveOptions& objective, bool choose_kernel,
                    const std::string& metric, Index n_components, const OptimizeOptions& search,
                    bool informed_start, Index sample_size, const py::object& make_fitness,
                    ExecutionContext& context) {
  const DataView data = to_view(table);
  EdmlOptions options = {n_clusters,           objective,    choose_kernel,
                         metric_names(metric), n_components, search,
                         informed_start,       sample_size,  objective.seed};
  py::object fitness;
  if (!make_fitness.is_none()) {
    options.fitness_is_objective = true;
    options.fitness = [&](const Objective& fitted_objective) {
      const py::gil_scoped_acquire acquire;
      context.guard_interrupt([&] { fitness = make_fitness(Objective(fitted_objective)); });
      return make_batch_function(fitness, context);
    };
  }
  if (objective.custom_index) {
    options.objective.custom_index = [&](const auto&... arguments) {
      const py::gil_scoped_acquire acquire;
      double value = std::numeric_limits<double>::quiet_NaN();
      if (!context.interrupted())
        context.guard_interrupt([&] { value = objective.custom_index(arguments...); });
      return value;
    };
  }
  return run_without_gil([&] { return fit_edml(data, supervision, options, context.control()); });
}

/// The result's weights are omitted, as they equal the model's feature importances.
Clustering run_directed(const py::array& table, const Supervision& supervision, int n_clusters,
                        double spread, std::uint64_t seed, ExecutionContext& context) {
  const DataView data = to_view(table);
  return run_without_gil([&] {
    return fit_directed(data, supervision, {n_clusters, spread, seed}, context.control());
  });
}

}  // namespace

void bind_learners(py::module_& module) {
  bind_objective(module);
  bind_metric_space(module);
  py::class_<EdmlResult, Clustering>(module, "EdmlResult")
      .def_property_readonly("micro_labels", make_array_getter(&EdmlResult::micro_labels))
      .def_property_readonly("micro_distances", make_array_getter(&EdmlResult::micro_distances))
      .def_property_readonly("sigma",
                             [](const EdmlResult& result) { return result.objective.sigma; })
      .def_property_readonly("kernel",
                             [](const EdmlResult& result) { return result.objective.kernel; })
      .def_readonly("fitness", &EdmlResult::fitness)
      .def_readonly("history", &EdmlResult::history)
      .def_property_readonly("population", make_array_getter(&EdmlResult::population));
  module.def("fit_edml", &run_edml, "table"_a, "supervision"_a, "n_clusters"_a, "objective"_a,
             "choose_kernel"_a, "metric"_a, "n_components"_a, "search"_a, "informed_start"_a,
             "sample_size"_a, "make_fitness"_a, "context"_a);
  module.def("fit_directed", &run_directed);
  module.def("directed_loss", [](const Dense<double>& differences, double spread,
                                 const Dense<double>& logits) {
    std::vector<double> gradient(logits.size());
    const double loss = directed_loss(to_matrix(differences), spread, to_vector(logits), gradient);
    return py::make_tuple(loss, to_array(std::move(gradient)));
  });
}

}  // namespace edml::bindings
