// The propagation of a review's corrections.
#include "edml/propagation.hpp"

#include "bindings.hpp"

namespace edml::bindings {

void bind_propagation(py::module_& module) {
  module.def("propagate_correction", [](const py::array& points, const Dense<std::int32_t>& roles,
                                        const Dense<float>& confidence, bool is_representative,
                                        ExecutionContext& context) {
    Correction correction = {to_view(points), {}, to_vector(confidence), is_representative};
    for (const std::int32_t role : to_vector(roles))
      correction.roles.push_back(static_cast<RowRole>(role));
    Propagation result = context.run_to_completion(
        [&] { return propagate_correction(correction, {}, context.control()); });
    return py::make_tuple(to_array(std::move(result.rows)), to_array(std::move(result.confidence)),
                          result.relabeling_probability);
  });
}

}  // namespace edml::bindings
