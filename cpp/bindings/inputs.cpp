// The arguments of every call: a data view, the supervision and an ExecutionContext.
#include "bindings.hpp"

namespace edml::bindings {

namespace {

template <class T>
DataView to_typed_view(const py::array& array) {
  constexpr auto size = static_cast<py::ssize_t>(sizeof(T));
  if (array.strides(0) % size != 0 || array.strides(1) % size != 0 ||
      reinterpret_cast<std::uintptr_t>(array.data()) % size != 0) {
    throw py::value_error("the array is not aligned; pass a copy");
  }
  return {static_cast<const T*>(array.data()), array.shape(0), array.shape(1),
          array.strides(0) / size, array.strides(1) / size};
}

Supervision make_supervision(const Dense<std::int32_t>& labels, const Dense<Index>& must_link,
                             const Dense<Index>& cannot_link,
                             const std::vector<Dense<Index>>& groups) {
  Supervision result = {to_vector(labels), to_pairs(must_link), to_pairs(cannot_link)};
  for (const auto& group : groups) result.known_groups.push_back(to_vector(group));
  return result;
}

}  // namespace

DataView to_view(const py::array& array) {
  if (array.ndim() == 2 && array.dtype().equal(py::dtype::of<float>()))
    return to_typed_view<float>(array);
  if (array.ndim() == 2 && array.dtype().equal(py::dtype::of<double>()))
    return to_typed_view<double>(array);
  throw py::value_error("expected a 2-D array of float32 or float64");
}

ExecutionContext::ExecutionContext(int threads, std::optional<double> time_limit,
                                   py::object progress)
    : progress_(std::move(progress)) {
  control_.threads = threads;
  control_.time_limit = time_limit.value_or(control_.time_limit);
  control_.interrupted = [this] {
    const py::gil_scoped_acquire acquire;
    if (!pending_error_ && PyErr_CheckSignals() != 0) pending_error_.emplace();
    return pending_error_.has_value();
  };
  if (progress_.is_none()) return;
  control_.progress = [this](double fraction_complete) {
    const py::gil_scoped_acquire acquire;
    if (!pending_error_) guard_interrupt([&] { progress_(fraction_complete); });
  };
}

void ExecutionContext::rethrow() {
  if (const auto error = std::exchange(pending_error_, std::nullopt))
    throw py::error_already_set(*error);
}

void bind_inputs(py::module_& module) {
  module.attr("MAX_CLUSTERS") = limits::clusters;
  module.attr("MAX_PAIRS") = limits::pairs;
  module.def("check_shape", [](Index rows, Index columns) {
    limits::check_shape({static_cast<const float*>(nullptr), rows, columns});
  });
  module.def("check_sparse_shape", &limits::check_sparse_shape);
  py::class_<Supervision>(module, "Supervision")
      .def(py::init(&make_supervision), "labels"_a, "must_link"_a, "cannot_link"_a,
           "known_groups"_a)
      .def("check", &Supervision::check)
      .def_property_readonly("empty", &Supervision::empty);
  py::class_<ExecutionContext>(module, "ExecutionContext")
      .def(py::init<int, std::optional<double>, py::object>(), "threads"_a = 0,
           "time_limit"_a = py::none(), "progress"_a = py::none())
      .def("rethrow", &ExecutionContext::rethrow);
}

}  // namespace edml::bindings
