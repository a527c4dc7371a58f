// The tree over a fit's clusters.
#include "edml/hierarchy.hpp"

#include "bindings.hpp"

namespace edml::bindings {

void bind_hierarchy(py::module_& module) {
  module.def("build_hierarchy",
             [](const py::array& table, const Dense<std::int32_t>& clusters,
                const Dense<double>& cluster_sizes, const Dense<std::int32_t>& declared_parents,
                Index parent_count, ExecutionContext& context) {
               const DataView points = to_view(table);
               const Labels labels = to_vector(clusters);
               const HierarchyOptions options{parent_count, to_vector(declared_parents),
                                              to_vector(cluster_sizes)};
               ClusterHierarchy hierarchy = context.run_to_completion([&] {
                 return build_hierarchy(points, labels, std::ssize(options.cluster_sizes), options,
                                        context.control());
               });
               return py::make_tuple(to_array(std::move(hierarchy.linkage)),
                                     to_array(std::move(hierarchy.parents)));
             });
}

}  // namespace edml::bindings
