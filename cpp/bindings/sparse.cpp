#include "sparse.hpp"

namespace edml::bindings {

namespace {

template <class T>
bool has_dtype(const py::array& array) {
  return array.dtype().equal(py::dtype::of<T>());
}

py::array to_index_array(const py::array& array) {
  if (has_dtype<std::int32_t>(array)) return Dense<std::int32_t>(array);
  return Dense<std::int64_t>(array);
}

py::array to_value_array(const py::array& array) {
  if (has_dtype<std::int32_t>(array) || has_dtype<std::int64_t>(array))
    return to_index_array(array);
  if (has_dtype<float>(array) || array.itemsize() <= 2) return Dense<float>(array);
  return Dense<double>(array);
}

/// Returns the array's data pointer as the alternative that matches its dtype.
template <class T, class... Others>
std::variant<const T*, const Others*...> get_typed_pointer(const py::array& array) {
  std::variant<const T*, const Others*...> pointer = static_cast<const T*>(array.data());
  ((has_dtype<Others>(array) ? void(pointer = static_cast<const Others*>(array.data())) : void()),
   ...);
  return pointer;
}

SparseView make_checked_view(const py::array& values, const py::array& columns,
                             const py::array& starts, const py::object& shape) {
  const auto [rows, cols] = shape.cast<std::pair<Index, Index>>();
  if (starts.size() == rows + 1) {
    const SparseView view(get_typed_pointer<float, double, std::int32_t, std::int64_t>(values),
                          get_typed_pointer<std::int32_t, std::int64_t>(columns),
                          get_typed_pointer<std::int32_t, std::int64_t>(starts), rows, cols);
    if (view.size() <= std::min(values.size(), columns.size())) return view;
  }
  throw py::value_error(
      "the sparse X is corrupt: the lengths of its data, indices and indptr are inconsistent");
}

}  // namespace

SparseTable::SparseTable(const py::object& matrix)
    : values_(to_value_array(matrix.attr("data").cast<py::array>())),
      columns_(to_index_array(matrix.attr("indices").cast<py::array>())),
      starts_(to_index_array(matrix.attr("indptr").cast<py::array>())),
      view_(make_checked_view(values_, columns_, starts_, matrix.attr("shape"))) {}

}  // namespace edml::bindings
