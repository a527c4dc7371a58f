// Lists of row indices, and selection of matrix rows and columns by index.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "edml/matrix.hpp"

namespace edml {

using RowList = std::vector<Index>;

/// Returns 0, 1, ..., count - 1.
inline RowList make_index_range(Index count) {
  RowList rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// Returns labels that assign each of `count` rows to a singleton cluster.
inline Labels make_singleton_labels(Index count) {
  Labels labels(count);
  std::iota(labels.begin(), labels.end(), 0);
  return labels;
}

/// Renumbers non-negative `labels` from 0, in order of first occurrence. Returns the distinct
/// count.
inline Index renumber_labels(Labels& labels) {
  Labels new_labels(labels.empty() ? 0 : std::ranges::max(labels) + 1, -1);
  std::int32_t count = 0;
  for (auto& label : labels) {
    if (new_labels[label] < 0) new_labels[label] = count++;
    label = new_labels[label];
  }
  return count;
}

/// Returns min(count, row_count) evenly spaced indices in [0, row_count).
inline RowList select_evenly_spaced_rows(Index row_count, Index count) {
  RowList selected(std::min(row_count, count));
  for (Index i = 0; i < std::ssize(selected); ++i)
    selected[i] = i * row_count / std::ssize(selected);
  return selected;
}

/// Returns the row indices for each label in [0, count). Rows with negative labels are skipped.
inline std::vector<RowList> group_rows_by_label(std::span<const std::int32_t> labels, Index count) {
  std::vector<RowList> members(count);
  for (Index i = 0; i < std::ssize(labels); ++i) {
    if (labels[i] >= 0) members[labels[i]].push_back(i);
  }
  return members;
}

template <class T>
void sort_unique(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

template <class T>
std::vector<T> take(const std::vector<T>& items, std::span<const Index> indices) {
  std::vector<T> selected;
  selected.reserve(indices.size());
  for (const Index index : indices) selected.push_back(items[index]);
  return selected;
}

template <class T>
Matrix<T> take_rows(const Matrix<T>& values, std::span<const Index> rows) {
  Matrix<T> selected(std::ssize(rows), values.cols());
  for (Index i = 0; i < selected.rows(); ++i)
    std::ranges::copy(values.row(rows[i]), selected.row(i).begin());
  return selected;
}

inline Matrix<double> copy_rows(DataView data, std::span<const Index> rows) {
  Matrix<double> selected(std::ssize(rows), data.cols());
  for (Index i = 0; i < selected.rows(); ++i) {
    for (Index j = 0; j < selected.cols(); ++j) selected(i, j) = data(rows[i], j);
  }
  return selected;
}

template <class T>
Matrix<T> take_columns(const Matrix<T>& values, std::span<const Index> columns) {
  Matrix<T> selected(values.rows(), std::ssize(columns));
  for (Index i = 0; i < selected.rows(); ++i) {
    for (Index j = 0; j < selected.cols(); ++j) selected(i, j) = values(i, columns[j]);
  }
  return selected;
}

}  // namespace edml
