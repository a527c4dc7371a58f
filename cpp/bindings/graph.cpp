// Graph algorithms: the 2-D embedding, nearest neighbours and connected components.
#include "edml/layout.hpp"

#include "bindings.hpp"
#include "graph/disjoint_sets.hpp"
#include "neighbors/search.hpp"

namespace edml::bindings {

void bind_graph(py::module_& module) {
  module.def("find_connected_components", [](const Dense<Index>& edges, Index node_count) {
    DisjointSets components(node_count);
    for (const auto& [first, second] : to_pairs(edges)) {
      if (std::min(first, second) < 0 || std::max(first, second) >= node_count)
        throw py::value_error("edges must hold indices below node_count");
      components.unite(first, second);
    }
    return to_array(components.find_roots());
  });
  module.def("neighbor_layout",
             [](const py::array& table, Index sample_size, ExecutionContext& context) {
               const DataView data = to_view(table);
               return to_array(context.run_to_completion([&] {
                 return neighbor_layout(data, {.sample_size = sample_size}, context.control());
               }));
             });
  module.def("find_nearest_anchors", [](const py::array& anchors, const py::array& table,
                                        Index count, ExecutionContext& context) {
    const DataView anchor_view = to_view(anchors), data = to_view(table);
    return to_array(context.run_to_completion([&] {
      Monitor monitor(context.control());
      return find_nearest_anchors(Points(anchor_view), Points(data), count, monitor).rows;
    }));
  });
}

}  // namespace edml::bindings
