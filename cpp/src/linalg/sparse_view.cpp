#include "edml/sparse_view.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"

namespace edml {

namespace {

/// Sorts `entries` by column, sums duplicates, and removes zeros.
void sum_duplicate_entries(std::vector<SparseView::Entry>& entries) {
  std::ranges::stable_sort(entries, {}, &SparseView::Entry::column);
  for (std::size_t i = 1; i < entries.size(); ++i) {
    if (entries[i].column != entries[i - 1].column) continue;
    entries[i].value += entries[i - 1].value;
    entries[i - 1].value = 0;
  }
  std::erase_if(entries, [](const auto& entry) { return entry.value == 0; });
}

}  // namespace

void limits::check_sparse_shape(Index n_rows, Index n_columns) {
  check_shape({static_cast<const float*>(nullptr), n_rows, std::min(n_columns, limits::columns)});
  require(n_columns <= limits::sparse_columns, "X has ", n_columns,
          " columns, and the limit for a sparse table is ", limits::sparse_columns,
          "; drop the rarest columns first");
}

SparseView::SparseView(Values values, Positions columns, Positions starts, Index rows, Index cols)
    : values_(values), columns_(columns), starts_(starts), rows_(rows), cols_(cols) {
  limits::check_sparse_shape(rows, cols);
  size_ = get_row_start(rows);
}

Index SparseView::get_row_start(Index row) const {
  return std::visit([&](const auto* starts) -> Index { return starts[row]; }, starts_);
}

void SparseView::read(Index row, std::vector<Entry>& entries) const {
  const Index first = get_row_start(row), end = get_row_start(row + 1);
  require(0 <= first && first <= end && end <= size_, "the sparse X is corrupt: row ", row,
          " (counted from 0) spans entries ", first, " to ", end, " of ", size_);
  entries.resize(end - first);
  bool is_canonical = true;
  const auto copy_entries = [&](const auto* values, const auto* columns) {
    Index previous_column = -1;
    for (Index i = first; i < end; ++i) {
      const Index column = columns[i];
      const auto value = static_cast<double>(values[i]);
      if (column < 0 || column >= cols_) {
        throw_invalid_argument("the sparse X is corrupt: row ", row,
                               " (counted from 0) has an entry in column ", column, " of ", cols_);
      }
      if (!std::isfinite(value)) throw_non_finite(value, row, column);
      is_canonical = is_canonical && column > previous_column && value != 0;
      previous_column = column;
      entries[i - first] = {static_cast<std::int32_t>(column), value};
    }
  };
  std::visit(copy_entries, values_, columns_);
  if (!is_canonical) sum_duplicate_entries(entries);
}

}  // namespace edml
