// Fitted models and their files.
#include <pybind11/stl/filesystem.h>

#include "archive/file.hpp"
#include "bindings.hpp"
#include "sparse.hpp"

namespace edml::bindings {

namespace {

template <class T>
using Method = void (Model::*)(DataView, T*, const Control&) const;

template <class Result>
using SparseMethod = Result (Model::*)(SparseView, const Control&) const;

template <class T, class Result>
py::array apply_model(const Model& model, Method<T> method, SparseMethod<Result> sparse_method,
                      const py::object& table, std::optional<Index> width,
                      ExecutionContext& context) {
  if (!py::isinstance<py::array>(table)) {
    const SparseTable rows(table);
    return to_array(context.run_to_completion(
        [&] { return (model.*sparse_method)(rows.view(), context.control()); }));
  }
  const DataView data = to_view(table.cast<py::array>());
  std::vector<py::ssize_t> shape = {data.rows()};
  if (width) shape.push_back(*width);
  py::array_t<T> result(shape);
  T* out = result.mutable_data();
  context.run_to_completion([&] { (model.*method)(data, out, context.control()); });
  return result;
}

Archive::Entry to_entry(const py::object& value) {
  if (py::isinstance<py::bytes>(value)) return value.cast<std::string>();
  const auto type = py::array(value).dtype();
  if (type.equal(py::dtype::of<std::int32_t>())) return to_matrix(Dense<std::int32_t>(value));
  if (type.equal(py::dtype::of<std::int64_t>())) return to_matrix(Dense<std::int64_t>(value));
  if (type.equal(py::dtype::of<float>())) return to_matrix(Dense<float>(value));
  return to_matrix(Dense<double>(value));
}

py::object from_entry(const Archive& archive, const std::string& name) {
  Archive::expect(archive.has(name), name);
  return std::visit(
      []<class T>(const T& entry) -> py::object {
        if constexpr (std::is_same_v<T, std::string>) {
          return py::bytes(entry);
        } else {
          return to_array(entry);
        }
      },
      archive.entries().at(name));
}

void bind_archive(py::module_& module) {
  py::class_<AtomicFileWriter>(module, "AtomicFileWriter")
      .def(py::init<std::filesystem::path>())
      .def_property_readonly("temporary_path", &AtomicFileWriter::temporary_path)
      .def("commit", &AtomicFileWriter::commit, py::call_guard<py::gil_scoped_release>())
      .def("discard", &AtomicFileWriter::discard);
  py::class_<Archive>(module, "Archive")
      .def("__contains__", &Archive::has)
      .def("__getitem__", &from_entry)
      .def("__setitem__", [](Archive& archive, const std::string& name,
                             const py::object& value) { archive.put(name, to_entry(value)); })
      .def("to_bytes", [](const Archive& archive) { return py::bytes(archive.to_bytes()); })
      .def_static("from_bytes", &Archive::from_bytes)
      .def("write", &Archive::write, py::call_guard<py::gil_scoped_release>())
      .def_static("read", &Archive::read, py::call_guard<py::gil_scoped_release>());
}

}  // namespace

void bind_models(py::module_& module) {
  bind_archive(module);
  py::classh<Model>(module, "Model")
      .def_property_readonly("kind", &Model::kind)
      .def_property_readonly("columns", &Model::columns)
      .def_property_readonly("dimensions", &Model::dimensions)
      .def_property_readonly("n_clusters", &Model::n_clusters)
      .def_property_readonly("cluster_classes", &Model::cluster_classes)
      .def("components", [](const Model& model) { return to_array(model.components()); })
      .def("metric",
           [](const Model& model) {
             return to_array(run_without_gil([&] { return model.metric(); }));
           })
      .def("feature_importances",
           [](const Model& model) { return to_array(model.feature_importances()); })
      .def("predict",
           [](const Model& model, const py::object& table, ExecutionContext& context) {
             return apply_model<std::int32_t, Labels>(model, &Model::predict, &Model::predict,
                                                      table, std::nullopt, context);
           })
      .def("predict_proba",
           [](const Model& model, const py::object& table, ExecutionContext& context) {
             return apply_model<double, Matrix<double>>(model, &Model::predict_proba,
                                                        &Model::predict_proba, table,
                                                        model.n_clusters(), context);
           })
      .def("transform",
           [](const Model& model, const py::object& table, ExecutionContext& context) {
             return apply_model<double, Matrix<double>>(model, &Model::transform, &Model::transform,
                                                        table, model.dimensions(), context);
           })
      .def_property_readonly("familiar_score", &Model::familiar_score)
      .def("score_samples",
           [](const Model& model, const py::object& table, ExecutionContext& context) {
             return to_array(visit_view(table, [&](auto data) {
               return context.run_to_completion(
                   [&] { return model.score_samples(data, context.control()); });
             }));
           })
      .def("to_archive", &Model::to_archive);
  py::classh<PrototypeModel, Model>(module, "PrototypeModel")
      .def_property_readonly(
          "scale",
          [](const PrototypeModel& model) { return to_array(model.parts().preparation.scale); })
      .def("predict_micro",
           [](const PrototypeModel& model, const py::array& table, ExecutionContext& context) {
             const DataView data = to_view(table);
             return to_array(context.run_to_completion(
                 [&] { return model.predict_micro(data, context.control()); }));
           })
      .def("distances",
           [](const PrototypeModel& model, const py::array& table, ExecutionContext& context) {
             const DataView data = to_view(table);
             return to_array(context.run_to_completion(
                 [&] { return model.distances(data, context.control()); }));
           });
  py::class_<Clustering>(module, "Clustering")
      .def_readonly("model", &Clustering::model)
      .def_property_readonly("labels", make_array_getter(&Clustering::labels))
      .def_readonly("iterations", &Clustering::iterations)
      .def_property_readonly("stop_reason", &get_stop_reason<Clustering>);
  module.def("load_model", py::overload_cast<const Archive&>(&load_model));
}

}  // namespace edml::bindings
