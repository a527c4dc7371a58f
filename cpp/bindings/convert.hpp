// Conversions between NumPy arrays and the library's types.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "edml/supervision.hpp"

namespace edml::bindings {

namespace py = pybind11;
using pybind11::literals::operator""_a;

/// A C-ordered array, converted if necessary.
template <class T>
using Dense = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// A view of a 2-D float32 or float64 array, in any layout. The array must outlive it.
DataView to_view(const py::array& array);

template <class T>
std::vector<T> to_vector(const Dense<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
Matrix<T> to_matrix(const Dense<T>& array) {
  if (array.ndim() != 2)
    throw py::value_error("expected a 2-D array, got " + std::to_string(array.ndim()) +
                          " dimensions");
  Matrix<T> matrix(array.shape(0), array.shape(1));
  std::copy_n(array.data(), array.size(), matrix.data());
  return matrix;
}

/// None gives an empty matrix.
inline Matrix<double> to_matrix(const std::optional<Dense<double>>& array) {
  return array ? to_matrix(*array) : Matrix<double>();
}

/// An array that owns the container's storage.
template <class Container>
py::array to_owning_array(Container values, const std::vector<py::ssize_t>& shape) {
  auto* owned = new Container(std::move(values));
  const py::capsule owner(owned, [](void* pointer) { delete static_cast<Container*>(pointer); });
  return py::array(shape, owned->data(), owner);
}

template <class T>
py::array to_array(std::vector<T> values) {
  const py::ssize_t size = std::ssize(values);
  return to_owning_array(std::move(values), {size});
}

template <class T>
py::array to_array(Matrix<T> matrix) {
  const py::ssize_t rows = matrix.rows(), cols = matrix.cols();
  return to_owning_array(std::move(matrix), {rows, cols});
}

inline py::array to_array(const std::vector<Pair>& pairs) {
  Matrix<Index> matrix(std::ssize(pairs), 2);
  for (Index i = 0; i < matrix.rows(); ++i) std::ranges::copy(pairs[i], matrix.row(i).begin());
  return to_array(std::move(matrix));
}

/// Returns a property getter that copies `member` into an array.
template <class Struct, class Member>
auto make_array_getter(Member Struct::* member) {
  return [member](const Struct& value) { return to_array(value.*member); };
}

/// The strings that the Python parameter `option` accepts, in the order of the enum's values.
template <class Enum>
struct EnumNames {
  const char* option;
  std::vector<std::string> names;

  Enum operator()(const std::string& name) const {
    std::string choices;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i] == name) return static_cast<Enum>(i);
      choices += (i == 0 ? "'" : ", '") + names[i] + "'";
    }
    throw py::value_error("unknown " + std::string(option) + " '" + name + "'; choose from " +
                          choices);
  }
  const std::string& get_name(Enum value) const {
    return names.at(static_cast<std::size_t>(value));
  }
};

/// Runs `work` without the GIL.
template <class Work>
auto run_without_gil(Work&& work) {
  const py::gil_scoped_release release;
  return work();
}

inline std::vector<Pair> to_pairs(const Dense<Index>& array) {
  std::vector<Pair> pairs(array.size() / 2);
  for (Index i = 0; i < std::ssize(pairs); ++i)
    pairs[i] = {array.data()[2 * i], array.data()[2 * i + 1]};
  return pairs;
}

}  // namespace edml::bindings
