#include <filesystem>

#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace edml::bindings;
  module.doc() = "The compiled core of edml. Its interface is private.";
  module.def("simd_level", edml::simd_level);
  py::register_local_exception<edml::ModelFileError>(module, "ModelFileError", PyExc_ValueError)
      .doc() = "A model file is corrupt or truncated, or has a newer format version.";
  py::register_local_exception_translator([](std::exception_ptr exception) {
    try {
      std::rethrow_exception(std::move(exception));
    } catch (const std::filesystem::filesystem_error& error) {
      errno = error.code().value();
      PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
    }
  });
  bind_inputs(module);
  bind_models(module);
  bind_unsupervised(module);
  bind_validity(module);
  bind_optimizers(module);
  bind_learners(module);
  bind_guided(module);
  bind_validation(module);
  bind_batch(module);
  bind_graph(module);
  bind_hierarchy(module);
  bind_propagation(module);
  bind_multi_label(module);
}
