// k-means, kernel k-means and the self-organising map.
#include "bindings.hpp"
#include "cluster/medoids.hpp"
#include "linalg/principal.hpp"

namespace edml::bindings {

namespace {

const EnumNames<Seeding> seeding_names = {"init", {"k-means++", "random"}};

KMeansOptions make_kmeans_options(int n_clusters, const std::string& init,
                                  const std::optional<Dense<double>>& start, int n_init,
                                  int max_iter, double tol, std::uint64_t seed) {
  return {n_clusters, seeding_names(init), to_matrix(start), n_init, max_iter, tol, seed};
}

KMeansResult run_kmeans(const py::array& table, const KMeansOptions& options,
                        ExecutionContext& context) {
  const DataView data = to_view(table);
  return run_without_gil([&] { return kmeans(data, options, context.control()); });
}

KernelKMeansResult run_kernel_kmeans(const py::array& table, const KMeansOptions& options,
                                     const Kernel& kernel, Index landmark_count,
                                     ExecutionContext& context) {
  const DataView data = to_view(table);
  return run_without_gil(
      [&] { return kernel_kmeans(data, {options, kernel, landmark_count}, context.control()); });
}

SomResult run_som(const py::array& table, const SomOptions& options, ExecutionContext& context) {
  const DataView data = to_view(table);
  return run_without_gil([&] { return som(data, options, context.control()); });
}

}  // namespace

void bind_unsupervised(py::module_& module) {
  const SomOptions defaults;
  py::class_<KMeansOptions>(module, "KMeansOptions")
      .def(py::init(&make_kmeans_options), "n_clusters"_a, "init"_a, "start"_a, "n_init"_a,
           "max_iter"_a, "tol"_a, "seed"_a);
  py::class_<Kernel>(module, "Kernel")
      .def(py::init([](const std::string& name, double gamma, int degree, double coef0) {
        return Kernel{kernel_names(name), gamma, degree, coef0};
      }))
      .def_property_readonly(
          "name", [](const Kernel& kernel) { return kernel_names.get_name(kernel.kind); })
      .def_readonly("gamma", &Kernel::gamma)
      .def_readonly("degree", &Kernel::degree)
      .def_readonly("coef0", &Kernel::coef0);
  py::class_<SomOptions>(module, "SomOptions")
      .def(py::init<int, int, int, double, double>(), "rows"_a, "cols"_a,
           "epochs"_a = defaults.epochs, "first_radius"_a = defaults.first_radius,
           "last_radius"_a = defaults.last_radius);
  py::class_<KMeansResult, Clustering>(module, "KMeansResult")
      .def_property_readonly("centers", make_array_getter(&KMeansResult::centres))
      .def_readonly("inertia", &KMeansResult::inertia);
  py::class_<KernelKMeansResult, Clustering>(module, "KernelKMeansResult")
      .def_readonly("kernel", &KernelKMeansResult::kernel)
      .def_readonly("landmark_count", &KernelKMeansResult::landmarks)
      .def_property_readonly("center_distances",
                             make_array_getter(&KernelKMeansResult::centre_distances))
      .def_readonly("inertia", &KernelKMeansResult::inertia);
  py::class_<SomResult, Clustering>(module, "SomResult")
      .def_property_readonly("nodes", make_array_getter(&SomResult::nodes))
      .def_property_readonly("grid_distances", make_array_getter(&SomResult::grid_distances))
      .def_readonly("inertia", &SomResult::inertia);
  module.def("kmeans", &run_kmeans);
  module.def("kernel_kmeans", &run_kernel_kmeans);
  module.def("som", &run_som);
  module.def("compute_principal_axes", [](const py::array& points, Index count) {
    return to_array(compute_principal_axes(Points(to_view(points)), count).vectors);
  });
  module.def("find_representative_rows",
             [](const py::array& points, const Dense<std::int32_t>& clusters, Index count) {
               return find_representative_rows(Points(to_view(points)), to_vector(clusters), count);
             });
}

}  // namespace edml::bindings
