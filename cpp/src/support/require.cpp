#include "support/require.hpp"

#include <cmath>

namespace edml {

void limits::check_shape(DataView data) {
  require(data.rows() > 0 && data.cols() > 0, "X has ", data.rows(), " rows and ", data.cols(),
          " columns; it needs at least one of each");
  require(data.rows() <= limits::rows, "X has ", data.rows(), " rows, and the limit is ",
          limits::rows, "; fit on a sample, and predict the rest in batches");
  require(data.cols() <= limits::columns, "X has ", data.cols(), " columns, and the limit is ",
          limits::columns, "; select or reduce the columns first");
}

void check_cluster_count(const char* name, Index count, Index row_count) {
  require(count >= 1, name, " must be at least 1, got ", count);
  require(count <= limits::clusters, name, " is ", count, ", and the limit is ", limits::clusters);
  require(count <= row_count, name, "=", count, " is more than the rows (n_samples=", row_count,
          "); request fewer clusters, or supply more rows");
}

void throw_non_finite(double value, Index row, Index column) {
  throw_invalid_argument("X contains ", std::isnan(value) ? "NaN" : "infinity", " at row ", row,
                         ", column ", column,
                         " (counted from 0); impute or drop such values first");
}

void check_finite(DataView data) {
  for (Index i = 0; i < data.rows(); ++i) {
    for (Index j = 0; j < data.cols(); ++j) {
      const double value = data(i, j);
      if (!std::isfinite(value)) throw_non_finite(value, data.first_row() + i, j);
    }
  }
}

}  // namespace edml
