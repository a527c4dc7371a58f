// A view of a sparse matrix.
#pragma once

#include <variant>

#include "edml/matrix.hpp"

namespace edml {

/// A read-only view of the caller's compressed sparse rows (CSR). Nothing is copied, so the arrays
/// must outlive the call that takes the view. A row's entries may be in any order, and those that
/// have the same column are summed.
class SparseView {
 public:
  using Values =
      std::variant<const float*, const double*, const std::int32_t*, const std::int64_t*>;
  using Positions = std::variant<const std::int32_t*, const std::int64_t*>;

  struct Entry {
    std::int32_t column;
    double value;
  };

  /// Row i has the entries of `values` and `columns` in the range [starts[i], starts[i + 1]).
  SparseView(Values values, Positions columns, Positions starts, Index rows, Index cols);

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  /// The number of stored entries.
  Index size() const { return size_; }

  /// Writes the non-zero entries of `row` to `entries`, sorted by column. Throws
  /// std::invalid_argument, with the location, for NaN, infinity or an index that is out of range.
  void read(Index row, std::vector<Entry>& entries) const;

 private:
  Index get_row_start(Index row) const;

  Values values_;
  Positions columns_, starts_;
  Index rows_, cols_, size_ = 0;
};

}  // namespace edml
