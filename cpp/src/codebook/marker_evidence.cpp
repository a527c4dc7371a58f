#include <cmath>

#include "edml/codebook.hpp"
#include "support/require.hpp"
#include "support/rows.hpp"

namespace edml {

namespace {

using MarkerLists = std::vector<std::vector<Index>>;

template <class Visitor>
void visit_row_entries(DataView data, Index row, Visitor&& visitor) {
  for (Index column = 0; column < data.cols(); ++column) visitor(column, data(row, column));
}

template <class Visitor>
void visit_row_entries(SparseView data, Index row, Visitor&& visitor) {
  thread_local std::vector<SparseView::Entry> entries;
  data.read(row, entries);
  for (const auto [column, value] : entries) visitor(column, value);
}

/// Returns the `columns` of `rows`, log-normalised if the rows are counts.
template <class View>
Matrix<double> read_marker_values(View data, std::span<const Index> rows, const RowList& columns) {
  // In a narrower table, a row's total depends on the markers themselves.
  constexpr Index min_count_columns = 50;
  RowList indices(data.cols(), -1);
  for (Index j = 0; j < std::ssize(columns); ++j) indices[columns[j]] = j;
  Matrix<double> values(std::ssize(rows), std::ssize(columns));
  std::vector<double> totals(rows.size());
  bool has_counts = data.cols() >= min_count_columns;
  for (Index i = 0; i < values.rows(); ++i) {
    visit_row_entries(data, rows[i], [&](Index column, double value) {
      totals[i] += value;
      has_counts = has_counts && value >= 0 && value == std::floor(value);
      if (indices[column] >= 0) values(i, indices[column]) = value;
    });
  }
  if (!has_counts) return values;
  const double mean_total =
      std::reduce(totals.begin(), totals.end()) / static_cast<double>(totals.size());
  for (Index i = 0; i < values.rows(); ++i) {
    for (double& value : values.row(i))
      value = std::log1p(value * mean_total / std::max(totals[i], 1.0));
  }
  return values;
}

/// Z-scores each column. Clipping keeps a rare marker from outweighing its class's others.
void standardize_markers(Matrix<double>& values) {
  constexpr double max_z_score = 4;
  const auto row_count = static_cast<double>(values.rows());
  for (Index j = 0; j < values.cols(); ++j) {
    double mean = 0, variance = 0;
    for (Index i = 0; i < values.rows(); ++i) mean += values(i, j) / row_count;
    for (Index i = 0; i < values.rows(); ++i)
      variance += std::pow(values(i, j) - mean, 2) / row_count;
    const double scale = variance > 0 && std::isfinite(variance) ? 1 / std::sqrt(variance) : 0;
    for (Index i = 0; i < values.rows(); ++i)
      values(i, j) = std::clamp((values(i, j) - mean) * scale, -max_z_score, max_z_score);
  }
}

template <class View>
ClassEvidence make_evidence_from_markers(View data, MarkerLists markers, int entry_count) {
  RowList columns;
  for (const RowList& class_markers : markers)
    columns.insert(columns.end(), class_markers.begin(), class_markers.end());
  sort_unique(columns);
  for (const Index column : columns)
    require(column >= 0 && column < data.cols(), "markers must hold column indices in [0, ",
            data.cols(), "), got ", column);
  for (RowList& class_markers : markers) {
    for (Index& marker : class_markers)
      marker = std::ranges::lower_bound(columns, marker) - columns.begin();
  }
  auto score_rows = [data, columns = std::move(columns),
                     markers = std::move(markers)](std::span<const Index> rows) {
    Matrix<double> values = read_marker_values(data, rows, columns);
    standardize_markers(values);
    Matrix<float> scores(values.rows(), std::ssize(markers));
    for (Index i = 0; i < scores.rows(); ++i) {
      for (Index c = 0; c < scores.cols(); ++c) {
        for (const Index j : markers[c])
          scores(i, c) += static_cast<float>(values(i, j) / static_cast<double>(markers[c].size()));
      }
    }
    return scores;
  };
  return {std::move(score_rows), entry_count};
}

}  // namespace

ClassEvidence make_marker_evidence(DataView data, MarkerLists markers, int entry_count) {
  return make_evidence_from_markers(data, std::move(markers), entry_count);
}

ClassEvidence make_marker_evidence(SparseView data, MarkerLists markers, int entry_count) {
  return make_evidence_from_markers(data, std::move(markers), entry_count);
}

}  // namespace edml
