// The registration function of each binding file, and the conversions that they share.
#pragma once

#include "edml/edml.hpp"
#include "execution_context.hpp"

namespace edml::bindings {

void bind_inputs(py::module_& module);
void bind_models(py::module_& module);
void bind_unsupervised(py::module_& module);
void bind_validity(py::module_& module);
void bind_optimizers(py::module_& module);
void bind_learners(py::module_& module);
void bind_guided(py::module_& module);
void bind_validation(py::module_& module);
void bind_batch(py::module_& module);
void bind_graph(py::module_& module);
void bind_hierarchy(py::module_& module);
void bind_propagation(py::module_& module);
void bind_multi_label(py::module_& module);

inline const EnumNames<IndexKind> index_names = {"index", {"wpur", "wfme", "went", "wpfm"}};
inline const EnumNames<KernelKind> kernel_names = {
    "kernel", {"linear", "poly", "rbf", "laplacian", "sigmoid"}};

/// A getter for the `stop_reason` of any result struct.
template <class Result>
std::string_view get_stop_reason(const Result& result) {
  return name_of(result.stop_reason);
}

/// Wraps a Python function that maps a matrix of candidates to their objective values.
BatchFunction make_batch_function(const py::object& function, ExecutionContext& context);

}  // namespace edml::bindings
