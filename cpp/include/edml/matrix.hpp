// The dense array types of the public API: an owning matrix and a strided view.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "edml/memory.hpp"

namespace edml {

using Index = std::ptrdiff_t;
/// One cluster or class index per row.
using Labels = std::vector<std::int32_t>;

/// A dense row-major matrix that owns its values.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols, T value = T{})
      : rows_(rows), cols_(cols), values_(static_cast<std::size_t>(rows * cols), value) {}

  static Matrix identity(Index size) {
    Matrix result(size, size);
    for (Index i = 0; i < size; ++i) result(i, i) = T{1};
    return result;
  }

  /// Sets the shape and fills the matrix with `value`, reusing the storage.
  void assign(Index rows, Index cols, T value = T{}) {
    rows_ = rows;
    cols_ = cols;
    values_.assign(static_cast<std::size_t>(rows * cols), value);
  }
  /// Drops rows from the end, or adds rows of zeros.
  void resize_rows(Index rows) {
    rows_ = rows;
    values_.resize(static_cast<std::size_t>(rows * cols_));
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index size() const { return rows_ * cols_; }
  bool empty() const { return values_.empty(); }

  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T& operator()(Index row, Index col) { return data()[row * cols_ + col]; }
  const T& operator()(Index row, Index col) const { return data()[row * cols_ + col]; }
  std::span<T> row(Index i) { return {data() + i * cols_, static_cast<std::size_t>(cols_)}; }
  std::span<const T> row(Index i) const {
    return {data() + i * cols_, static_cast<std::size_t>(cols_)};
  }
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }

  bool operator==(const Matrix&) const = default;

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  std::vector<T, HugePageAllocator<T>> values_;
};

template <class T>
concept Real = std::is_same_v<T, float> || std::is_same_v<T, double>;

/// A read-only view of the caller's float or double matrix, in any layout. Nothing is copied, so
/// the values must outlive the call that takes the view.
class DataView {
 public:
  /// Strides are in elements. Column-major data, such as Eigen::MatrixXd, has strides 1 and `rows`.
  template <Real T>
  DataView(const T* values, Index rows, Index cols, Index row_stride, Index col_stride)
      : values_(values),
        rows_(rows),
        cols_(cols),
        row_stride_(row_stride),
        col_stride_(col_stride),
        is_float_(std::is_same_v<T, float>) {}
  /// Row-major values.
  template <Real T>
  DataView(const T* values, Index rows, Index cols) : DataView(values, rows, cols, cols, 1) {}
  template <Real T>
  DataView(const Matrix<T>& matrix) : DataView(matrix.data(), matrix.rows(), matrix.cols()) {}

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index row_stride() const { return row_stride_; }
  Index col_stride() const { return col_stride_; }
  /// The index of this view's first row in the data that it was sliced from, for error messages.
  Index first_row() const { return first_row_; }

  /// Calls `visitor` with a pointer to the first element, as `const float*` or `const double*`.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return is_float_ ? visitor(static_cast<const float*>(values_))
                     : visitor(static_cast<const double*>(values_));
  }

  double operator()(Index row, Index col) const {
    return visit(
        [&](auto* values) -> double { return values[row * row_stride_ + col * col_stride_]; });
  }

  DataView slice(Index first, Index count) const {
    DataView view = *this;
    view.values_ = visit([&](auto* values) -> const void* { return values + first * row_stride_; });
    view.rows_ = count;
    view.first_row_ += first;
    return view;
  }

 private:
  const void* values_;
  Index rows_, cols_, row_stride_, col_stride_;
  Index first_row_ = 0;
  bool is_float_;
};

}  // namespace edml
