// The guided learner and its suggestions.
#include "bindings.hpp"
#include "guided_parameters.hpp"
#include "learners/guided/cluster_matching.hpp"
#include "learners/guided/fit.hpp"
#include "learners/guided/parameters.hpp"
#include "sparse.hpp"

namespace edml::bindings {

namespace {

/// One row per suspect, in the model file's layout: kind, two row indices, error probability,
/// supplied class and suggested class.
py::array to_suspect_table(const GuidedResult& result) {
  Matrix<double> table(std::ssize(result.suspects), 6);
  for (Index i = 0; i < table.rows(); ++i) {
    const auto& [kind, rows, probability, supplied, suggested] = result.suspects[i];
    const auto write_row = [&](auto... values) {
      std::ranges::copy(std::array{static_cast<double>(values)...}, table.row(i).begin());
    };
    write_row(static_cast<int>(kind), rows[0], rows[1], probability, supplied, suggested);
  }
  return to_array(std::move(table));
}

py::tuple get_pickle_state(const OpenQuestions& questions) {
  return py::make_tuple(to_array(questions.rows), to_array(questions.points),
                        to_array(questions.doubts), to_array(questions.likeliest),
                        to_array(questions.chains), questions.classes,
                        to_array(questions.differing));
}

OpenQuestions from_pickle_state(const py::tuple& state) {
  return {to_vector(state[0].cast<Dense<Index>>()),
          to_matrix(state[1].cast<Dense<float>>()),
          to_vector(state[2].cast<Dense<float>>()),
          to_matrix(state[3].cast<Dense<std::int32_t>>()),
          to_vector(state[4].cast<Dense<std::int32_t>>()),
          state[5].cast<int>(),
          to_pairs(state[6].cast<Dense<Index>>())};
}

GuidedResult run_guided(const py::object& table, const Supervision& supervision,
                        const GuidedOptions& options, const ParameterValues& overrides,
                        ExecutionContext& context) {
  return visit_view(table, [&]<class View>(View data) {
    const py::gil_scoped_release release;
    if constexpr (std::is_same_v<View, DataView>) {
      return guided::fit(data, supervision, options, context.control(),
                         make_guided_parameters(overrides));
    } else {
      if (!overrides.empty()) throw std::invalid_argument("overrides require a dense X");
      return fit_guided(data, supervision, options, context.control());
    }
  });
}

void set_markers(GuidedOptions& options, const py::object& table,
                 std::vector<std::vector<Index>> markers, int entry_count) {
  // The evidence owns the arrays that it views. Copies of this pointer need no GIL.
  const auto owner =
      std::make_shared<std::pair<py::object, std::optional<SparseTable>>>(table, std::nullopt);
  ClassEvidence& evidence = options.class_evidence;
  evidence =
      py::isinstance<py::array>(table)
          ? make_marker_evidence(to_view(table.cast<py::array>()), std::move(markers), entry_count)
          : make_marker_evidence(owner->second.emplace(table).view(), std::move(markers),
                                 entry_count);
  evidence.score_rows = [owner, score_rows = std::move(evidence.score_rows)](auto rows) {
    return score_rows(rows);
  };
}

}  // namespace

void bind_guided(py::module_& module) {
  py::class_<GuidedOptions>(module, "GuidedOptions")
      .def(py::init<int, std::uint64_t, Index, double, bool, Labels, Labels, std::vector<Pair>>(),
           "n_clusters"_a, "seed"_a, "sample_size"_a, "resolution"_a, "profiles"_a, "start"_a,
           "start_classes"_a, "embeddings"_a)
      .def_readwrite("seed", &GuidedOptions::seed)
      .def_readwrite("embeddings", &GuidedOptions::embeddings)
      .def(
          "set_names",
          [](GuidedOptions& options, const py::array& table, const py::array& names,
             int entry_count) {
            options.class_evidence =
                make_name_evidence(to_view(table), to_view(names), entry_count);
          },
          py::keep_alive<1, 2>())
      .def("set_markers", &set_markers);
  py::class_<OpenQuestions>(module, "OpenQuestions")
      .def("suggest_rows",
           [](const OpenQuestions& questions, Index count) {
             return to_array(run_without_gil([&] { return suggest_rows(questions, count); }));
           })
      .def("suggest_pairs",
           [](const OpenQuestions& questions, Index count) {
             return to_array(run_without_gil([&] { return suggest_pairs(questions, count); }));
           })
      .def(py::pickle(&get_pickle_state, &from_pickle_state));
  py::class_<GuidedResult>(module, "GuidedResult")
      .def_readonly("model", &GuidedResult::model)
      .def_property_readonly("labels", make_array_getter(&GuidedResult::labels))
      .def_property_readonly("stop_reason", &get_stop_reason<GuidedResult>)
      .def_property_readonly("suspect_table", &to_suspect_table)
      .def_property_readonly("questions",
                             [](const GuidedResult& result) { return result.questions; })
      .def_property_readonly("accuracies", make_array_getter(&GuidedResult::accuracies))
      .def_readonly("accuracy_intervals", &GuidedResult::accuracy_intervals)
      .def_property_readonly("folds", [](const GuidedResult& result) { return result.folds; })
      .def_readonly("nearest_classes", &GuidedResult::nearest_classes)
      .def_property_readonly("wild_rows", make_array_getter(&GuidedResult::wild_rows))
      .def_readonly("used_profiles", &GuidedResult::used_profiles);
  module.def("fit_guided", &run_guided);
  module.def("get_default_guided_parameters", &get_default_guided_parameters);
  module.def("match_clusters", [](const Dense<std::int32_t>& labels,
                                  const Dense<std::int32_t>& previous_labels,
                                  const Dense<std::int32_t>& fixed_matches) {
    if (labels.size() != previous_labels.size())
      throw py::value_error("labels and previous_labels must have equal lengths");
    return to_array(guided::match_clusters(to_vector(labels), to_vector(previous_labels),
                                           guided::GuidedParameters().min_warm_start_overlap,
                                           to_vector(fixed_matches)));
  });
}

}  // namespace edml::bindings
