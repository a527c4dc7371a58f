// The smoothed indices and the cluster graph.
#include "bindings.hpp"

namespace edml::bindings {

void bind_validity(py::module_& module) {
  module.def("smoothed_index", [](const std::string& index, const Supervision& supervision,
                                  const Dense<std::int32_t>& clusters,
                                  const std::optional<Dense<double>>& distances, double sigma) {
    return run_without_gil([&, kind = index_names(index), labels = to_vector(clusters),
                            matrix = to_matrix(distances)] {
      return smoothed_index(kind, supervision, labels, matrix, sigma);
    });
  });
  module.def("select_sigma", [](const std::string& index, const Supervision& supervision,
                                const Dense<std::int32_t>& clusters, const Dense<double>& distances,
                                std::uint64_t seed) {
    return run_without_gil([&, kind = index_names(index), labels = to_vector(clusters),
                            matrix = to_matrix(distances)] {
      return select_sigma(kind, supervision, labels, matrix, seed);
    });
  });
  module.def("knn_graph_distances", [](const py::array& centers, int n_neighbors) {
    return to_array(run_without_gil(
        [&, view = to_view(centers)] { return knn_graph_distances(view, n_neighbors); }));
  });
  module.def("hops_from_distances", [](const Dense<double>& distances, int n_neighbors) {
    return to_array(run_without_gil(
        [&, matrix = to_matrix(distances)] { return hops_from_distances(matrix, n_neighbors); }));
  });
}

}  // namespace edml::bindings
