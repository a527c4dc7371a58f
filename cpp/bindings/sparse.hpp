// Views of dense and sparse input matrices.
#pragma once

#include "convert.hpp"
#include "edml/sparse_view.hpp"

namespace edml::bindings {

/// A SciPy CSR matrix or array. It holds a copy of an array only if its dtype must be converted.
class SparseTable {
 public:
  explicit SparseTable(const py::object& matrix);
  SparseView view() const { return view_; }

 private:
  py::array values_, columns_, starts_;
  SparseView view_;
};

/// Calls `visitor` with a DataView of a NumPy array, or else a SparseView.
template <class Visitor>
auto visit_view(const py::object& table, Visitor&& visitor) {
  if (py::isinstance<py::array>(table)) return visitor(to_view(table.cast<py::array>()));
  return visitor(SparseTable(table).view());
}

}  // namespace edml::bindings
